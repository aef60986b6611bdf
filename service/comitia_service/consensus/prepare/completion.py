"""Missing labels are abstentions: before a method runs, similar objects stand in for them.

Read as "apart", they would make objects cluster by who labelled them. Completed labels shape the
fit and nothing else: scores and confidence count only the labels that were given.
"""

from dataclasses import replace

import numpy as np

from comitia.labelspace import blocks
from comitia.labelspace.arrays import Floats, Integers
from comitia.labelspace.coding import Codes
from comitia.labelspace.committee import Committee
from comitia.labelspace.compiled import kernel

DONORS = 5
SHORTLIST = 40
"""The most similar cells, among which a row nearly always finds its donors."""
SHARPNESS = 4
"""A donor's vote is its similarity to this power."""


def complete(sample: Committee) -> Committee:
    """Fill each gap by a vote among the most similar cells that have that label. O(n^2 B).

    Further rounds reach along chains of owners. A gap with no similar donor stays.
    """
    gaps = np.count_nonzero(sample.codes == 0)
    while gaps:
        sample = _fill_once(sample)
        before, gaps = gaps, np.count_nonzero(sample.codes == 0)
        if gaps > 0.99 * before:
            break
    return sample


def _fill_once(sample: Committee) -> Committee:
    labelled = (sample.codes > 0).astype(np.float32)
    weights = (sample.weights / sample.weights.sum()).astype(np.float32)
    codes, incomplete = sample.codes.astype(np.uint16), np.flatnonzero(labelled.min(axis=1) == 0)
    filled = sample.codes.copy()

    def fill(block: slice) -> None:
        rows = incomplete[block]
        shared = sample.take(rows).agreement(weights[sample.member_of], sample)
        compared = (labelled[rows] * weights) @ labelled.T
        coverage = (labelled[rows] @ weights)[:, None]
        # The added term favours donors that were compared on more members.
        similarity = shared / (compared + 0.2 * coverage + 1e-30)
        # A donor must have a label that the row lacks, and a similarity above 0.6 coverage^2.
        similarity *= ((1 - labelled[rows]) @ labelled.T > 0) & (similarity > 0.6 * coverage**2)
        own = codes[rows]
        rank = max(0, len(sample) - SHORTLIST)
        _vote(own, similarity, np.partition(similarity, rank)[:, rank].copy(), codes)
        filled[rows] = own

    blocks.run(fill, blocks.row_blocks(len(incomplete), 4 * len(sample)))
    return replace(sample, codes=filled)


@kernel("u16:2! f32:2 f32:1 u16:2")
def _vote(rows: Codes, similarity: Floats, cutoffs: Floats, donors: Codes) -> None:
    offers, votes = np.empty(DONORS, np.uint16), np.empty(DONORS, np.float32)
    near, similar = np.empty(len(donors), np.uint32), np.empty(len(donors), np.uint32)

    def ask(i: int, member: int, candidates: Integers) -> None:
        for slot in range(DONORS):
            offers[slot], votes[slot] = 0, 0
        for donor in candidates:
            vote, slot = similarity[i, donor], DONORS - 1
            if vote > votes[slot] and donors[donor, member]:
                while slot and votes[slot - 1] < vote:
                    offers[slot], votes[slot] = offers[slot - 1], votes[slot - 1]
                    slot -= 1
                offers[slot], votes[slot] = donors[donor, member], vote

    for i in range(len(rows)):
        n_near = n_similar = 0
        for donor in range(len(donors)):
            near[n_near] = similar[n_similar] = donor
            n_near += similarity[i, donor] > cutoffs[i]
            n_similar += similarity[i, donor] > 0
        for member in range(rows.shape[1]):
            if rows[i, member]:
                continue
            ask(i, member, near[:n_near])
            if votes[DONORS - 1] == 0:
                ask(i, member, similar[:n_similar])
            most = 0.0
            for offer in offers:
                total = 0.0
                for slot in range(DONORS):
                    total += votes[slot] ** SHARPNESS if offers[slot] == offer else 0
                if total > most:
                    rows[i, member], most = offer, total
