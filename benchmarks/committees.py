"""The data owner's side: the cost of generators and of reading.

python -m benchmarks.committees kmeans [--rows 1000000] [--loop-members 50]
python -m benchmarks.committees generators [--rows 100000]
python -m benchmarks.committees csv [--rows 1000000]
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

import comitia
from comitia.committees.generator import fine_k
from comitia.committees.registry import GENERATORS
from comitia.tables.labels.read import read_labels

GROUPS = 10
MEMBERS = 50


def timed(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def blobs(rows):
    """Ten overlapping Gaussians in 20 dimensions."""
    rng = np.random.default_rng(0)
    truth = rng.integers(GROUPS, size=rows)
    return rng.normal(0, 0.8, (GROUPS, 20))[truth] + rng.standard_normal((rows, 20)), truth


def consensus_ari(client, committee, truth):
    labels = client.consensus(committee, k=len(set(truth)), confidence=False).labels
    return adjusted_rand_score(truth, labels)


def plain_loop(X, members):
    """What a user would write: the same k, each fit on a bootstrap sample of all the rows."""
    rng, X = np.random.default_rng(0), scale(X)
    ks = rng.integers(*fine_k(len(X)), endpoint=True, size=members)
    return np.column_stack(
        [
            KMeans(k, n_init=1, random_state=member)
            .fit(X[rng.integers(len(X), size=len(X))])
            .predict(X)
            for member, k in enumerate(ks)
        ]
    )


def kmeans(arguments):
    """A k-means committee beside a loop of scikit-learn fits."""
    X, truth = blobs(arguments.rows)
    few = arguments.loop_members
    ours, committee = timed(lambda: comitia.make_committee(X, "kmeans", members=MEMBERS))
    theirs, loop = timed(lambda: plain_loop(X, few))
    with comitia.Client() as client:
        print(f"{len(X):,} x 20, {MEMBERS} members")
        print(f"Comitia     {ours:8.1f} s  ARI {consensus_ari(client, committee, truth):.4f}")
        if few < MEMBERS:
            theirs *= MEMBERS / few
            same = consensus_ari(client, committee.codes[:, :few], truth)
            print(
                f"The loop's time is scaled up from {few} members. As many of ours: ARI {same:.4f}"
            )
        print(f"plain loop  {theirs:8.1f} s  ARI {consensus_ari(client, loop, truth):.4f}")
    print(f"{theirs / ours:.1f}x")


def run_generator(generator, rows):
    X, _ = blobs(rows)
    seconds, committee = timed(lambda: comitia.make_committee(X, generator, progress=False))
    return (
        len(committee.members),
        seconds,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    )


def generators(arguments):
    """Each generator with its defaults, in a process of its own."""
    print(f"{arguments.rows:,} x 20{'members':>22}  seconds  peak MB")
    for generator in [*GENERATORS, AgglomerativeClustering(30)]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            members, seconds, peak = pool.submit(run_generator, generator, arguments.rows).result()
        name = generator if isinstance(generator, str) else type(generator).__name__
        print(f"{name:<26}{members:8}{seconds:9.1f}{peak:9.0f}")


def csv(arguments):
    """A label file with text ids, beside pandas. Best of three."""
    labels = np.random.default_rng(0).integers(30, size=(arguments.rows, 20))
    frame = pd.DataFrame(labels).rename(columns="m{}".format, index="patient-{:08}".format)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "labels.csv"
        frame.to_csv(path, index_label="id")
        ours = min(timed(lambda: read_labels(path))[0] for _ in range(3))
        theirs = min(timed(lambda: pd.read_csv(path))[0] for _ in range(3))
    print(f"{arguments.rows:,} x 20: Comitia {ours:.2f} s, pandas {theirs:.2f} s")
    print(f"{ours / theirs:.2f} of pandas' time")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True)
    for run, rows in ((kmeans, 10**6), (generators, 10**5), (csv, 10**6)):
        command = commands.add_parser(run.__name__, help=run.__doc__)
        command.set_defaults(run=run)
        command.add_argument("--rows", type=int, default=rows)
        if run is kmeans:
            command.add_argument("--loop-members", type=int, default=5)
    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
