"""How often each cell stays in its cluster when the committee is drawn again.

Half of the members, drawn without replacement, vary as much as a bootstrap sample of all of them
and cost half as much. Each draw also yields its other half, so that every member is heard equally
often and an evenly divided object comes out at one half.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.optimize import linear_sum_assignment

from comitia.labelspace import blocks
from comitia.labelspace.committee import Committee, Floats, Labels, scale_rows
from comitia_service.consensus.answer.extension import vote_table
from comitia_service.consensus.graph.similarity import fine_steps
from comitia_service.consensus.methods.call import MethodCall
from comitia_service.consensus.prepare.population import thin
from comitia_service.consensus.prepare.sample import Sample
from comitia_service.consensus.prepare.weights import voters

DRAWS = 20
NEIGHBOURS = 0.25


def memberships(call: MethodCall, sample: Sample, labels: Labels, k: int, rng: Generator) -> Floats:
    """Cells x k: the share of the redrawn committees that put each cell in each cluster."""
    refitted = max(3 * k, min(max(len(labels) // 3, 8 * k, 300), call.method.reach.redrawn))
    call = replace(call, options=call.options.for_redraws())

    def redraw(draw: tuple[Floats, Generator]) -> Labels:
        """Each cell's cluster under these weights, or -1 where none of the half labels it."""
        weights, rng = draw
        observed = sample.observed.weighted(weights).select(weights > 0)
        rows, subset = thin(sample.completed.weighted(weights).select(weights > 0), refitted, rng)
        fitted = call.fit(subset, rng)(k).labels
        found = np.empty(len(labels), np.int32)

        def place(block: slice, votes: Floats) -> None:
            found[block] = np.where(votes.max(axis=1) > 0, votes.argmax(axis=1), -1)

        observed.scan(vote_table(subset, fitted, k), place)
        # A completed label is not evidence: only a cell with no gaps keeps what the fit gave it.
        whole = observed.codes[rows].all(axis=1)
        found[rows[whole]] = fitted[whole]
        return _matched(found, labels, observed.sizes, k)

    votes = np.zeros((len(labels), k), np.float32)
    weights = (_per_place(sample, half) for half in halves(sample.given.weights, sample, rng))
    for found in blocks.run(redraw, list(zip(weights, rng.spawn(DRAWS), strict=True))):
        placed = np.flatnonzero(found >= 0)
        votes[placed, found[placed]] += 1
        votes[found < 0] += 1 / k
    return _smoothed(sample.observed, votes / DRAWS)


def _smoothed(sample: Committee, shares: Floats) -> Floats:
    """`0.75 shares + 0.25 neighbours' shares`, n x k, since 20 draws are noisy for one cell."""
    table = sample.soft_counts(shares * sample.sizes[:, None], or_sparse=True)
    nearby = sample.look_up(scale_rows(table, fine_steps(sample)))
    # Squared, since even a sure cell has some neighbours elsewhere when members are noisy.
    nearby = (nearby / np.maximum(nearby.max(axis=1, keepdims=True), 1e-30)) ** 2
    nearby /= np.maximum(nearby.sum(axis=1, keepdims=True), 1e-30)
    return np.asarray(shares + NEIGHBOURS * (nearby - shares)).clip(0, 1)


def halves(weights: Floats, sample: Sample, rng: Generator) -> Iterator[Floats]:
    """`DRAWS` sets of weights, each zero for half of the members."""
    members = voters(weights)
    members = members[np.lexsort((weights[members], sample.observed.places[members]))]
    for _ in range(DRAWS // 2):
        order = rng.permutation(members)
        for half in (order[::2], order[1::2]):
            drawn = np.zeros(len(weights))
            # The jitter breaks tied votes, and does so fairly.
            drawn[half] = weights[half] * rng.uniform(1.98, 2.02, len(half))
            yield drawn


def _per_place(sample: Sample, weights: Floats) -> Floats:
    places = sample.observed.places
    summed = np.bincount(places[places >= 0], weights[places >= 0], sample.observed.n_members)
    return np.asarray(summed, np.float64)


def _matched(found: Labels, labels: Labels, sizes: Floats, k: int) -> Labels:
    """`found`, renamed by the Hungarian method to agree with `labels` on the most objects."""
    overlap = np.bincount((found + 1) * k + labels, sizes, (k + 1) * k).reshape(k + 1, k)[1:]
    return np.asarray(np.append(linear_sum_assignment(overlap, maximize=True)[1], -1)[found])
