"""Which rows and columns of a table to use."""

import difflib
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure
from comitia.protocol.tables import TableOptions
from comitia.tables.formats.memory import not_a_label
from comitia.tables.grid import Grid, cells, encoded, listed, not_data, quoted
from comitia.tables.ids import checked_ids, could_be_data, find_ids, id_like
from comitia.tables.shape import check_not_empty
from comitia.tables.text import canonical


@dataclass(frozen=True)
class Selection:
    grid: Grid
    """The rows and columns to use."""
    id_grid: Grid | None
    """The same rows of the id column."""

    @property
    def id_column(self) -> str | None:
        return None if self.id_grid is None else self.id_grid.names[0]

    def ids(self, keep: list[str]) -> pa.Array | None:
        return None if self.id_grid is None else checked_ids(self.id_grid, keep)


def select(grid: Grid, options: TableOptions, *, features: bool = False) -> Selection:
    check_not_empty(len(grid), len(grid.names))
    grid = _filtered(grid, options.where)
    unused = {p for name in options.exclude for p in _find(grid, name, "exclude")}
    named = [p for name in options.columns for p in _find(grid, name, "columns")]
    id_position = _id_position(grid, options, unused.union(named), features)
    if id_position is not None:
        unused.add(id_position)
    if grid.indexed and 0 not in named:
        unused.add(0)
    used = [p for p in dict.fromkeys(named or range(len(grid.names))) if p not in unused]

    grid = _without_blank_rows(grid, id_position, features)
    check_not_empty(len(grid), len(used))
    for position in used:
        _check_plain(grid, position)
    if not (named or options.no_ids):
        for position in id_like(grid, [p for p in used if grid.names[p] not in options.keep]):
            raise not_data("second_id_column", grid.names[position], "ids")
    if id_position is None:
        return Selection(grid.with_columns(used), None)
    if options.id_column is None and could_be_data(grid, id_position):
        cause = f"Column {quoted(grid.names[id_position])} was taken for ids."
        grid = grid.noting("numeric_ids", cause, Cure("If it is data", "no_ids", True))
    return Selection(grid.with_columns(used), grid.with_columns([id_position]))


def _id_position(grid: Grid, options: TableOptions, taken: set[int], features: bool) -> int | None:
    if options.id_column is not None:
        position = _find(grid, options.id_column, "id_column")[0]
        _check_plain(grid, position)
        return position
    if options.no_ids:
        return None
    free = [p for p in range(len(grid.names)) if p not in taken and _is_plain(grid, p)]
    return find_ids(grid, free, features=features)


def _without_blank_rows(grid: Grid, id_position: int | None, features: bool) -> Grid:
    """Without ids, a row's place is all that names it, and blank labels are still an object."""
    if id_position is None and not features:
        return grid
    blank = grid.blank_rows(id_position or 0)
    if id_position is None:
        blank = np.logical_and.accumulate(blank[::-1])[::-1]
    return grid.with_rows(~blank) if blank.any() else grid


def _find(grid: Grid, name: str, option: str) -> list[int]:
    """By exact name, or else whatever the case, or else as several names joined by commas."""
    for spelling in (str.strip, lambda text: text.strip().casefold()):
        found = [p for p, known in enumerate(grid.names) if spelling(known) == spelling(name)]
        if found:
            return found
    if "," in name:
        return [p for part in name.split(",") for p in _find(grid, part, option)]
    likely = difflib.get_close_matches(name[:100], [known[:100] for known in grid.names], 1)
    hint = f"Did you mean {quoted(likely[0])}?" if likely else f"It has {listed(grid.names)}."
    cause = f"The table has no such column as {quoted(name)}. {hint}"
    raise InvalidInput("unknown_column", cause, column=name, option=option)


def _check_plain(grid: Grid, position: int) -> None:
    if not _is_plain(grid, position):
        raise not_a_label(grid.row_number(0), grid.names[position], "neither a number nor text")


def _is_plain(grid: Grid, position: int) -> bool:
    if grid.textual:
        return True
    column = grid.columns[position]
    values = encoded(column).dictionary if pa.types.is_dictionary(column.type) else column
    try:
        # Only bytes can fail by their content.
        (values if "binary" in str(values.type) else values[:1]).cast(pa.string())
    except pa.ArrowException:
        return False
    return True


def _filtered(grid: Grid, conditions: list[str]) -> Grid:
    """Conditions on one column are alternatives; those on different columns must all hold."""
    wanted: dict[int, set[str]] = defaultdict(set)
    for condition in conditions:
        name, _, value = condition.partition("=")
        wanted[_find(grid, name, "where")[0]].add(canonical(value.strip()))
    for position, values in wanted.items():
        _check_plain(grid, position)
        column = encoded(grid.columns[position])
        hits = np.array([canonical(cell) in values for cell in cells(column.dictionary)])
        grid = grid.with_rows(hits[column.indices.to_numpy()])
        if not len(grid):
            name = grid.names[position]
            cause = f"No row matches in column {quoted(name)}. Check the value's spelling and case."
            raise InvalidInput("no_rows", cause, column=name, option="where")
    others = [position for position in range(len(grid.names)) if position not in wanted]
    check_not_empty(len(grid), len(others))
    return grid.with_columns(others)
