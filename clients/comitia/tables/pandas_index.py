"""Rows that have no ids, but do have a pandas index.

An unnamed index of integers may identify the objects, or may be what filtering and sorting left of
a row count. The table cannot show which. So two such tables are put side by side only if their
indexes are equal, when both readings give the same answer.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from comitia.labelspace.arrays import Integers
from comitia.protocol.errors import InvalidInput


def index_as_ids(index: Any) -> pa.Array | None:
    """The index as a column of ids, or None if it has repeats or merely counts the rows from 0."""
    if not getattr(index, "is_unique", False):
        return None
    if index.dtype.kind not in "iu":
        return pa.array([str(name) for name in index], pa.string())
    numbers = index.to_numpy()
    return None if np.array_equal(numbers, np.arange(len(numbers))) else pa.array(numbers)


def joined_index(indexes: list[Any], places: list[Integers]) -> Any:
    """The index of tables that were joined by id, if each had one.

    `places` gives, for each table, the positions of its rows in the joined table.
    """
    if not all(hasattr(index, "append") for index in indexes):
        return None
    _, rows = np.unique(np.concatenate(places), return_index=True)
    return indexes[0].append(indexes[1:]).take(rows)


def check_same_index(*indexes: Any) -> None:
    """Refuse to match rows by position if their pandas indexes would match them otherwise."""
    known = [index for index in indexes if hasattr(index, "is_unique")]
    if not all(other.equals(known[0]) for other in known[1:]):
        raise indexes_differ()


def indexes_differ() -> InvalidInput:
    return InvalidInput(
        "no_ids",
        "The tables have no ids, and their pandas indexes differ. To match rows by index, name "
        "the index in each table, as in `frame.rename_axis('id')`. To match rows by position, use "
        "`frame.reset_index(drop=True)`.",
    )
