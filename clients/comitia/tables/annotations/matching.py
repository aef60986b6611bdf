"""Finding each object's row in a table of annotations."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from comitia.labelspace.arrays import Positions
from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Notice
from comitia.tables.arrangement.ids import checked_ids
from comitia.tables.grid import MOSTLY, Grid, as_text, is_plain, quoted
from comitia.tables.layout.ids import find_ids
from comitia.tables.pandas_index import check_same_index
from comitia.tables.source import FEATURES


class Objects(NamedTuple):
    """The objects that are clustered, as far as is needed to recognise them."""

    total: int
    ids: pa.Array | None
    pandas_index: Any


class Matched(NamedTuple):
    rows: Positions
    """Each object's row in the grid, or -1."""
    id_position: int | None
    notices: list[Notice]


def match_rows(grid: Grid, objects: Objects) -> Matched:
    """Match by id if the objects have ids, and otherwise by position.

    A clinical table often has several columns of ids, such as the patient's and the sample's. The
    one that has the most of the objects' ids is used.
    """
    plain = [at for at in range(len(grid.names)) if is_plain(grid, at)]
    usual = find_ids(grid, plain, FEATURES)
    if objects.ids is None:
        return _by_position(grid, objects, usual)

    wanted = objects.ids

    def shared(at: int) -> int:
        values = pc.unique(as_text(grid.columns[at]))
        # Where the ids are small integers, a column of ages would have many of them.
        is_like_ids = at == usual or len(values) > MOSTLY * len(grid)
        return int(pc.sum(pc.is_in(wanted, values)).as_py()) if is_like_ids else 0

    best = max(plain, key=lambda at: (shared(at), at == usual), default=usual)
    best = best if best is not None and shared(best) else usual
    if best is None:
        cause = f"No column holds the objects' ids, such as {quoted(wanted[0].as_py())}."
        raise InvalidInput("no_ids", cause)
    has_values = np.flatnonzero(~grid.blank_rows(best))
    given = checked_ids(grid.with_rows(~grid.blank_rows(best)).with_columns([best]), [], cures=())
    rows = np.append(has_values, -1)[pc.index_in(wanted, given).fill_null(-1).to_numpy()]
    return Matched(rows, best, _unmatched(rows, wanted, given, grid.names[best]))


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
    notices = [Notice.of("joined_by_row", cause)] if grid.textual or id_position is not None else []
    return Matched(np.arange(rows), id_position, notices)


def _unmatched(rows: Positions, wanted: pa.Array, given: pa.Array, column: str) -> list[Notice]:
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
        "in the annotations, and are left out of the comparisons."
    )
    return [Notice.of("unannotated_objects", cause)]
