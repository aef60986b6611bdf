"""Lowering the confidence of objects that lack much of their data.

Members can agree about such an object, although the data that would decide its cluster is absent.
"""

from typing import NamedTuple

import numpy as np

from comitia.findings.table_votes import TableVotes
from comitia.labelspace.arrays import Floats, Positions
from comitia.labelspace.shares import trust_below, trust_in_imputed
from comitia.protocol.answers import Assignment


class Observed(NamedTuple):
    """How much of each object one table has."""

    rows: Positions
    """The objects that the table has."""
    shares: Floats | None
    """Each one's share of the table's columns that had a usable value, or None for all of them."""


def trust(
    objects: Assignment, tables: list[Observed | None], votes: TableVotes | None, k: int
) -> Floats:
    """For each object, how much of its confidence above chance is kept, from 0 to 1.

    An object is doubted if no table has half of its values. It is also doubted if it lacks some
    tables, or half of their values, and the other tables have proved a poor guide to its cluster.
    A table that was not given at all is None.
    """
    observed = np.zeros((len(objects.labels), len(tables)), np.float32)
    for at, table in enumerate(tables):
        if table is not None:
            observed[table.rows, at] = 1 if table.shares is None else table.shares
    kept: Floats = trust_in_imputed(observed.max(axis=1))
    if votes is None or objects.confidence is None:
        return kept
    ceilings = votes.ceilings(observed >= 0.5, objects.labels)
    return np.minimum(kept, trust_below(ceilings, objects.confidence, k))
