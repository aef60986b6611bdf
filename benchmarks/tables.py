"""Reading at scale: fifty files, a long table, genes in rows, and files past the limits.

    python -m benchmarks.tables

Each case runs in a new process, whose wall time and peak memory are reported. `read` is
`read_labels` with its imports, and `command` is all of `comitia consensus` on a warm service.
"""

import argparse
import io
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from comitia.tables.output.workbook import write_workbook
from tests.calls import noisy
from tests.servers import Service

READ = """
import sys, time
from comitia.tables.labels.read import read_labels
from comitia.tables.source import ANY_SIZE
started = time.perf_counter()
table = read_labels(sys.argv[1:] if sys.argv[2:] else sys.argv[1], limits=ANY_SIZE)
print(f"{table.shape} in {time.perf_counter() - started:.2f} s after the imports")
"""
READ_FEATURES = "import sys, comitia; print(comitia.read_features(sys.argv[1]))"
READ_BY_PANDAS = "import sys, pandas; print(pandas.read_table(sys.argv[1], index_col=0).T.shape)"
PLAIN = pyarrow.csv.WriteOptions(quoting_style="none")


def barcodes(rows, rng):
    letters = np.frombuffer(b"ACGT", np.uint8)
    numbers = rng.choice(4**16, rows, replace=False)
    text = letters[(numbers[:, None] >> 2 * np.arange(16)) & 3].view("S16").ravel()
    return pa.array(np.char.add(text, b"-1")).cast(pa.string())


def write_inputs(folder, rows):
    rng = np.random.default_rng(0)
    ids, labels = barcodes(rows, rng), noisy(rows, 50, 10)
    for member, column in enumerate(labels.T):
        # The hard case: each file has an order of its own, and lacks other objects.
        some = rng.permutation(rows)[: rows - rows // 1000]
        table = pa.table({"Barcode": ids.take(some), "Cluster": column[some]})
        pyarrow.csv.write_csv(table, folder / f"run{member:02}.csv", PLAIN)

    members = {f"m{member}": labels[:, member] for member in range(20)}
    pyarrow.csv.write_csv(pa.table({"cell": ids} | members), folder / "wide.csv", PLAIN)
    parts = [
        pa.table({"cell": ids, "method": pa.repeat(name, rows), "cluster": column})
        for name, column in members.items()
    ]
    pyarrow.csv.write_csv(pa.concat_tables(parts), folder / "long.csv", PLAIN)

    genes = {"Hugo_Symbol": [f"G{n}" for n in range(60_000)], "Entrez_Gene_Id": np.arange(60_000)}
    samples = {f"s{n}": rng.lognormal(2, 2, 60_000).round(4) for n in range(500)}
    with_tabs = pyarrow.csv.WriteOptions(delimiter="\t", quoting_style="none")
    pyarrow.csv.write_csv(pa.table(genes | samples), folder / "genes.tsv", with_tabs)
    (folder / "million-columns.csv").write_text((",".join("1" * 10**6) + "\n") * 3)

    book = io.BytesIO()
    write_workbook(pa.table({"a": [1]}), book)
    with (
        zipfile.ZipFile(book) as small,
        zipfile.ZipFile(folder / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as bomb,
    ):
        for name in small.namelist():
            head, mark, tail = small.read(name).partition(b"</sheetData>")
            with bomb.open(name, "w", force_zip64=True) as entry:
                entry.write(head)
                for _ in range(3000 if mark else 0):
                    entry.write(b"<row><c><v>1</v></c></row>" * 40_000)
                entry.write(mark + tail)


def measure(title, command, env):
    started = time.perf_counter()
    process = subprocess.Popen(
        command, env=os.environ | env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    last = process.stdout.read().splitlines()[-1]
    _, _, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    print(
        f"{title:<22}{seconds:6.1f} s {usage.ru_maxrss / 1024:6,.0f} MB   {last[:70]}", flush=True
    )
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # A child's peak memory starts at its parent's, so this process has to stay small.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(write_inputs, folder, rows).result()
        with Service(folder) as service:
            env = {"COMITIA_URL": service.url, "COMITIA_API_KEY": service.key}
            read = [sys.executable, "-c", READ]
            command = [sys.executable, "-m", "comitia", "consensus", "-o", folder / "result.csv"]
            for title, start in [("read", read), ("command", command)]:
                measure(f"{title}: 50 files", [*start, *sorted(folder.glob("run*.csv"))], env)
                wide, long = (
                    measure(f"{title}: {form}", [*start, folder / f"{form}.csv"], env)
                    for form in ("wide", "long")
                )
                print(f"{title}: long / wide = {long / wide:.1f}")
            for title, script in [("genes in rows", READ_FEATURES), ("by pandas", READ_BY_PANDAS)]:
                measure(title, [sys.executable, "-c", script, folder / "genes.tsv"], env)
            measure("a million columns", [*command, folder / "million-columns.csv"], env)
            measure("command: 3 GB workbook", [*command, folder / "bomb.xlsx"], env)


if __name__ == "__main__":
    main()
