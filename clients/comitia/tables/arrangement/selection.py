"""The rows and columns of a table that the options choose."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from comitia.protocol.errors import InvalidInput
from comitia.protocol.tables import TableOptions
from comitia.tables.arrangement.ids import check_no_totals, checked_ids
from comitia.tables.grid import Grid, encoded, is_plain, not_a_label, quoted, strings
from comitia.tables.names import find
from comitia.tables.shape import check_not_empty
from comitia.tables.source import Purpose
from comitia.tables.text import canonical


@dataclass(frozen=True)
class Selection:
    """A table with one row an object, split into its data and its ids."""

    grid: Grid
    """The rows and columns to use."""
    id_grid: Grid | None
    """The same rows of the id column."""
    faults: dict[int, InvalidInput]
    """The columns of `grid` that cannot be data. The reader lists these with its own faults."""
    used: list[int]
    id_position: int | None
    """The positions of the data and of the ids in the table that they were selected from."""

    @property
    def index(self) -> Any:
        """The pandas index of these rows, if they came from pandas."""
        return self.grid.kept_index

    @property
    def id_column(self) -> str | None:
        return None if self.id_grid is None else self.id_grid.names[0]

    def ids(self, keep: list[str]) -> pa.Array | None:
        return None if self.id_grid is None else checked_ids(self.id_grid, keep)


def select(grid: Grid, options: TableOptions, purpose: Purpose) -> Selection:
    """Apply `id_column`, `columns` and `exclude`, and drop the rows that are blank."""
    unused = set(find(grid.names, options.exclude, "exclude"))
    named = find(grid.names, options.columns, "columns")
    id_position = None
    if options.id_column is not None:
        id_position = find(grid.names, [options.id_column], "id_column")[0]
        _check_plain(grid, id_position)
        unused.add(id_position)
    if grid.indexed and 0 not in named:
        unused.add(0)
    used = [at for at in dict.fromkeys(named or range(len(grid.names))) if at not in unused]

    grid = _without_blank_rows(grid, id_position, purpose)
    check_not_empty(len(grid), len(used))
    if id_position is None and purpose.is_features:
        check_no_totals(grid, options.keep)
    data = grid.with_columns(used)
    faults = {at: _not_plain(data, at) for at in range(len(used)) if not is_plain(data, at)}
    id_grid = None if id_position is None else grid.with_columns([id_position])
    return Selection(data, id_grid, faults, used, id_position)


def _without_blank_rows(grid: Grid, id_position: int | None, purpose: Purpose) -> Grid:
    """Without ids, an object is known only by its position, so a blank row may be an object.

    Blank rows of labels then all stay. Blank rows of features go only if they end the table.
    """
    if id_position is None and not purpose.is_features:
        return grid
    blank = grid.blank_rows(id_position or 0)
    if id_position is None:
        blank = np.logical_and.accumulate(blank[::-1])[::-1]
    return grid.with_rows(~blank) if blank.any() else grid


def _not_plain(grid: Grid, position: int) -> InvalidInput:
    name = grid.names[position]
    usual = not_a_label(grid.row_number(0), name, "neither a number nor text")
    return grid.unreadable.get(name, usual)


def _check_plain(grid: Grid, position: int) -> None:
    if not is_plain(grid, position):
        raise _not_plain(grid, position)


def filtered(grid: Grid, conditions: list[str]) -> Grid:
    """The rows that match `where`, without the columns that `where` names.

    Conditions on one column are alternatives. Conditions on different columns must all hold.
    """
    wanted: dict[int, set[str]] = defaultdict(set)
    for condition in conditions:
        name, _, value = condition.partition("=")
        wanted[find(grid.names, [name], "where")[0]].add(canonical(value.strip()))
    for position, values in wanted.items():
        _check_plain(grid, position)
        if pa.types.is_boolean(grid.columns[position].type):
            values = {value.casefold() for value in values}  # Python writes False, and R FALSE.
        column = encoded(grid.columns[position])
        hits = np.array([canonical(entry) in values for entry in strings(column.dictionary)])
        grid = grid.with_rows(hits[column.indices.to_numpy()])
        if not len(grid):
            name = grid.names[position]
            cause = f"No row matches in column {quoted(name)}. Check the value's spelling and case."
            raise InvalidInput("no_rows", cause, column=name, option="where")
    others = [position for position in range(len(grid.names)) if position not in wanted]
    check_not_empty(len(grid), len(others))
    return grid.with_columns(others)
