"""From features to findings: accuracy, the test for structure, placing new rows, and speed.

    python -m benchmarks.features DATA [accuracy|assign|clouds|speed] [--design-only]

DATA/tables holds the feature tables; every third of a family was kept out of the design. `speed`
needs R with ConsensusClusterPlus, and leaves that row out without it.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.preprocessing import scale

import comitia
from benchmarks.accuracy import classes, load, run
from benchmarks.speed import timed
from comitia.findings.structure import p_value
from comitia.preparation.decisions import decide
from tests.servers import Service

SIZES = {(60, 2): 20, (60, 12): 20, (150, 4): 20, (100, 500): 15, (400, 25): 15, (1_000, 3): 8}
LARGE = {(5_000, 10): 1, (5_000, 2_000): 1}
PEER = """suppressMessages(library(ConsensusClusterPlus)); pdf(NULL)
x <- t(as.matrix(read.csv("digits.csv")))
cat(system.time(suppressMessages(ConsensusClusterPlus(x, maxK = 10, reps = 100, pItem = 0.8,
    clusterAlg = "hc", distance = "pearson", seed = 1)))[["elapsed"]])"""


def tables(data):
    for folder in sorted((data / "tables").iterdir()):
        yield from ((folder.name, *case) for case in load(folder))


def accuracy(data):
    """Three seeds. With k chosen, a table in which no structure is found scores 0."""
    rows = []
    with comitia.Client() as client:
        for family, part, X, truth in tables(data):
            for seed in range(3):
                k = classes(truth)
                found = client.cluster(X, sweep=[k], seed=seed, confidence=False)
                plain = KMeans(k, n_init=10, random_state=seed)
                scores = {
                    "true k": ari(truth, found.sweep[0].labels),
                    "k chosen": ari(truth, found.labels),
                    "structure found": found.p_value <= 0.05,
                    "k-means": ari(truth, plain.fit_predict(X)),
                    "k-means, standardised": ari(truth, plain.fit_predict(scale(X.astype(float)))),
                }
                rows += [{"part": each, "family": family} | scores for each in (part, "all")]
    table = pd.DataFrame(rows).groupby(["part", "family"]).mean()
    yield from ((" ".join(name), row) for name, row in table.iterrows())
    yield from ((f"{part} mean", row) for part, row in table.groupby("part").mean().iterrows())


def assign(data):
    """Fitted on four fifths of the rows, five times round."""
    with comitia.Client() as client:
        for number, (family, _, X, truth) in enumerate(tables(data)):
            folds, rows = np.random.default_rng(0).permutation(len(X)) % 5, []
            for fold in range(5):
                old, new = folds != fold, folds == fold
                found = client.cluster(X[old], k=classes(truth), test=False)
                placed = found.model.assign(X[new])
                rows.append(
                    [
                        ari(truth[old], found.labels),
                        ari(truth[new], placed.labels),
                        placed.novel.mean(),
                    ]
                )
            fitted, held, novel = np.mean(rows, axis=0)
            yield (
                f"{family} {number}",
                {"fitted": fitted, "new": held, "loss": fitted - held, "novel": novel},
            )


def cloud(kind, rows, width, rng):
    noise, factor = (
        rng.normal(size=(rows, width)),
        np.outer(rng.normal(size=rows), rng.normal(size=width)),
    )
    direction = rng.normal(size=width) if rng.random() < 0.5 else np.eye(width)[0]
    side = np.outer(np.arange(rows) % 2, direction / np.linalg.norm(direction))
    return {
        "Gaussian": lambda: noise * rng.uniform(0.5, 3, width),
        "uniform": lambda: rng.random((rows, width)) * rng.uniform(1, 3, width),
        "heavy-tailed": lambda: (
            noise / np.sqrt(rng.chisquare(3, (rows, rng.choice([1, width]))) / 3)
        ),
        "one factor": lambda: noise + 2 * factor,
        "skewed": lambda: np.exp(noise if rng.random() < 0.5 else 0.6 * (noise + factor)),
        "4 SD apart": lambda: noise + 4 * side,
        "6 SD apart": lambda: noise + 6 * side,
    }[kind]()


def clouds(_data):
    """The share of generated tables in which groups are claimed."""

    def claimed(X):
        table = comitia.read_features(X)
        scaling = decide(table, rng, None, None, None).scaling
        return p_value(table.values, scaling, int(rng.integers(2**31)), progress=False) <= 0.05

    rng = np.random.default_rng(7)
    for kind in (
        "Gaussian",
        "uniform",
        "heavy-tailed",
        "one factor",
        "skewed",
        "4 SD apart",
        "6 SD apart",
    ):
        found = {
            f"{rows} x {width}": [claimed(cloud(kind, rows, width, rng)) for _ in range(count)]
            for (rows, width), count in (SIZES | LARGE).items()
        }
        found["all"] = np.concatenate(list(found.values()))
        yield kind, {size: np.mean(claims) for size, claims in found.items()}


def speed(_data):
    """Through a running service. The command's time includes its imports and its files."""
    with tempfile.TemporaryDirectory() as name, Service(name, workers=None) as service:
        folder, client = Path(name), comitia.Client(service.url, service.key)

        def command(*words):
            start, env = (
                time.perf_counter(),
                os.environ | {"COMITIA_API_KEY": service.key, "COMITIA_URL": service.url},
            )
            child = subprocess.Popen(
                [sys.executable, "-m", "comitia", *words],
                cwd=folder,
                env=env,
                stderr=subprocess.DEVNULL,
            )
            _, status, usage = os.wait4(child.pid, 0)
            assert status == 0
            return time.perf_counter() - start, usage.ru_maxrss / 1e3

        digits = pd.DataFrame(load_digits().data[:1_200]).add_prefix("pixel")
        digits.to_csv(folder / "digits.csv", index=False)
        client.cluster(digits)
        row = {"client s": timed(lambda: client.cluster(digits, sweep=range(2, 11)), 4)[0]}
        row["command s"], row["MB"] = command(
            "cluster", "digits.csv", "--sweep", "2-10", "-o", "o.csv"
        )
        if shutil.which("Rscript"):
            done = subprocess.run(
                ["Rscript", "-e", PEER], cwd=folder, capture_output=True, check=True
            )
            row["ConsensusClusterPlus s"] = float(done.stdout.split()[-1])
        yield "Digits, sweep 2 to 10", row

        for rows in (100_000, 1_000_000):
            X, truth = make_blobs(rows, 50, centers=8, cluster_std=9, random_state=rows)
            np.save(folder / "x.npy", X)
            seconds, found = timed(lambda X=X: client.cluster(X), 1e-9)
            row = {"client s": seconds, "ARI": ari(truth, found.labels)}
            row["command s"], row["MB"] = command("cluster", "x.npy", "-o", "o.csv", "--model", "m")
            row["assign s"] = timed(lambda X=X, model=found.model: model.assign(X), 1e-9)[0]
            row["one row s"] = timed(lambda X=X, model=found.model: model.assign(X[:1]), 0.2)[0]
            yield f"{rows:,} x 50", row


if __name__ == "__main__":
    run(__doc__, accuracy, assign, clouds, speed)
