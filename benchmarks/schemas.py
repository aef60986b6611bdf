"""Owners with different objects, linked by a schema or a reference set, beside their rivals.

python -m benchmarks.schemas accuracy|large|reference|confidence DATA [--seeds 3] [--design-only]
python -m benchmarks.schemas curve DATA [--seeds 3]
python -m benchmarks.schemas size [--objects 1000000]

Five owners share out each class by Dirichlet(0.5), and the schema comes from 150 random rows. Every
third table of a family, from the second, was kept out of the design. The noise cannot be seeded, so
figures differ a little from run to run.
"""

import argparse
import multiprocessing
import resource
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import permutations, product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.preprocessing import scale

import comitia
from benchmarks.accuracy import PARTS, calibration, claimed_and_stayed, classes, load
from benchmarks.k_fed import k_fed
from benchmarks.studies import peak_memory, public_alone, study
from comitia.protocol.studies import MIN_CELL

OWNERS, SCHEMA_ROWS, PUBLIC_ROWS = 5, 150, 300
FEATURES, GROUPS = 50, 10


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


def placed(client, parts, ks, **terms):
    """For each k, the labels and confidence of all owners' objects. A refused run has one cluster.

    In a private study all owners have the same model, so the first owner's places everyone.
    """
    with study(client, len(parts), **terms) as (coordinator, owners):
        for owner, own in zip(owners, parts, strict=True):
            owner.contribute(owner.prepare(features=own))
        for k in ks:
            try:
                coordinator.run(k=k)
            except comitia.InvalidInput as error:
                if error.code != "too_small_for_epsilon":
                    raise
                yield np.zeros(sum(map(len, parts)), int), None
                continue
            if coordinator.terms.epsilon is None:
                found = [owner.result() for owner in owners]
            else:
                model = owners[0].result().model
                found = [model.assign(np.vstack(parts), allow_novel=True, progress=False)]
            yield joined(found), joined(found, "confidence")


def pooled(X, k, seed):
    return KMeans(k, n_init=10, random_state=seed).fit_predict(scale(X.astype(float)))


def compare(client, X, truth, seed):
    rng, k = np.random.default_rng(seed), classes(truth)
    rows = share_out(truth, rng)
    parts, held = [X[own] for own in rows], np.concatenate(rows)
    schema = sampled_schema(X, rng)
    (given, _), (chosen, _) = placed(client, parts, [k, None], schema=schema)
    ((exact, _),) = placed(client, parts, [k], schema=schema, epsilon=None)
    standard, local_ks = scale(X.astype(float)), [len(set(truth[own])) for own in rows]
    found = {
        "k-FED": k_fed([standard[own] for own in rows], local_ks, k, seed),
        "pooled": pooled(X[held], k, seed),
        "epsilon 8": given,
        "k chosen": chosen,
        "no epsilon": exact,
    }
    return {name: ari(truth[held], labels) for name, labels in found.items()}


def compare_at(epsilon, client, X, truth, seed):
    rng, k = np.random.default_rng(seed), classes(truth)
    rows = share_out(truth, rng)
    parts, held = [X[own] for own in rows], np.concatenate(rows)
    terms = {"schema": sampled_schema(X, rng), "epsilon": epsilon, "k_max": max(k, 20)}
    ((labels, _),) = placed(client, parts, [k], **terms)
    return {"study": ari(truth[held], labels), "pooled": ari(truth[held], pooled(X[held], k, seed))}


def compare_reference(client, X, truth, seed):
    rng, k = np.random.default_rng(seed), classes(truth)
    public, rest = np.split(rng.permutation(len(X)), [min(PUBLIC_ROWS, len(X) // 4)])
    rows = [rest[own] for own in share_out(truth[rest], rng)]
    parts, held = [X[own] for own in rows], np.concatenate(rows)
    ((labels, _),) = placed(client, parts, [k], reference=X[public])
    found = {"public alone": public_alone(client, X[public], X[held], k, seed), "study": labels}
    return {name: ari(truth[held], labels) for name, labels in found.items()}


def tabulate(comparison, client, sets, seeds):
    scores = {}
    for part, X, truth in sets:
        runs = [comparison(client, X, truth, seed) for seed in range(seeds)]
        scores[part, f"{len(X)} x {X.shape[1]}, k {classes(truth)}"] = pd.DataFrame(runs).mean()
    table = pd.DataFrame(scores).T
    means = {(part, "mean"): table.loc[part].mean() for part in PARTS}
    return pd.concat([table, pd.DataFrame(means | {("all", "mean"): table.mean()}).T])


def accuracy(client, data, seeds):
    """ARI on the small tables."""
    return tabulate(compare, client, tables(data), seeds)


def large(client, data, seeds):
    """ARI on the large tables, with epsilon 1."""
    return tabulate(partial(compare_at, 1), client, load(data / "large"), seeds)


def curve(client, data, seeds):
    """Mean ARI against epsilon and the owners' mean size, on samples of two large design tables."""
    sets = [np.load(data / "large" / f"{name}.npz") for name in ("penbased", "s1")]
    sets = [(each["X"], np.unique(each["truth"], return_inverse=True)[1]) for each in sets]
    scores = defaultdict(list)
    for size, epsilon, (X, truth), seed in product((60, 250, 1_000), (1, 3, 8), sets, range(seeds)):
        rows = np.random.default_rng(seed).permutation(len(X))[: OWNERS * size]
        found = compare_at(epsilon, client, X[rows], truth[rows], seed)
        scores[size, f"epsilon {epsilon}"].append(found["study"])
        scores[size, "pooled"].append(found["pooled"])
    return pd.Series({key: np.mean(values) for key, values in scores.items()}).unstack()


def reference(client, data, seeds):
    """ARI through public rows: 300, or a quarter of a smaller table."""
    return tabulate(compare_reference, client, tables(data), seeds)


def confidence(client, data, seeds):
    """Against who stays when the study is made again, with other noise and another committee."""
    runs = defaultdict(list)
    for (_, X, truth), seed, epsilon in product(tables(data), range(seeds), (8, 2)):
        rng, k = np.random.default_rng(seed), classes(truth)
        parts, schema = [X[own] for own in share_out(truth, rng)], sampled_schema(X, rng)
        terms = {"schema": schema, "epsilon": epsilon}
        twice = [each for _ in "12" for each in placed(client, parts, [k], **terms)]
        for (labels, claimed), (again, other) in permutations(twice):
            if claimed is not None and other is not None:
                runs[f"epsilon {epsilon}"].append(claimed_and_stayed(labels, claimed, again, k))
    return pd.DataFrame({name: calibration(each) for name, each in runs.items()}).T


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
    named = {each.__name__: each for each in (accuracy, large, curve, reference, confidence)}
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
