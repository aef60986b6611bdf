"""Studies: what owners gain by joining, what fusion costs, whom runs leave out, and their size.

python -m benchmarks.studies accuracy [--seeds 10]
python -m benchmarks.studies views DATA [--seeds 10]
python -m benchmarks.studies agreement [--studies 100]
python -m benchmarks.studies size [--objects 1000000] [--shared 0.1]
"""

import argparse
import multiprocessing
import resource
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
from scipy.sparse import csr_array
from sklearn.metrics import adjusted_rand_score as ari

import comitia
from benchmarks.datasets import BUNDLED, load
from comitia.protocol.studies import MIN_CELL
from comitia.studies.by_rows.fused_rows import finest
from tests.consensus.simulated import kmeans_committee

OWNERS = 4
REFERENCE_ROWS = 200
MEMBERS = 50


@contextmanager
def study(client, owners, **terms):
    names = [f"owner{number}" for number in range(owners)]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        coordinator = stack.enter_context(client.create_study("benchmark", names, folder, **terms))
        stack.callback(coordinator.delete)
        parties = [stack.enter_context(comitia.Owner(folder / f"{n}.json")) for n in names]
        for owner in parties:
            owner.join()
        yield coordinator, parties


def committee(X, rng):
    """What an owner's client makes from features, by default."""
    fine = finest(X.shape[0], MIN_CELL)
    return comitia.make_committee(X, finest=fine, seed=rng.integers(2**31))


def joint_labels(client, committees, rows, k, **terms):
    """Each object's label from a study in which owner i holds `rows[i]`."""
    labels = np.full(max(own.max() for own in rows) + 1, -1)
    with study(client, len(committees), **terms) as (coordinator, owners):
        for owner, members, own in zip(owners, committees, rows, strict=True):
            owner.contribute(owner.prepare(labels=members, ids=own))
        coordinator.run(k=k)
        for owner, own in zip(owners, rows, strict=True):
            labels[own] = owner.result().labels
    return labels


def results(client, parts, ks, **terms):
    """For each k, every owner's result from their features."""
    with study(client, len(parts), **terms) as (coordinator, owners):
        for owner, own in zip(owners, parts, strict=True):
            owner.contribute(owner.prepare(features=own))
        return [coordinator.run(k=k) and [owner.result() for owner in owners] for k in ks]


def public_alone(client, public, X, k, seed):
    """The simplest rival of a reference study: cluster the public rows, and place the objects."""
    found = client.cluster(public, k=k, test=False, committee={"seed": seed})
    return found.model.assign(X, progress=False).labels


def split_features(client, X, truth, seed):
    """ARI alone, joint, and joint without fusion, when each owner has half of the features."""
    rng, k = np.random.default_rng(seed), len(set(truth))
    halves = [rng.permutation(X.shape[1])[: (X.shape[1] + 1) // 2] for _ in range(OWNERS)]
    committees = [committee(X[:, half], rng) for half in halves]
    alone = np.mean([ari(truth, client.consensus(own, k=k).labels) for own in committees])
    rows = [np.arange(len(X))] * OWNERS
    joint = [joint_labels(client, committees, rows, k, min_cell=cell) for cell in (5, 1)]
    return alone, *(ari(truth, labels) for labels in joint)


def split_objects(client, X, truth, seed):
    """ARI on pooled data, with a tenth of the objects in common, through reference rows, and
    from those rows alone."""
    rng, k = np.random.default_rng(seed), len(set(truth))
    order = rng.permutation(len(X))
    public, X, truth = X[order[:REFERENCE_ROWS]], *(a[order[REFERENCE_ROWS:]] for a in (X, truth))
    disjoint = np.array_split(np.arange(len(X)), OWNERS)
    overlapping = [np.union1d(own, np.arange(0, len(X), 10)) for own in disjoint]
    committees = [committee(X[own], rng) for own in overlapping]
    (linked,) = results(client, [X[own] for own in disjoint], [k], reference=public)
    found = [
        client.consensus(comitia.make_committee(X, seed=seed), k=k).labels,
        joint_labels(client, committees, overlapping, k),
        np.concatenate([own.labels for own in linked]),
        public_alone(client, public, X, k, seed),
    ]
    return [ari(truth, labels) for labels in found]


def accuracy(seeds):
    def row(title, figures):
        print(f"{title:<8}" + "".join(f"{figure:>13.3f}" for figure in figures), flush=True)

    with comitia.Client() as client:
        print(f"Four owners with half of the features each: mean ARI over {seeds} seeds")
        print(f"{'':<8}{'alone':>13}{'joint':>13}{'not fused':>13}")
        table = []
        for name in BUNDLED:
            table.append(np.mean([split_features(client, *load(name), s) for s in range(seeds)], 0))
            row(name, table[-1])
        row("mean", np.mean(table, axis=0))
        print(f"\nFour owners with different objects\n{'':<8}", end="")
        print(f"{'pooled':>13}{'10% shared':>13}{'reference':>13}{'those alone':>13}")
        row("Digits", np.mean([split_objects(client, *load("Digits"), s) for s in range(seeds)], 0))


def views(data, seeds):
    """Six owners, each with one real feature set of the same handwritten digits."""
    with np.load(data / "views" / "handwritten.npz") as file:
        truth, tables = file["truth"], [file[name] for name in file if name.startswith("view")]
    print(f"Six owners, k chosen\n{'seed':<6}{'k':>4}{'joint':>8}{'best alone':>12}")
    with comitia.Client() as client:
        for seed in range(seeds):
            rng = np.random.default_rng(seed)
            committees = [committee(X, rng) for X in tables]
            alone = max(ari(truth, client.consensus(own).labels) for own in committees)
            joint = joint_labels(client, committees, [np.arange(len(truth))] * len(tables), None)
            print(
                f"{seed:<6}{len(set(joint)):>4}{ari(truth, joint):>8.3f}{alone:>12.3f}", flush=True
            )


def last_owners(X, rng):
    """The kinds of fourth owner: their features, and the ids that they give the rows."""
    rows, half = np.arange(len(X)), X[:, rng.permutation(X.shape[1])[: (X.shape[1] + 1) // 2]]
    noise = rng.standard_normal((len(X), 100))
    above = half > np.quantile(half, 0.9, axis=0)
    return {
        "half of the features": (half, rows),
        "those among 100 of noise": (np.c_[half, noise], rows),
        "their top tenths among 100 sparse of noise": (
            csr_array(1.0 * np.c_[above, noise > 2]),
            rows,
        ),
        "only noise": (noise[:, :5], rows),
        "other objects under the same ids": (half, rng.permutation(rows)),
    }


def agreement(studies):
    """How often the test of agreement leaves an owner out. The last two kinds should always be."""
    lost = Counter()
    with comitia.Client() as client:
        for seed in range(studies):
            rng = np.random.default_rng(seed)
            X = rng.permutation(load(list(BUNDLED)[seed % len(BUNDLED)])[0])[:600]
            budgets = {"max_uploads": 5, "max_runs": 5}
            with study(client, OWNERS, **budgets) as (coordinator, (*others, last)):
                for owner in others:
                    half = X[:, rng.permutation(X.shape[1])[: (X.shape[1] + 1) // 2]]
                    owner.contribute(owner.prepare(labels=committee(half, rng), ids=range(len(X))))
                for kind, (features, ids) in last_owners(X, rng).items():
                    last.contribute(last.prepare(labels=committee(features, rng), ids=ids))
                    lost[kind] += bool(coordinator.start(k=2, method="ivc").left_out)
    print(f"Of {studies} studies of four owners, those that lose one, when the fourth has")
    for kind, count in lost.items():
        print(f"{count:>5}  {kind}")


def prepare_alone(invitation, objects):
    """In a process of its own, so that its peak memory is that of an owner's."""
    labels, truth = kmeans_committee(objects, MEMBERS, member_k=(25, 50))
    features = truth[:, None] + np.random.default_rng(0).standard_normal((objects, 20))
    ids = [f"patient-{row}" for row in range(objects)]
    with comitia.Owner(invitation) as owner:
        started = time.perf_counter()
        draft = owner.prepare(labels=labels, features=features, ids=ids)
        owner.pack(draft)
        seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return seconds, peak, draft.disclosure.changed_share


@contextmanager
def peak_memory():
    """A list whose one entry is the most that this process and its children held together."""
    peak, done, this = [0], threading.Event(), psutil.Process()

    def watch():
        while not done.wait(0.05):
            with suppress(psutil.NoSuchProcess):
                family = [this, *this.children(recursive=True)]
                peak[0] = max(peak[0], sum(process.memory_info().rss for process in family))

    threading.Thread(target=watch, daemon=True).start()
    yield peak
    done.set()


def size(objects, shared):
    with comitia.Client() as client, study(client, 10) as (coordinator, owners):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            seconds, peak, changed = process.submit(prepare_alone, owners[0].path, objects).result()
        print(
            f"One owner prepares {objects:,} x {MEMBERS} labels, audited against 20 features: "
            f"{seconds:.1f} s, {peak / 1e9:.2f} GB; fusion changed {changed:.1%} of the labels"
        )
        labels, truth = kmeans_committee(objects, MEMBERS * len(owners), member_k=(25, 50))
        common = np.arange(int(shared * objects))
        rows = [np.union1d(own, common) for own in np.array_split(np.arange(objects), len(owners))]
        parcels = [
            owner.pack(owner.prepare(labels=part[own], ids=own))
            for owner, own, part in zip(owners, rows, np.hsplit(labels, len(owners)), strict=True)
        ]
        del labels
        joint = np.empty(objects, int)
        with peak_memory() as peak:
            started = time.perf_counter()
            for owner in owners:
                owner.send(parcels.pop(0))
            coordinator.run(k=len(set(truth)))
            for owner, own in zip(owners, rows, strict=True):
                joint[own] = owner.result().labels
            seconds = time.perf_counter() - started
        print(
            f"Ten owners of {objects:,} objects, {shared:.0%} held by all, from upload to results: "
            f"{seconds:.1f} s, {peak[0] / 1e9:.2f} GB in all processes; ARI {ari(truth, joint):.3f}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["accuracy", "views", "agreement", "size"])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--studies", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--objects", type=int, default=1_000_000)
    parser.add_argument("--shared", type=float, default=0.1)
    arguments = parser.parse_args()
    if arguments.what == "accuracy":
        accuracy(arguments.seeds)
    elif arguments.what == "views":
        views(arguments.data, arguments.seeds)
    elif arguments.what == "agreement":
        agreement(arguments.studies)
    else:
        size(arguments.objects, arguments.shared)


if __name__ == "__main__":
    main()
