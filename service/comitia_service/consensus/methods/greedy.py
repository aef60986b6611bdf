"""Greedy ascent of ANMI, in Montalvão and Canuto's Lagrangian form."""

import numpy as np
from numpy.random import Generator
from pydantic import Field

from comitia.labelspace.arrays import Floats, Integers, Labels
from comitia.labelspace.committee import Committee
from comitia.labelspace.compiled import kernel
from comitia_service.consensus.graph.partitions import reference_partition
from comitia_service.consensus.methods.options import Options
from comitia_service.consensus.scores.information import compare, plogp


class Greedy(Options):
    parsimony: float = Field(
        1, alias="lambda", ge=0, le=100, description="The weight of g: 1 is ANMI, and 0 ignores it."
    )
    max_rounds: int = Field(20, ge=1, le=10_000, description="Passes over all cells.")


def greedy(committee: Committee, k: int, rng: Generator, options: Greedy) -> Labels:
    """Move one cell at a time while that raises f + lambda g; at lambda = 1 this is log ANMI.

    f = log sum_j w_j I(c, y_j) / sqrt(H(y_j)), and g = -log sqrt(H(c)) up to a constant.
    """
    labels = reference_partition(committee, k)
    clusters, sizes = committee.clusters(), np.ascontiguousarray(committee.sizes)
    for _ in range(options.max_rounds):
        now = compare(committee, labels, k)
        worth = committee.weights / np.sqrt(np.where(now.other > 0, now.other, np.inf))
        counts = np.ascontiguousarray(committee.counts(labels, k))
        order, fit = rng.permutation(len(labels)), float(worth @ now.mutual)
        previous = labels.copy()
        _move_cells(
            clusters, sizes, order, worth, fit, options.parsimony, counts, plogp(counts), labels
        )
        if np.count_nonzero(labels != previous) <= len(labels) // 1_000:
            break
    return labels


@kernel("i64:2 f64:1 i64:1 f64:1 f64 f64 f64:2! f64:2! i32:1!")
def _move_cells(
    clusters: Integers,
    sizes: Floats,
    order: Integers,
    worth: Floats,
    fit: float,
    parsimony: float,
    counts: Floats,
    terms: Floats,
    labels: Labels,
) -> None:
    """`fit` is exp(f), and `terms` is count log count. A move changes two terms of each entropy."""

    def term(count: float) -> float:
        return float(count * np.log2(count)) if count > 1e-9 else 0.0

    k, objects = counts.shape[1], sizes.sum()
    totals, gain = np.zeros(k), np.empty(k)
    for i in range(len(labels)):
        totals[labels[i]] += sizes[i]
    entropy = np.log2(objects)
    for total in totals:
        entropy -= term(total) / objects
    for i in order:
        home, size, alone = np.int64(labels[i]), sizes[i], term(sizes[i])
        if totals[home] - size < 1e-6:
            continue
        gain[:], loss, voting = 0, 0.0, 0.0
        for j, c in enumerate(clusters[i]):
            if c >= 0:
                voting += worth[j]
                loss += worth[j] * (terms[c, home] - term(counts[c, home] - size))
                for to in range(k):
                    more = term(counts[c, to] + size) - terms[c, to] if counts[c, to] else alone
                    gain[to] += worth[j] * more
        leaving = term(totals[home]) - term(totals[home] - size)
        best, best_fit, best_entropy, highest = home, fit, entropy, 1e-12
        for to in range(k):
            change = (leaving - term(totals[to] + size) + term(totals[to])) / objects
            new_fit = fit + voting * change + (gain[to] - loss) / objects
            if to != home and new_fit > 0:
                rise = np.log(new_fit / max(fit, 1e-300))
                rise -= parsimony * np.log1p(change / entropy) / 2
                if rise > highest:
                    best, best_fit, best_entropy, highest = (
                        np.int64(to),
                        new_fit,
                        entropy + change,
                        rise,
                    )
        if best != home:
            labels[i], fit, entropy = best, best_fit, best_entropy
            for cluster, moved in ((home, -size), (best, size)):
                totals[cluster] += moved
                for c in clusters[i]:
                    if c >= 0:
                        counts[c, cluster] += moved
                        terms[c, cluster] = term(counts[c, cluster])
