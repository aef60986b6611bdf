"""Confidence: the chance that an object stays in its cluster if the committee is drawn again.

The method is refitted on halves of the members, and each refit's clusters are matched to the
consensus by the Hungarian method. An object's membership of cluster c is then

    (B * refits(c) + PRIOR_MEMBERS * neighbours(c)) / (B + PRIOR_MEMBERS)

- `refits(c)` is the share of the refits that put the object in c.
- `neighbours(c)` is the share of c among the objects that a random member puts with this object.
- B is the number of members that label the object.

This is the usual shrinkage of an estimate towards a prior guess. Resampling a few members cannot
show what a member not yet seen would do, so the guess counts for much when B is 3, and for next to
nothing when B is 100. An object's confidence is its membership of its own cluster.
Both the consensus and the refits have the same k.
"""

import numpy as np
from numpy.random import SeedSequence

from comitia.labelspace.arrays import Floats, Labels
from comitia.labelspace.cells import find_cells
from comitia.labelspace.committee import Committee, scale_rows
from comitia.labelspace.extension import inverse_sizes
from comitia.labelspace.shares import shrink_to_chance
from comitia_service.consensus.graph.matching import hungarian
from comitia_service.consensus.prepare.population import thin
from comitia_service.consensus.prepare.sample import Sample
from comitia_service.consensus.prepare.weights import voters

PRIOR_MEMBERS = 2
"""How many members the prior guess is worth."""
PAC_ROWS = 3_000
"""PAC compares all pairs of distinct rows of refits, or else of a weighted sample of this many."""


def memberships(sample: Sample, labels: Labels, k: int, redrawn: Labels) -> Floats:
    """Cells x k memberships. `redrawn` has each cell's cluster in each refit, or -1 for none."""
    refits, sizes = np.zeros((len(labels), k), np.float32), sample.observed.sizes
    for found in redrawn.T:
        placed = np.flatnonzero(found >= 0)
        refits[placed, _matched(found, labels, sizes, k)[placed]] += 1
    # A cell that none of a half's members labels could have gone to any cluster.
    refits += np.count_nonzero(redrawn < 0, axis=1)[:, None] / np.float32(k)
    refits /= redrawn.shape[1]

    given = sample.given
    members = np.count_nonzero(given.codes[:, voters(given.weights)], axis=1).astype(np.float32)
    prior = (PRIOR_MEMBERS / np.maximum(members + PRIOR_MEMBERS, 1))[:, None]
    shares = refits + prior * (_neighbours(sample.observed, labels, k) - refits)
    return _discounted(sample, labels, shares.clip(0, 1))


def _neighbours(committee: Committee, labels: Labels, k: int) -> Floats:
    """Cells x k: each cluster's mean share of the base clusters that hold the cell."""
    counts = committee.counts(labels, k, or_sparse=True)
    sums = committee.look_up(scale_rows(counts, inverse_sizes(committee)))
    return np.asarray(sums / np.maximum(sums.sum(axis=1, keepdims=True), 1e-30))


def ambiguous_pairs(redrawn: Labels, sizes: Floats, seed: SeedSequence) -> float:
    """PAC: the share of pairs of objects that over 10% and under 90% of the redraws put together.

    Şenbabaoğlu, Michailidis and Li 2014. Only redraws that label both objects count.
    """
    draws = Committee.from_labels(redrawn)
    cells = find_cells(draws)
    draws = draws.take(cells.rows, np.bincount(cells.of_row, sizes).astype(float))
    draws = thin(draws, PAC_ROWS, np.random.default_rng(seed))[1]
    together, labelled = draws.agreement(draws.cluster_weights), (draws.codes > 0).astype("f4")
    compared = labelled @ labelled.T
    ambiguous = (10 * together > compared) & (10 * together < 9 * compared)
    objects = draws.sizes.sum()
    return float(draws.sizes @ ambiguous @ draws.sizes / max(objects * (objects - 1), 1))


def _discounted(sample: Sample, labels: Labels, shares: Floats) -> Floats:
    """Lower the shares where a cluster holds several components of the committee's graph.

    No member puts objects of two components together, so merging them is arbitrary, although every
    refit may do it in the same way. A component's shares are therefore moved towards 1 / k, so
    far that a confidence of 1 becomes the component's share of the cluster's objects.
    """
    k, sizes = shares.shape[1], sample.observed.sizes
    if k == 1 or not sample.groups.any():
        return shares
    parts = np.unique(sample.groups.astype(np.int64) * k + labels, return_inverse=True)[1]
    share = np.bincount(parts, sizes)[parts] / np.bincount(labels, sizes)[labels]
    kept = ((share * k - 1) / (k - 1)).clip(0, 1).astype(np.float32)[:, None]
    return shrink_to_chance(shares, kept, k)


def _matched(found: Labels, labels: Labels, sizes: Floats, k: int) -> Labels:
    """`found`, renamed by the Hungarian method to agree with `labels` on the most objects."""
    overlap = np.bincount((found + 1) * k + labels, sizes, (k + 1) * k).reshape(k + 1, k)[1:]
    return np.asarray(np.append(hungarian(overlap), -1)[found])
