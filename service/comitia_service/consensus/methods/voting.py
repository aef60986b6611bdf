"""Relabelling and plurality voting."""

import numpy as np
from numpy.random import Generator
from pydantic import Field

from comitia.labelspace.arrays import Labels
from comitia.labelspace.committee import Committee
from comitia_service.consensus.graph.matching import relabelling
from comitia_service.consensus.graph.partitions import reference_partition
from comitia_service.consensus.methods.options import Options


class Voting(Options):
    reference: int | None = Field(
        None, ge=0, description="The member to start from, from 0. Absent: the one nearest to k."
    )
    max_rounds: int = Field(30, ge=1, le=10_000, description="1 votes against the reference only.")

    def conflict(self, members: int) -> str | None:
        beyond = (self.reference or 0) >= members
        return f"Option reference counts from 0, so it must be below {members}." if beyond else None


def voting(committee: Committee, k: int, rng: Generator, options: Voting) -> Labels:
    """Match each member's labels to a reference by the Hungarian method, then take the plurality.

    The vote is the next round's reference. Unmatched clusters vote where they overlap most.
    """
    labels = reference_partition(committee, k, options.reference)
    for _ in range(options.max_rounds):
        counts = committee.counts(labels, k)
        by_member = np.split(counts, committee.bounds[1:-1])
        matches = np.concatenate([relabelling(overlap) for overlap in by_member])
        # The overlap, scaled far down, settles tied votes.
        ballots = 1e-4 * counts / np.maximum(committee.cluster_sizes, 1e-30)[:, None]
        ballots[np.arange(len(matches)), matches] += 1
        previous, labels = labels, committee.best(committee.cluster_weights[:, None] * ballots)
        if np.array_equal(labels, previous):
            break
    return labels
