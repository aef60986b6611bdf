"""One mapping a row, as jsonlite writes a data frame: NA is left out, and `_row` has the ids."""

import json
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comitia.protocol.errors import InvalidInput
from comitia.protocol.limits import Limits
from comitia.protocol.tables import TableOptions
from comitia.tables.formats.memory import rows_to_matrix, to_column
from comitia.tables.grid import Grid
from comitia.tables.shape import check_size

_ROW_NAMES = "_row"


def read_json(data: bytes, options: TableOptions, limits: Limits) -> NDArray[Any] | Grid:
    try:
        rows = json.loads(data)
    except (ValueError, RecursionError):
        raise InvalidInput("invalid_json", "The table is not valid JSON.") from None
    return read_rows(rows, options, limits)


def read_rows(rows: Sequence[Any], options: TableOptions, limits: Limits) -> NDArray[Any] | Grid:
    """Rows that are all lists, or all records."""
    if not (rows and all(isinstance(row, Mapping) for row in rows)):
        return rows_to_matrix(rows)
    keys = _keys(rows)
    check_size(
        *((len(keys) - 1, len(rows)) if options.transpose else (len(rows), len(keys))),
        options,
        limits,
    )
    # Each entry costs a pointer, even where the record leaves it out.
    limits.check("max_body_bytes", 8 * len(rows) * len(keys), "bytes once unpacked")
    keys.sort(key=lambda key: key != _ROW_NAMES)
    columns = [
        to_column(np.fromiter((row.get(key) for row in rows), object, len(rows)), str(key))
        for key in keys
    ]
    return Grid(list(map(str, keys)), columns, indexed=_ROW_NAMES in keys)


def show_their_order(records: Sequence[Any]) -> bool:
    """Whether the records leave no doubt about the order of their keys. Other rows leave none."""
    if not all(isinstance(record, Mapping) for record in records):
        return True
    neighbours = {pair for record in records for pair in pairwise(record)}
    return neighbours.issuperset(pairwise(_keys(records)))


def _keys(records: Sequence[Mapping[Any, Any]]) -> list[Any]:
    """The keys in the order of the original frame's columns, on which the members' weights depend.

    A record leaves out its missing values, so no single record need show the whole order.
    """
    orders = dict.fromkeys(map(tuple, records))
    keys = list(dict.fromkeys(chain.from_iterable(orders)))
    sorter: TopologicalSorter[Any] = TopologicalSorter(dict.fromkeys(keys, ()))
    for before, after in dict.fromkeys(chain.from_iterable(map(pairwise, orders))):
        sorter.add(after, before)
    try:
        return list(sorter.static_order())
    except CycleError:  # The records have no order in common.
        return keys
