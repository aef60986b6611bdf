"""From features to findings: accuracy beside other programs, placing new rows, memory and speed.

    python -m benchmarks.features DATA [accuracy|assign|memory|speed] [--only NAME,...]
        [--skip NAME,...] [--no-peers] [--scanpy-python PYTHON]

DATA/tables holds the feature tables. A NAME is a table or a family, and a table that is not chosen
is never opened. ConsensusClusterPlus needs R, and scanpy needs leidenalg. A peer that is not
installed is left out, with a line that says so.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics import adjusted_rand_score as ari

import comitia
from benchmarks import feature_peers as peers
from benchmarks.accuracy import claimed_and_stayed, classes
from benchmarks.speed import timed
from tests.servers import Service

SEEDS = range(3)
EXPRESSION = ("bulk", "single_cell")
PEER = """suppressMessages(library(ConsensusClusterPlus)); pdf(NULL)
x <- t(as.matrix(read.csv("digits.csv")))
cat(system.time(suppressMessages(ConsensusClusterPlus(x, maxK = 10, reps = 100, pItem = 0.8,
    clusterAlg = "hc", distance = "pearson", seed = 1)))[["elapsed"]])"""


def tables(arguments):
    """The family, name, features and classes of each chosen table."""
    paths = sorted((arguments.data / "tables").glob("*/*"))
    known = {name for path in paths for name in (path.stem, path.parent.name)}
    if unknown := {*arguments.only, *arguments.skip} - known:
        sys.exit(f"There is no such table or family as {', '.join(sorted(unknown))}.")
    for path in paths:
        names = {path.stem, path.parent.name}
        if names & {*arguments.skip} or (arguments.only and not names & {*arguments.only}):
            continue
        if path.suffix == ".csv":
            X = pd.read_csv(path)
            truth = X.pop("truth")
        else:
            with np.load(path) as arrays:
                X, truth = arrays["X"], arrays["truth"]
        yield path.parent.name, path.stem, X, np.unique(truth, return_inverse=True)[1]


def rivals(arguments):
    """A function that gives each rival's labellings of a table, by the rival's name."""
    python = arguments.scanpy_python
    with_r = not arguments.no_peers and peers.has_consensus_cluster_plus()
    with_scanpy = not arguments.no_peers and peers.has_scanpy(python)
    for name, is_used in (("ConsensusClusterPlus", with_r), ("scanpy", with_scanpy)):
        if not is_used:
            print(f"{name} is left out.", file=sys.stderr)

    def labellings(family, features, k):
        table = comitia.read_features(features)
        X = table.values.astype(np.float64)
        if family not in EXPRESSION:
            return {"k-means": peers.k_means_standardised(X, table.is_number, k, SEEDS)}
        found = {"k-means": peers.k_means(peers.logarithms(X), k, SEEDS)}
        if with_r:
            found["ConsensusClusterPlus"] = peers.consensus_cluster_plus(X, k, SEEDS)
        if with_scanpy and family == "single_cell":
            found["scanpy"] = peers.scanpy_leiden(X, k, SEEDS, python)
        return found

    return labellings


def accuracy(arguments):
    """The mean ARI over three seeds. With k chosen, a table without evidence of groups scores 0.

    k-means runs on logarithms for expression, and otherwise on standardised numbers and one-hot
    categories. "Claimed" is the mean confidence at the true k, and "stayed" is the share of
    objects that keep their cluster under another seed.
    """
    rows, labellings = {}, rivals(arguments)
    for family, name, X, truth in tables(arguments):
        k = classes(truth)
        # Members are made finer for a large k, so k is chosen in runs that never hear the true one.
        runs = [comitia.cluster(X, seed=seed, confidence=False) for seed in SEEDS]
        told = [comitia.cluster(X, k=k, seed=seed, test=False) for seed in SEEDS]
        ours = {
            "true k": [found.labels for found in told],
            "k chosen": [found.labels for found in runs],
        }
        rows[family, name] = {
            method: np.mean([ari(truth, labels) for labels in each])
            for method, each in (ours | labellings(family, X, k)).items()
        }
        rows[family, name]["groups found"] = np.mean([found.p_value <= 0.05 for found in runs])
        pairs = [
            claimed_and_stayed(one.labels, one.confidence, other.labels, k)
            for one, other in permutations(told, 2)
        ]
        claimed, stayed = (np.concatenate(each).mean() for each in zip(*pairs, strict=True))
        rows[family, name] |= {"claimed": claimed, "stayed": stayed}
    table = pd.DataFrame(rows).T
    yield from ((" ".join(name), row) for name, row in table.iterrows())
    yield from ((f"mean of {name}", row) for name, row in table.groupby(level=0).mean().iterrows())


def assign(arguments):
    """Fitted on four fifths of the rows, five times round."""
    with comitia.Client() as client:
        for family, name, X, truth in tables(arguments):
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
                f"{family} {name}",
                {"fitted": fitted, "new": held, "loss": fitted - held, "novel": novel},
            )


def memory(_arguments):
    """The most that `cluster`, its profiles and its model allocate beside the table itself."""
    rng = np.random.default_rng(0)

    def methylation():
        X = rng.random((500, 450_000), np.float32)
        X[::2, :2_000] += 0.5
        return X, X.nbytes

    def sparse_counts():
        shape = 20_000, 30_000
        X = scipy.sparse.random_array(shape, density=0.03, format="csr", dtype=np.float32, rng=rng)
        X.data = np.ceil(-np.log(X.data + 1e-6) * rng.lognormal(size=shape[1])[X.indices])
        return X, X.data.nbytes + X.indices.nbytes

    for make in (methylation, sparse_counts):
        X, size = make()
        tracemalloc.start()
        found = comitia.cluster(X, k=2)
        assert found.profiles
        found.model.assign(X)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        row = {"table MB": size / 1e6, "further MB": peak / 1e6, "times the table": 1 + peak / size}
        yield f"{X.shape[0]:,} x {X.shape[1]:,}, {make.__name__}", row


def speed(_arguments):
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
        if peers.has_consensus_cluster_plus():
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


def main():
    parts = {part.__name__: part for part in (accuracy, assign, memory, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", nargs="?", choices=parts)
    for option in ("--only", "--skip"):
        parser.add_argument(option, type=lambda names: names.split(","), default=[])
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--scanpy-python", default=sys.executable)
    arguments = parser.parse_args()
    for name in [arguments.part] if arguments.part else parts:
        table = pd.DataFrame(dict(parts[name](arguments))).T
        print(table.round(3).to_string(), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
