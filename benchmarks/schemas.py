"""Owners with different objects, linked by a schema or a reference set, beside their rivals.

python -m benchmarks.schemas accuracy|reference|mixed|confidence DATA [--seeds 3] [--design-only]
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
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.preprocessing import scale

import comitia
from benchmarks.accuracy import PARTS, calibration, claimed_and_stayed, classes, load
from benchmarks.k_fed import k_fed
from benchmarks.studies import peak_memory, public_alone, results, study
from comitia.protocol.studies import MIN_CELL
from comitia.studies.by_schema.partitions import Partitions

OWNERS, SCHEMA_ROWS, PUBLIC_ROWS = 5, 150, 300
FEATURES, GROUPS = 50, 10
GIVEN_AWAY = ["outlines", "means", "traced", "means traced"]


def share_out(truth, rng):
    """Each owner's rows. One with too few to take part is left out, for the rivals too."""
    owner = np.empty(len(truth), int)
    for label in range(classes(truth)):
        shares = rng.dirichlet([0.5] * OWNERS)
        owner[truth == label] = rng.choice(OWNERS, np.count_nonzero(truth == label), p=shares)
    rows = [np.flatnonzero(owner == each) for each in range(OWNERS)]
    return [own for own in rows if len(own) >= MIN_CELL]


def tables(data):
    for family in ("measurements", "shapes"):
        for part, X, truth in load(data / "tables" / family):
            if len(X) >= 300 and X.shape[1] < 100:
                yield part, X, truth


def sampled_schema(X, rng):
    return comitia.make_schema(X[rng.choice(len(X), SCHEMA_ROWS, replace=False)])


def joined(found, column="labels"):
    return np.concatenate([getattr(own, column) for own in found])


def given_away(own, others):
    """The share of variance in the others' group means that one owner could explain.

    Each group is taken to be at the nearest of the owner's guesses, which favours the owner. The
    guesses are the overall mean, which the schema gives, and the places of the outlines; or in
    their stead the clusters' true means. Then the same two with every centre that the outlines'
    labels name, or the true means' labels would.
    """
    groups = np.vstack([each.places[: len(each.answer.labels)] for each in others])
    labels = np.concatenate([each.answer.labels for each in others])
    means = np.array([groups[labels == label].mean(axis=0) for label in np.unique(labels)])
    partitions = Partitions(own.own.seed, own.own.public)
    centres = list(partitions.centres())

    def named(rows):
        return [
            each[code] for row in rows for each, code in zip(centres, row, strict=True) if code >= 0
        ]

    def explained(*guesses):
        distances = cdist(groups, np.vstack([groups.mean(axis=0), *guesses]), "sqeuclidean")
        return 1 - distances.min(axis=1).mean() / groups.var(axis=0).sum()

    located, told = own.places[len(own.answer.labels) :], [each.row for each in own.answer.outlines]
    traced = explained(located, *named(told)), explained(means, *named(partitions.label(means)))
    return explained(located), explained(means), *traced


def compare(client, X, truth, seed):
    rng, k = np.random.default_rng(seed), classes(truth)
    rows = share_out(truth, rng)
    parts, held = [X[own] for own in rows], np.concatenate(rows)
    given, chosen = results(client, parts, [k, None], schema=sampled_schema(X, rng))
    (skewed,) = results(client, parts, [k], schema=comitia.make_schema(parts[0]))
    standard = scale(X.astype(float))
    local_ks = [len(set(truth[own])) for own in rows]
    found = {
        "k-FED": k_fed([standard[own] for own in rows], local_ks, k, seed),
        "pooled": KMeans(k, n_init=10, random_state=seed).fit_predict(standard[held]),
        "study": joined(given),
        "k chosen": joined(chosen),
        "skewed": joined(skewed),
        "model": given[0].model.assign(X[held], progress=False).labels,
    }
    views = [each._landmarks for each in given]
    shares = [given_away(own, [each for each in views if each is not own]) for own in views]
    scores = {name: ari(truth[held], labels) for name, labels in found.items()}
    worst = max(shares, key=lambda share: share[0] - share[1])
    return scores | dict(zip(GIVEN_AWAY, worst, strict=True))


def compare_reference(client, X, truth, seed, independent=0):
    rng, k = np.random.default_rng(seed), classes(truth)
    public, rest = np.split(rng.permutation(len(X)), [min(PUBLIC_ROWS, len(X) // 4)])
    rows = [rest[own] for own in share_out(truth[rest], rng)]
    parts, held = [X[own] for own in rows], np.concatenate(rows)
    recipes = [{"seed": seed + owner} for owner in range(len(parts))][:independent]
    found = {
        "public alone": public_alone(client, X[public], X[held], k, seed),
        "study": joined(*results(client, parts, [k], recipes, reference=X[public])),
    }
    return {name: ari(truth[held], labels) for name, labels in found.items()}


def tabulate(comparison, client, data, seeds):
    scores = {}
    for part, X, truth in tables(data):
        runs = [comparison(client, X, truth, seed) for seed in range(seeds)]
        scores[part, f"{len(X)} x {X.shape[1]}, k {classes(truth)}"] = pd.DataFrame(runs).mean()
    table = pd.DataFrame(scores).T
    means = {(part, "mean"): table.loc[part].mean() for part in PARTS}
    return pd.concat([table, pd.DataFrame(means | {("all", "mean"): table.mean()}).T])


def accuracy(client, data, seeds):
    """ARI; `model` is the first owner's, on everyone's objects. The last four are variance,
    for the owner who is told the most beyond the means."""
    table = tabulate(compare, client, data, seeds)
    for _, X, truth in load(data / "tables" / "single_cell", "sc_zheng_pbmc.npz"):
        table.loc[("wide", f"{len(X)} x {X.shape[1]}"), :] = compare(client, X, truth, 0)
    return table


def reference(client, data, seeds):
    """ARI through public rows: 300, or a quarter of a smaller table."""
    return tabulate(compare_reference, client, data, seeds)


def mixed(client, data, seeds):
    """The same, when two of the owners make committees of their own."""
    return tabulate(partial(compare_reference, independent=2), client, data, seeds)


def confidence(client, data, seeds):
    """Against who stays under another secret, and so committee; and with other owners too."""

    def placed(X, rows, k, schema):
        (found,) = results(client, [X[own] for own in rows], [k], schema=schema)
        labels, claimed, held = np.full(len(X), -1), np.zeros(len(X)), np.concatenate(rows)
        labels[held], claimed[held] = joined(found), joined(found, "confidence")
        return labels, claimed

    runs = defaultdict(list)
    for (part, X, truth), seed in product(tables(data), range(seeds)):
        rng, k = np.random.default_rng(seed), classes(truth)
        rows, schema = share_out(truth, rng), sampled_schema(X, rng)
        first = placed(X, rows, k, schema)
        for name, again in {"secret": rows, "owners": share_out(truth, rng)}.items():
            run = claimed_and_stayed(*first, placed(X, again, k, schema)[0], k)
            runs[part, name].append(run)
            runs["all", name].append(run)
    return pd.DataFrame({name: calibration(runs[name]) for name in sorted(runs)}).T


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
    named = {each.__name__: each for each in (accuracy, reference, mixed, confidence)}
    parser.add_argument("what", choices=[*named, "size"])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--design-only", action="store_true")
    parser.add_argument("--objects", type=int, default=1_000_000)
    arguments = parser.parse_args()
    if arguments.design_only:
        PARTS.remove("held out")
    if arguments.what == "size":
        size(arguments.objects)
        return
    with comitia.Client() as client:
        table = named[arguments.what](client, arguments.data, arguments.seeds)
    print(named[arguments.what].__doc__, table.round(3).to_string(), sep="\n")


if __name__ == "__main__":
    main()
