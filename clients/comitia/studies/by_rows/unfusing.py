"""Correcting, on the owner's machine, objects that fusion grouped with another cluster."""

from dataclasses import replace

import numpy as np

from comitia.labelspace.arrays import Floats, Labels
from comitia.labelspace.committee import Committee
from comitia.labelspace.extension import vote_table
from comitia.protocol.answers import Assignment
from comitia.studies.contributions.receipts import Unfused


def unfuse(grouped: Assignment, own: Unfused) -> Assignment:
    """Let each changed object's original labels vote for its cluster.

    This suits only objects that no other owner labels, since it would overrule those owners.
    """
    assert grouped.confidence is not None
    committee = Committee.from_labels(own.codes)

    def votes(labels: Labels) -> Floats:
        return committee.look_up(vote_table(committee, labels, int(labels.max()) + 1))

    support = votes(grouped.labels)
    moved = own.changed & (support.argmax(axis=1) != grouped.labels)

    def relabelled(labels: Labels) -> Labels:
        return np.where(moved, votes(labels).argmax(axis=1), labels).astype(np.int32)

    confidence = grouped.confidence.copy()
    confidence[moved] *= support[moved].max(axis=1) / support[moved].sum(axis=1)
    sweep = grouped.sweep and {k: relabelled(labels) for k, labels in grouped.sweep.items()}
    labels = relabelled(grouped.labels)
    return replace(grouped, labels=labels, confidence=confidence.round(2), sweep=sweep)
