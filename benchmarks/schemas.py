"""Studies with a schema: their accuracy beside two rivals, what outlines give away, their size.

python -m benchmarks.schemas accuracy DATA [--seeds 3] [--design-only]
python -m benchmarks.schemas size [--objects 1000000]

Five owners share out each class by Dirichlet(0.5), and the schema comes from 150 random rows.
Every third table of a family, from the second, was kept out of the design.
"""

import argparse
import multiprocessing
import resource
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.preprocessing import scale

import comitia
from benchmarks.accuracy import PARTS, classes, load
from benchmarks.studies import peak_memory, study
from comitia.protocol.studies import MIN_CELL

OWNERS, SCHEMA_ROWS = 5, 150
FEATURES, GROUPS = 50, 10
COLUMNS = ["k-FED", "pooled", "study", "k chosen", "skewed", "model", "outlines", "means"]


def share_out(truth, rng):
    """Each owner's rows. One with too few to take part is left out, for the rivals too."""
    owner = np.empty(len(truth), int)
    for label in range(classes(truth)):
        shares = rng.dirichlet([0.5] * OWNERS)
        owner[truth == label] = rng.choice(OWNERS, np.count_nonzero(truth == label), p=shares)
    rows = [np.flatnonzero(owner == each) for each in range(OWNERS)]
    return [own for own in rows if len(own) >= MIN_CELL]


def k_fed(parts, k, seed):
    """Dennis, Li and Smith 2021: k-means at each owner, and then on their centres."""
    local = [KMeans(min(k, len(own)), n_init=3, random_state=seed).fit(own) for own in parts]
    centres = np.vstack([each.cluster_centers_ for each in local])
    joint = KMeans(k, n_init=10, random_state=seed).fit(centres)
    return np.concatenate([joint.predict(each.cluster_centers_)[each.labels_] for each in local])


def results(client, schema, parts, ks):
    """For each k, every owner's result. The units are right, whatever a skewed schema suggests."""
    table = comitia.TableOptions(keep=[feature.name for feature in schema.features])
    with study(client, len(parts), schema=schema) as (coordinator, owners):
        for owner, own in zip(owners, parts, strict=True):
            owner.contribute(owner.prepare(features=own, table=table))
        return [coordinator.run(k=k) and [owner.result() for owner in owners] for k in ks]


def given_away(found):
    """The share of variance in the others' group means that the first owner's outlines explain,
    and that the true means of those groups' clusters would. Each group is taken to be wherever
    the nearest of them is, which favours whoever guesses."""
    own, *others = (each._landmarks for each in found)
    groups = np.vstack([each.places[: len(each.answer.labels)] for each in others])
    labels = np.concatenate([each.answer.labels for each in others])
    means = np.array([groups[labels == label].mean(axis=0) for label in np.unique(labels)])
    located = np.vstack([own.places[len(own.answer.labels) :], groups.mean(axis=0)])
    errors = [cdist(groups, each, "sqeuclidean").min(axis=1).mean() for each in (located, means)]
    return 1 - np.array(errors) / groups.var(axis=0).sum()


def compare(client, X, truth, seed):
    rng, k = np.random.default_rng(seed), classes(truth)
    rows = share_out(truth, rng)
    parts, held = [X[own] for own in rows], np.concatenate(rows)
    schema = comitia.make_schema(X[rng.choice(len(X), SCHEMA_ROWS, replace=False)])
    given, chosen = results(client, schema, parts, [k, None])
    (skewed,) = results(client, comitia.make_schema(parts[0]), parts, [k])
    standard = scale(X.astype(float))
    found = [
        k_fed([standard[own] for own in rows], k, seed),
        KMeans(k, n_init=10, random_state=seed).fit_predict(standard[held]),
        *(np.concatenate([own.labels for own in each]) for each in (given, chosen, skewed)),
        given[0].model.assign(X[held], progress=False).labels,
    ]
    return [*(ari(truth[held], labels) for labels in found), *given_away(given)]


def accuracy(data, seeds):
    def row(title, figures):
        print(f"{title:<28}" + "".join(f"{figure:>10.3f}" for figure in figures), flush=True)

    print("ARI; `model` is the first owner's, on everyone's objects. The last two are variance.")
    print(" " * 28 + "".join(f"{name:>10}" for name in COLUMNS))
    scores = defaultdict(list)
    with comitia.Client() as client:
        for family in ("measurements", "shapes"):
            for part, X, truth in load(data / "tables" / family):
                if len(X) >= 300 and X.shape[1] < 100:
                    mean = np.mean([compare(client, X, truth, s) for s in range(seeds)], axis=0)
                    scores[part].append(mean)
                    row(f"{part}, {len(X)} x {X.shape[1]}", mean)
        for part, table in scores.items():
            row(f"mean, {part}", np.mean(table, axis=0))
        row("mean", np.mean([each for table in scores.values() for each in table], axis=0))
        for _, X, truth in load(data / "tables" / "omics", "sc_zheng_pbmc.npz"):
            row(f"wide, {len(X)} x {X.shape[1]}", compare(client, X, truth, 0))


def blobs(objects, seed):
    centres = np.random.default_rng(0).standard_normal((GROUPS, FEATURES))
    rng = np.random.default_rng([1, seed])
    truth = rng.integers(GROUPS, size=objects)
    return centres[truth] + rng.standard_normal((objects, FEATURES)), truth


def contribute_alone(invitation, objects, seed):
    """In a process of its own, so that its peak memory is that of an owner's."""
    features = blobs(objects, seed)[0]
    with comitia.Owner(invitation) as owner:
        started = time.perf_counter()
        owner.contribute(owner.prepare(features=features))
        seconds = time.perf_counter() - started
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def size(objects):
    schema, each = comitia.make_schema(blobs(SCHEMA_ROWS, 99)[0]), objects // 10
    with comitia.Client() as client, study(client, 10, schema=schema) as (coordinator, owners):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            paths = [owner.path for owner in owners]
            seconds, peak = np.max(
                [*process.map(contribute_alone, paths, [each] * 10, range(10))], 0
            )
        print(f"Each owner of {each:,} x {FEATURES}: at most {seconds:.1f} s, {peak / 1e9:.2f} GB")
        with peak_memory() as peak:
            started = time.perf_counter()
            coordinator.run(k=GROUPS)
            print(f"The run: {time.perf_counter() - started:.1f} s, {peak[0] / 1e9:.2f} GB in all")
        started = time.perf_counter()
        with comitia.Owner(paths[0]) as owner:
            score = ari(blobs(each, 0)[1], owner.result().labels)
        print(f"One owner's result: {time.perf_counter() - started:.1f} s; ARI {score:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["accuracy", "size"])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--design-only", action="store_true")
    parser.add_argument("--objects", type=int, default=1_000_000)
    arguments = parser.parse_args()
    if arguments.design_only:
        PARTS.remove("held out")
    if arguments.what == "accuracy":
        accuracy(arguments.data, arguments.seeds)
    else:
        size(arguments.objects)


if __name__ == "__main__":
    main()
