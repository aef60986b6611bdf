"""Feed the readers damaged files under a memory cap, and list every kind of fault.

    python -m benchmarks.fuzz text --seconds 600
    python -m benchmarks.fuzz npy --seconds 600
    python -m benchmarks.fuzz parquet --seconds 600
    python -m benchmarks.fuzz workbook --seconds 600
    python -m benchmarks.fuzz long --seconds 600
    python -m benchmarks.fuzz json --seconds 600
    python -m benchmarks.fuzz model --seconds 600

A refusal is fine. A fault is any other exception, a slow read, a malformed table, a survey that
disagrees with the reader, a model that loads and then cannot place rows, or (for text) a line that
is neither used nor reported. The first input of each kind is saved for a test.
"""

import argparse
import faulthandler
import gzip
import io
import json
import random
import resource
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import comitia
from comitia.committees.registry import GENERATORS
from comitia.protocol.errors import InvalidInput
from comitia.protocol.limits import Limits
from comitia.protocol.tables import TableOptions
from comitia.tables.features.read import read_features
from comitia.tables.labels.read import read_labels
from comitia.tables.labels.survey import survey
from comitia.tables.output.workbook import write_workbook

SLOW_SECONDS = 5
FEATURES = np.random.default_rng(0).normal(size=(90, 4)) + 5 * (np.arange(90)[:, None] % 3)
CELLS = ["0", "1", "2", "-1", "1.0", "1,5", "2.5", "", "NA", "T", "t", "=1", "'=1", "é", "1e999"]
PIECES = [
    *(bytes([byte]) for byte in b",;\t|\"' \r\n\0\xff\xc3(){}-.e9"),
    *(b"\r\n", b"\xef\xbb\xbf", b"id", b"total", b"9" * 50, b"\xff\xff\xff\x7f", b"True", b"'O'"),
    *(b"10**9", b"999999999999", b"[('a','i1')]", b"(" * 300, b"U", b"inf", "٣²".encode()),
]
OPTIONS = {
    "header": [True, False],
    "transpose": [True, False],
    "id_column": ["0", "id", "m1"],
    "no_ids": [True],
    "exclude": [["0"], ["m0"], ["id"], ["m*"]],
    "columns": [["m1", "m0"], ["1"]],
    "where": [["m0=1"], ["0=1"]],
    "missing": [[], [0], ["T", "9" * 30], ["²", "1e999"]],
    "keep": [["m0", "0"], [""]],
    "case": ["fold", "keep"],
    "skip_rows": [0, 1, 50],
    "separator": [",", ";", " "],
    "encoding": ["latin-1", "utf-16", "cp932", "utf-7"],
    "decimal": [",", "."],
    "long": [["id,m0,m1"], ["0", "1", "2", "3"]],
    "sheet": ["Comitia", "other"],
}


def text_file(rng):
    width, separator = rng.randint(1, 5), rng.choice(",,;\t ")
    cells = CELLS[: rng.choice([3, 4, 9, len(CELLS)])]
    rows = [rng.choices(cells, k=width) for _ in range(rng.choice([1, 3, 8, 30, 400]))]
    if rng.random() < 0.6:
        rows.insert(0, [f"m{column}" for column in range(width)])
    if rng.random() < 0.6:
        rows = [[f"s{n}" if n else rng.choice(["id", ""]), *row] for n, row in enumerate(rows)]
    quote = rng.choice(["{}", "{}", '"{}"', " {}"])
    end = rng.choice(["\n", "\r\n", separator + "\n"])
    data = "".join(separator.join(map(quote.format, row)) + end for row in rows).encode()
    return gzip.compress(data) if rng.random() < 0.05 else data


def npy_file(rng):
    shape = [rng.choice([0, 1, 2, 7, 30]) for _ in range(rng.choice([0, 1, 2, 2, 2, 2, 3]))]
    dtype = rng.choice([*"bBhqQedg?F", ">i4", ">f4", "U2", ">U2", "S2", "M8[s]"])
    array = np.random.default_rng(rng.getrandbits(32)).integers(-1, 3, shape).astype(dtype)
    file = io.BytesIO()
    np.save(file, np.asfortranarray(array) if rng.random() < 0.3 else array)
    return file.getvalue()


def parquet_file(rng):
    kinds = [pa.int8(), pa.int64(), pa.float32(), pa.string(), pa.large_string(), pa.bool_()]
    kinds += [pa.timestamp("s"), pa.decimal128(30, 2), pa.float16(), pa.duration("s")]
    count = rng.choice([0, 1, 8, 30])
    columns = {"id": pa.array([f"s{row}" for row in range(count)], pa.string())}
    for column in range(rng.randint(1, 3)):
        values = pa.array(rng.choices([0, 1, 2, None], k=count), pa.int64())
        columns[f"m{column}"] = values.cast(rng.choice(kinds))
    if rng.random() < 0.3:
        columns = {
            "m9": rng.choices(rng.choice([[[1]], [b"\xff", b"a"], [None]]), k=count)
        } | columns
    file = io.BytesIO()
    compression = rng.choice(["none", "snappy", "zstd"])
    pq.write_table(pa.table(columns), file, row_group_size=5, compression=compression)
    return file.getvalue()


def long_rows(rng):
    objects, members = rng.choice([1, 4, 30]), rng.sample(CELLS, rng.randint(1, 4))
    cells = CELLS[: rng.choice([3, 9, len(CELLS)])]
    return [
        {"id": f"s{row}", "m0": member, "m1": rng.choice(cells)}
        for member in members
        for row in range(objects)
    ]


def long_file(rng):
    lines = ["id;m0;m1", *(";".join(row.values()) for row in long_rows(rng))]
    return "\n".join(lines).encode()


def json_file(rng):
    values = [1, 2.5, None, True, [], "T"]
    name = rng.choice(["_row", "m1", "m2"])
    return json.dumps([row | {name: rng.choice(values)} for row in long_rows(rng)]).encode()


def workbook_file(rng):
    """Damage to the archive seldom gets past its checksums, so a part is damaged inside it."""
    whole, file = io.BytesIO(), io.BytesIO()
    write_workbook(pa.Table.from_pylist(long_rows(rng)), whole)
    with zipfile.ZipFile(whole) as old, zipfile.ZipFile(file, "w") as new:
        for name in old.namelist():
            new.writestr(name, damaged(old.read(name), rng) if "sheet" in name else old.read(name))
    return file.getvalue()


@cache
def model_arrays():
    """The arrays of a model from the default committee, and from each named generator."""
    saved = []
    with comitia.Client() as client, tempfile.TemporaryDirectory() as folder:
        for generator in [None, *GENERATORS]:
            named = {"generator": generator, "members": 4} if generator else {}
            found = client.cluster(FEATURES, k=3, test=False, committee=named)
            with warnings.catch_warnings(action="ignore"):
                found.model.save(path := Path(folder, "model"))
            saved.append(dict(np.load(path)))
    return saved


def model_file(rng):
    """As with a workbook, the damage is done inside the archive."""
    arrays = dict(rng.choice(model_arrays()))
    name = rng.choice(sorted(arrays))
    array = arrays.pop(name).copy()
    match rng.randrange(6):
        case 0:
            arrays[name] = array.astype(rng.choice("bHqfd?"))
        case 1:
            arrays[name] = np.resize(array, [rng.choice([0, 1, n + 1, n]) for n in array.shape])
        case 2 if array.size:
            value = rng.choice([-1, -(2**31), 0, 7, 2**31 - 1, np.nan, np.inf])
            with np.errstate(all="ignore"):
                array.flat[rng.randrange(array.size)] = np.array(value).astype(array.dtype)
            arrays[name] = array
        case 3:
            arrays[name] = arrays[rng.choice(sorted(arrays))]
        case 4:
            header = arrays.get("header", array).tobytes()
            arrays |= {name: array, "header": np.frombuffer(damaged(header, rng), np.uint8)}
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


MAKERS = {
    "text": text_file,
    "npy": npy_file,
    "parquet": parquet_file,
    "workbook": workbook_file,
    "long": long_file,
    "json": json_file,
}


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([0, 1, 1, 1, 2, 5])):
        at = rng.randrange(min(len(data), rng.choice([80, len(data)])) + 1)
        piece = rng.choice([rng.choice(PIECES), rng.randbytes(1), data[at // 2 : at], b""])
        data[at : at + rng.choice([len(piece), len(piece), 0, 1, 8])] = piece
    return bytes(data)


def check(data, options, kind):
    table = read_labels(data, options)
    assert table.codes.shape == (len(table), len(table.members)), "shape"
    assert table.ids is None or len(set(table.ids.to_pylist())) == len(table), "ids"
    plain = kind == "text" and options == TableOptions() and not data.startswith(b"\x1f\x8b")
    reported = {"skipped_lines", "long_table"} & {notice.code for notice in table.notices}
    if plain and b'"' not in data and not reported:
        lines = [line.decode("utf-8-sig") for line in data.splitlines()]
        filled = sum(any(c not in ",;|" and not c.isspace() for c in line) for line in lines)
        assert len(table) >= filled - 1, "a line was lost"


def check_features(data, options, kind):
    assert np.isfinite(read_features(data, options).values).all(), "not finite"


def check_survey(data, options, kind):
    """The front page must show what it would go on to compute on."""
    found, table = survey(data, options, Limits()), None
    with suppress(InvalidInput):
        table = read_labels(data, options)
    assert (table is None) == (found.problem is not None), "only one of them refuses"
    members = [column.name for column in found.columns if column.role == "member"]
    assert table is None or sorted(members) == sorted(table.members), "other members"
    found.model_dump_json()


def check_model(data, options, kind):
    """A changed number may overflow, and no loader can tell it from a fitted one."""
    with tempfile.NamedTemporaryFile() as file, warnings.catch_warnings(action="ignore"):
        Path(file.name).write_bytes(data)
        placed = comitia.load_model(file.name).assign(FEATURES, memberships=True, progress=False)
    assert placed.labels.shape == placed.novel.shape == (len(FEATURES),), "shape"
    placed.to_arrow()


def sample(kind, rng):
    """A damaged file of that kind, and options to read it with."""
    data = model_file(rng) if kind == "model" else damaged(MAKERS[kind](rng), rng)
    chosen = rng.sample(sorted(OPTIONS), rng.choice([0, 0, 1, 2, 3]))
    return data, TableOptions(**{name: rng.choice(OPTIONS[name]) for name in chosen})


def fault_of(reader, data, options, kind, outcomes):
    started = time.process_time()
    try:
        reader(data, options, kind)
        outcomes["read"] += 1
    except InvalidInput:
        outcomes["refused"] += 1
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        ours = [frame for frame in frames if "comitia" in frame.filename] or frames
        return f"{type(error).__name__} at {Path(ours[-1].filename).name}:{ours[-1].lineno}"
    return "slow" if time.process_time() - started > SLOW_SECONDS else None


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kind", choices=[*MAKERS, "model"])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--megabytes", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_DATA, (arguments.megabytes * 2**20,) * 2)
    faulthandler.enable()
    warnings.simplefilter("error", RuntimeWarning)

    rng, outcomes, faults = random.Random(arguments.seed), Counter(), Counter()
    folder = Path(tempfile.mkdtemp(prefix="comitia-fuzz-"))
    latest = folder / "latest"
    print(f"If the process dies, {latest} is the input that killed it.", flush=True)
    readers = [check_model] if arguments.kind == "model" else [check, check_features, check_survey]
    end = time.monotonic() + arguments.seconds
    while time.monotonic() < end:
        data, options = sample(arguments.kind, rng)
        latest.write_bytes(data)
        for reader in readers:
            if fault := fault_of(reader, data, options, arguments.kind, outcomes):
                if fault not in faults:
                    saved = latest.rename(folder / str(len(faults)))
                    latest.write_bytes(data)
                    given = options.model_dump(exclude_defaults=True)
                    print(f"{fault}: {reader.__name__} {saved} {given}", flush=True)
                faults[fault] += 1
    latest.unlink(missing_ok=True)
    if not faults:
        folder.rmdir()
    print(f"read {outcomes['read']:,}, refused {outcomes['refused']:,}, faults {faults.total():,}")
    raise SystemExit(bool(faults))


if __name__ == "__main__":
    main()
