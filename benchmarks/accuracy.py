"""Accuracy, the choice of k and the calibration of confidence, on public committees.

    python -m benchmarks.accuracy DATA [default|methods|kinds|confidence]

DATA holds pools/*.npz and shapes/*.npz (arrays `members` and `truth`), published_scores.csv, and
files/dlpfc_cluster_labels_151673.csv; docs/benchmarks.md names their sources.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score, roc_auc_score
from sklearn.metrics.cluster import contingency_matrix

import comitia
from benchmarks import peers
from benchmarks.datasets import BUNDLED
from comitia.protocol.parameters import ConsensusParameters
from comitia_service.consensus.methods.registry import describe
from comitia_service.consensus.pipeline import find_consensus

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


def load(folder):
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as arrays:
            yield arrays["members"], np.unique(arrays["truth"], return_inverse=True)[1]


def pool_draws(data):
    """The protocol of Huang et al.: 10 of a pool's 100 members, 20 times."""
    for members, truth in load(data / "pools"):
        for seed in range(20):
            yield members[:, np.random.default_rng(seed).choice(100, 10, replace=False)], truth


def default(data):
    for name, cases in (("pools", pool_draws(data)), ("shapes", load(data / "shapes"))):
        rows = [
            {
                "auto, true k": ari(labels, truth, k=classes(truth)),
                "auto, k chosen": ari(labels, truth),
                "ccHBGF, true k": adjusted_rand_score(truth, peers.cchbgf(labels, classes(truth))),
            }
            for labels, truth in cases
        ]
        yield name, pd.DataFrame(rows).mean()


def methods(data):
    published = pd.read_csv(data / "published_scores.csv").query("metric == 'NMI'")
    for method, theirs in PUBLISHED.items():
        scores = [
            (
                normalized_mutual_info_score(truth, found, average_method="max"),
                adjusted_rand_score(truth, found),
            )
            for labels, truth in pool_draws(data)
            for found in [consensus(labels, k=classes(truth), method=method).objects.labels]
        ]
        nmi, rand = np.mean(scores, axis=0)
        reference = published.loc[published["method"] == theirs, "mean"].mean()
        yield method, {"NMI": nmi, "published NMI": reference, "ARI": rand}


def split_features(seeds=5):
    """Four owners, each with a random half of the features and ten members of k to 2k clusters."""
    for loader in BUNDLED.values():
        points, truth = loader(return_X_y=True)
        for seed in range(seeds):
            rng, k = np.random.default_rng(seed), classes(truth)
            halves = [rng.permutation(points.shape[1])[::2] for _ in range(4)]
            owners = [
                comitia.make_committee(
                    points[:, half], members=10, k=(k, 2 * k), seed=4 * seed + owner
                )
                for owner, half in enumerate(halves)
            ]
            yield np.hstack([np.asarray(owner) for owner in owners]), truth


def kinds(data):
    table = pd.read_csv(data / "files" / "dlpfc_cluster_labels_151673.csv", index_col=0)
    layers = pd.factorize(table.pop("ground_truth"))[0]
    owners = list(split_features())
    for method in (info.name for info in describe().methods if info.takes_k):
        split = np.mean(
            [ari(labels, truth, k=classes(truth), method=method) for labels, truth in owners]
        )
        yield (
            method,
            {
                "DLPFC, k = 7": ari(table.to_numpy(), layers, k=7, method=method),
                "split features": split,
            },
        )
    yield "k chosen", {"DLPFC, k = 7": consensus(table.to_numpy()).summary.k}


def confidence(data):
    """Confidence from 20 members of a pool, against who stays under each of four other twenties."""
    found = {True: [], False: []}
    for members, truth in load(data / "pools"):
        for seed in range(3):
            first, *others = np.random.default_rng(seed).permutation(100).reshape(5, 20)
            answer = consensus(members[:, first], k=classes(truth), confidence=True)
            for draw in others:
                again = consensus(members[:, draw], k=classes(truth)).objects.labels
                match = linear_sum_assignment(
                    contingency_matrix(again, answer.objects.labels), True
                )[1]
                stayed = match[again] == answer.objects.labels
                found[answer.summary.exact].append((answer.objects.confidence, stayed))
    for name, runs in (
        ("all", found[True] + found[False]),
        ("exact", found[True]),
        ("sampled", found[False]),
    ):
        claimed, stayed = (np.concatenate(column) for column in zip(*runs, strict=True))
        bins = np.minimum(claimed * 10, 9).astype(int)
        error = np.abs(np.bincount(bins, claimed - stayed)).sum() / len(bins)
        yield name, {"calibration error": error, "AUROC": roc_auc_score(stayed, claimed)}


def main():
    parts = {part.__name__: part for part in (default, methods, kinds, confidence)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", nargs="?", choices=parts)
    arguments = parser.parse_args()
    for name in [arguments.part] if arguments.part else parts:
        print(pd.DataFrame(dict(parts[name](arguments.data))).T.round(3), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
