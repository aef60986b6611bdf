"""Accuracy, the choice of k and the calibration of confidence, on public committees.

    python -m benchmarks.accuracy DATA [default|rivals|methods|confidence] [--design-only]

docs/benchmarks.md says what DATA holds. Every third set of a family, from the second, was kept out
of the design of `auto`; `--design-only` leaves those unread.
"""

import argparse
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score, roc_auc_score

import comitia
from benchmarks import peers
from comitia.protocol.parameters import ConsensusParameters
from comitia_service.consensus.pipeline import find_consensus

PARTS = ["design", "held out"]
RIVALS = ["average", "lwea", "lwgp", "hbgf", "em"]
PUBLISHED = {"average": "EAC"} | {
    m: m.upper() for m in ("mcla", "cspa", "hgpa", "hbgf", "lwea", "lwgp")
}


def consensus(labels, confidence=False, **parameters):
    return find_consensus(labels, ConsensusParameters(confidence=confidence, **parameters)).answer


def ari(labels, truth, **parameters):
    known = truth >= 0
    return adjusted_rand_score(truth[known], consensus(labels, **parameters).objects.labels[known])


def classes(truth):
    return int(truth.max()) + 1


def part_at(position):
    return "held out" if position % 3 == 1 else "design"


def load(folder, pattern="*.npz"):
    """Each set's part, its members or features, and its classes."""
    for position, path in enumerate(sorted(folder.glob(pattern))):
        if (part := part_at(position)) in PARTS:
            with np.load(path) as arrays:
                data, truth = arrays["X" if "X" in arrays else "members"], arrays["truth"]
            yield part, data, np.searchsorted(np.unique(truth[truth >= 0]), truth, "right") - 1


def pool_draws(data):
    """The protocol of Huang et al.: 10 of a pool's 100 members, 20 times."""
    for part, members, truth in load(data / "pools"):
        for seed in range(20):
            yield (
                part,
                members[:, np.random.default_rng(seed).choice(100, 10, replace=False)],
                truth,
            )


def real(data):
    for folder in sorted((data / "committees").iterdir()):
        yield from ((folder.name, *case) for case in load(folder))


def committees(data):
    yield from real(data)
    yield from (("pools", *case) for case in pool_draws(data))
    for kind in ("fine", "mixed"):
        yield from (("shapes", *case) for case in load(data / "shapes", f"*-{kind}.npz"))


def by_family(rows):
    """Means for each family and part, and for the mean of the real families."""
    table = pd.DataFrame(rows)
    table = pd.concat([table, table.assign(part="all")]).groupby(["part", "family"]).mean()
    others = table.index.get_level_values("family").isin(["pools", "shapes"])
    for part, means in table[~others].groupby("part").mean().iterrows():
        table.loc[(part, "real families"), :] = means
    return ((" ".join(name), row) for name, row in table.sort_index().iterrows())


def default(data):
    return by_family(
        {"family": family, "part": part}
        | {"true k": ari(labels, truth, k=classes(truth)), "k chosen": ari(labels, truth)}
        for family, part, labels, truth in committees(data)
    )


def rivals(data):
    """At the true k."""

    def peer(labels, truth):
        found = peers.cchbgf(labels, classes(truth))
        return adjusted_rand_score(truth[truth >= 0], found[truth >= 0])

    return by_family(
        {"family": family, "part": part, "ccHBGF": peer(labels, truth)}
        | {name: ari(labels, truth, k=classes(truth), method=name) for name in RIVALS}
        for family, part, labels, truth in committees(data)
    )


def methods(data):
    paths = enumerate(sorted((data / "pools").glob("*.npz")))
    pools = [path.stem for position, path in paths if part_at(position) in PARTS]
    published = pd.read_csv(data / "published_scores.csv")
    published = published[(published["metric"] == "NMI") & published["pool"].isin(pools)]
    for method, theirs in PUBLISHED.items():
        scores = [
            (
                normalized_mutual_info_score(truth, found, average_method="max"),
                adjusted_rand_score(truth, found),
            )
            for _, labels, truth in pool_draws(data)
            for found in [consensus(labels, k=classes(truth), method=method).objects.labels]
        ]
        nmi, rand = np.mean(scores, axis=0)
        reference = published.loc[published["method"] == theirs, "mean"].mean()
        yield method, {"NMI": nmi, "published NMI": reference, "ARI": rand}


def stays(members, first, others, k):
    """Each object's confidence from some members, and whether it stays under each other set."""
    answer = consensus(members[:, first], k=k, confidence=True)
    for draw in others:
        again = consensus(members[:, draw], k=k).objects.labels
        yield claimed_and_stayed(answer.objects.labels, answer.objects.confidence, again, k)


def claimed_and_stayed(labels, confidence, again, k):
    both = (again >= 0) & (labels >= 0)
    labels, again = labels[both], again[both]
    overlap = np.bincount(again * k + labels, minlength=k * k).reshape(k, k)
    return confidence[both], linear_sum_assignment(overlap, True)[1][again] == labels


def calibration(runs):
    claimed, stayed = (np.concatenate(column) for column in zip(*runs, strict=True))
    bins = np.minimum(claimed * 10, 9).astype(int)
    error = np.abs(np.bincount(bins, claimed - stayed)).sum() / len(bins)
    means = {"claimed": claimed.mean(), "stayed": stayed.mean()}
    return {"calibration error": error, "AUROC": roc_auc_score(stayed, claimed)} | means


def confidence(data):
    """A pool's members are dealt into five sets, and a real committee's into two."""
    found = defaultdict(list)
    for family, _, members, truth in [*(("pools", *c) for c in load(data / "pools")), *real(data)]:
        for seed in range(3):
            order = np.random.default_rng(seed).permutation(members.shape[1])
            first, *others = np.array_split(order, 5 if family == "pools" else 2)
            with suppress(comitia.InvalidInput):  # Half of a crowd may not be linked.
                runs = list(stays(members, first, others, classes(truth)))
                for name in {family, "pools" if family == "pools" else "real families"}:
                    found[name] += runs
    for name, runs in sorted(found.items()):
        yield name, calibration(runs)


def run(description, *parts):
    named = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", nargs="?", choices=named)
    parser.add_argument("--design-only", action="store_true")
    arguments = parser.parse_args()
    if arguments.design_only:
        PARTS.remove("held out")
    for name in [arguments.part] if arguments.part else named:
        table = pd.DataFrame(dict(named[name](arguments.data))).T
        print(table.round(3).to_string(), end="\n\n", flush=True)


if __name__ == "__main__":
    run(__doc__, default, rivals, methods, confidence)
