"""Finding each object's row in a table of annotations."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from comitia.labelspace.arrays import Positions
from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Notice
from comitia.tables.arrangement.ids import checked_ids
from comitia.tables.grid import MOSTLY, Column, Grid, as_text, is_plain, listed, quoted
from comitia.tables.layout.ids import find_ids
from comitia.tables.pandas_index import check_same_index, index_as_ids
from comitia.tables.source import FEATURES


class Objects(NamedTuple):
    """The objects that are clustered, as far as is needed to recognise them."""

    total: int
    ids: pa.Array | None
    id_column: str | None
    pandas_index: Any


class Matched(NamedTuple):
    rows: Positions
    """Each object's row in the grid, or -1."""
    id_position: int | None
    notices: list[Notice]


def match_rows(grid: Grid, objects: Objects) -> Matched:
    """Match by id if the objects have ids, and otherwise by position."""
    plain = [at for at in range(len(grid.names)) if is_plain(grid, at)]
    usual = find_ids(grid, plain, FEATURES)
    if objects.ids is None:
        return _by_position(grid, objects, usual)
    wanted, at = objects.ids, _id_column(grid, plain, usual, objects)
    given = as_text(grid.columns[at])
    # Rows of other objects are not needed, so they may have blank or repeated ids.
    is_wanted = np.asarray(pc.is_in(given, wanted))
    if is_wanted.any():
        checked_ids(grid.with_rows(is_wanted).with_columns([at]), [], cures=())
    rows = _rows_of(wanted, given)
    return Matched(rows, at, _unmatched(rows, wanted, given, grid.names[at]))


def _rows_of(wanted: pa.Array, given: Column) -> Positions:
    return np.asarray(pc.index_in(wanted, given).fill_null(-1), np.intp)


def _id_column(grid: Grid, plain: list[int], usual: int | None, objects: Objects) -> int:
    """The column that holds the objects' ids. A clinical table often has several kinds of id.

    If two columns could be those ids, as row numbers can be, the name must decide between them.
    """
    assert objects.ids is not None
    candidates = {}
    for at in plain:
        given = as_text(grid.columns[at])
        rows = _rows_of(objects.ids, given)
        is_like_ids = at == usual or len(pc.unique(given)) > MOSTLY * len(grid)
        if is_like_ids and 2 * np.count_nonzero(rows >= 0) >= min(len(rows), len(grid)):
            candidates[at] = rows
    own_name = (objects.id_column or "").casefold()
    named = [at for at in plain if own_name and grid.names[at].casefold() == own_name]
    for at in named:
        if at in candidates or not candidates:
            return at
    if len({rows.tobytes() for rows in candidates.values()}) > 1:
        cause = (
            f"The columns {listed([grid.names[at] for at in candidates])} could each be the "
            "objects' ids. Give the right one the same name as the ids have in the other table."
        )
        raise InvalidInput("ambiguous_ids", cause)
    if (found := next(iter(candidates), usual)) is None:
        cause = f"No column holds the objects' ids, such as {quoted(objects.ids[0].as_py())}."
        raise InvalidInput("no_ids", cause)
    return found


def _by_position(grid: Grid, objects: Objects, id_position: int | None) -> Matched:
    blank = np.logical_and.accumulate(grid.blank_rows(0)[::-1])
    if (rows := len(grid) - int(blank.sum())) != objects.total:
        cause = (
            f"There are {rows:,} rows for {objects.total:,} objects, and the objects have no ids "
            "to be matched by."
        )
        raise InvalidInput("no_ids", cause)
    check_same_index(grid.kept_index, objects.pandas_index)
    cause = "The objects have no ids, so the annotations were matched to them row by row."
    has_own_order = objects.pandas_index is None and index_as_ids(grid.kept_index) is not None
    is_doubtful = grid.textual or id_position is not None or has_own_order
    notices = [Notice.of("joined_by_row", cause)] if is_doubtful else []
    return Matched(np.arange(rows), id_position, notices)


def _unmatched(rows: Positions, wanted: pa.Array, given: Column, column: str) -> list[Notice]:
    """Warn of objects without a row. If most ids on both sides are unmatched, refuse."""
    matched = int(np.count_nonzero(rows >= 0))
    if matched == len(wanted):
        return []
    example = quoted(wanted[int(rows.argmin())].as_py())
    if 2 * matched < min(len(wanted), len(given)):
        other = quoted(given.filter(pc.invert(pc.is_in(given, wanted)))[0].as_py())
        cause = (
            f"{f'Only {matched:,}' if matched else 'None'} of the {len(wanted):,} objects' ids "
            f"match those in column {quoted(column)}. Compare {example} among the objects with "
            f"{other} there, and write the ids alike."
        )
        raise InvalidInput("ids_differ", cause, column=column)
    cause = (
        f"{len(wanted) - matched:,} of the {len(wanted):,} objects, such as {example}, have no row "
        "in the table of the annotations, and are left out of the comparisons."
    )
    return [Notice.of("unannotated_objects", cause)]
