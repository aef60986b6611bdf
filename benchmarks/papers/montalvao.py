"""Montalvão and Canuto (2010), "Clustering ensembles and space discretization"."""

import numpy as np

from benchmarks.papers.lab import committee, misplaced
from comitia.committees.separation import euclidean_separation

LINES = 80
TABLE_1 = {
    "ivc": (11.7, 6.4),
    "cspa": (8.3, 3.4),
    "mcla": (10.0, 6.8),
    "mcla balance=clusters": (10.0, 6.8),
}
TABLE_2 = {"Wine": (1.78, 3.78, 2.79), "WDBC": (1.04, 1.78, 1.46), "Iris": (2.37, 2.29, 2.35)}
TABLES_3_TO_6 = {
    "Rings": {"mcla": (38, 33), "hgpa": ("~500", "~500"), "cspa": (76, 45), "ivc": (76, 57)},
    "Iris": {"mcla": (3.0, 4.5), "hgpa": (7.2, 4.0), "cspa": (8.2, 4.4), "ivc": (44.2, 25.3)},
    "WDBC": {
        "mcla": (45.3, 65.0),
        "hgpa": (201.5, 78.1),
        "cspa": (122.0, 100.2),
        "ivc": (76.9, 52.1),
    },
    "Wine": {"mcla": (10.6, 11.6), "hgpa": (5.6, 11.5), "cspa": (12.3, 13.1), "ivc": (25.5, 22.3)},
}
KINDS = ("kmeans", "fukunaga")


def random_lines(lab, X, count, generator="hyperplanes"):
    return [committee(X, generator, seed, members=LINES) for seed in lab.seeds(count)]


def label_space(lab, committees, truth):
    """Mean Jb, mean Jw, and their ratio."""
    between, within = np.mean([lab.hamming(labels, truth) for labels in committees], axis=0)
    return between, within, between / within if within else np.inf


def at_true_k(lab, X, truth, kind, **options):
    options |= {"members": 100, "k": len(set(truth)), "resample": "none"}
    made = [committee(X, kind, seed, **options) for seed in lab.seeds(5)]
    return label_space(lab, made, truth)


def pruning(lab):
    """Table 1: error (%) on the half-rings with 80 random lines, without and with 30% pruned."""
    X, truth = lab.data("Rings")
    committees = random_lines(lab, X, 10)
    yield ["method", "paper", "ours", "paper, pruned", "ours, pruned", "ours, unpruned rows only"]
    for method, (plain, pruned) in TABLE_1.items():
        everyone, kept = [], []
        for seed, labels in enumerate(committees):
            result = lab.consensus(labels, truth, method, seed, prune=0.3)
            stay = ~result.objects.pruned
            everyone.append(misplaced(result.labels, truth) / len(truth))
            kept.append(misplaced(result.labels[stay], truth[stay]) / stay.sum())
        ours = [
            lab.errors(committees, truth, method) / len(truth),
            np.mean(everyone),
            np.mean(kept),
        ]
        ours = [f"{100 * share:.1f}" for share in ours]
        yield [f"`{method}`", plain, ours[0], pruned, *ours[1:]]


def separation(lab):
    """Table 2: Jb/Jw in feature space, and in the label space of 100 members at the true k."""
    yield [
        "data",
        *(f"{space}: {who}" for space in ("features", *KINDS) for who in ("paper", "ours")),
    ]
    for name, published in TABLE_2.items():
        X, truth = lab.data(name)
        ours = [euclidean_separation(X, truth).ratio]
        ours += [at_true_k(lab, X, truth, kind)[2] for kind in KINDS]
        yield [name, *(f"{x:.2f}" for pair in zip(published, ours, strict=True) for x in pair)]


def committee_kinds(lab):
    """Tables 3 to 6: misplaced objects with 50 members, each with k from 2 to 10."""
    yield ["data", "method", *(f"{kind}: {who}" for kind in KINDS for who in ("paper", "ours"))]
    for name, methods in TABLES_3_TO_6.items():
        X, truth = lab.data(name)
        made = {
            kind: [committee(X, kind, seed, k=(2, 10), resample="none") for seed in lab.seeds(5)]
            for kind in KINDS
        }
        for method, published in methods.items():
            ours = [f"{lab.errors(made[kind], truth, method):.1f}" for kind in KINDS]
            yield [name, f"`{method}`", published[0], ours[0], published[1], ours[1]]


def text_figures(lab):
    """Sections 5.1, 5.3 and 6: the figures in the text."""
    yield ["figure", "paper", "ours"]
    X, truth = lab.data("4-Gaussians")
    yield [
        "4-Gaussians, Jb/Jw in feature space",
        6.7,
        f"{euclidean_separation(X, truth).ratio:.1f}",
    ]
    for kind, options, published in (
        ("kmeans", {}, "94 / 5 = 18.8"),
        ("fukunaga", {}, "89 / 0 = inf"),
        ("fukunaga", {"neighbours": 45}, "89 / 0 = inf"),
    ):
        ours = "{:.1f} / {:.1f} = {:.1f}".format(*at_true_k(lab, X, truth, kind, **options))
        given = "".join(f", {value} {name}" for name, value in options.items())
        yield [f"4-Gaussians, Jb/Jw with 100 `{kind}` members{given}", published, ours]

    X, truth = lab.data("Rings")
    for kind, published in (("hyperplanes", 2.4), ("valley-hyperplanes", 2.8)):
        ratio = label_space(lab, random_lines(lab, X, 10, kind), truth)[2]
        yield [f"Rings, Jb/Jw with 80 `{kind}`", published, f"{ratio:.1f}"]
    yield ["Rings, misplaced by k-means", 127.5, f"{lab.kmeans_errors(X, truth, 100):.1f}"]
    in_labels = lab.errors(random_lines(lab, X, 100), truth, "qmi")
    yield ["Rings, misplaced by k-means on 80 random lines (`qmi`)", 124.7, f"{in_labels:.1f}"]
    yield ["Wine, misplaced by k-means", 9.2, f"{lab.kmeans_errors(*lab.data('Wine'), 500):.1f}"]


EXPERIMENTS = [pruning, separation, committee_kinds, text_figures]
