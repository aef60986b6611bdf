"""Which rows and columns of a table to use."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure
from comitia.protocol.tables import TableOptions
from comitia.tables.faults import refuse
from comitia.tables.formats.memory import not_a_label
from comitia.tables.grid import Grid, cells, encoded, is_plain, not_data, quoted
from comitia.tables.ids import check_no_totals, checked_ids, could_be_data, find_ids, id_like
from comitia.tables.names import find
from comitia.tables.shape import check_not_empty
from comitia.tables.text import canonical


@dataclass(frozen=True)
class Selection:
    grid: Grid
    """The rows and columns to use."""
    id_grid: Grid | None
    """The same rows of the id column."""
    faults: dict[int, InvalidInput]
    """Columns of `grid` that cannot be data, for the reader to refuse along with the rest."""
    used: list[int]
    id_position: int | None
    """Where those columns and the ids stood, once the columns of `where` were taken out."""

    @property
    def index(self) -> Any:
        """What pandas calls these rows, if they came from it."""
        index, rows = self.grid.index, self.grid.rows
        return index if index is None or rows is None else index.take(rows)

    @property
    def id_column(self) -> str | None:
        return None if self.id_grid is None else self.id_grid.names[0]

    def ids(self, keep: list[str]) -> pa.Array | None:
        return None if self.id_grid is None else checked_ids(self.id_grid, keep)


def select(grid: Grid, options: TableOptions, *, features: bool = False) -> Selection:
    check_not_empty(len(grid), len(grid.names))
    grid = filtered(grid, options.where)
    unused = set(find(grid.names, options.exclude, "exclude"))
    named = find(grid.names, options.columns, "columns")
    id_position = _id_position(grid, options, unused.union(named), features)
    if id_position is not None:
        unused.add(id_position)
    if grid.indexed and 0 not in named:
        unused.add(0)
    used = [p for p in dict.fromkeys(named or range(len(grid.names))) if p not in unused]

    grid = _without_blank_rows(grid, id_position, features)
    check_not_empty(len(grid), len(used))
    faults = {used.index(p): _not_plain(grid, p) for p in used if not is_plain(grid, p)}
    if not (named or options.no_ids):
        among = [p for at, p in enumerate(used) if at not in faults]
        for p in id_like(grid, [p for p in among if grid.names[p] not in options.keep]):
            faults[used.index(p)] = not_data("second_id_column", grid.names[p], "ids")
    if features:
        refuse(list(faults.values()))
    if id_position is None:
        if features:
            check_no_totals(grid, options.keep)
        return Selection(grid.with_columns(used), None, faults, used, None)
    if options.id_column is None and could_be_data(grid, id_position):
        cause = f"Column {quoted(grid.names[id_position])} was taken for ids."
        grid = grid.noting("numeric_ids", cause, Cure("If it is data", "no_ids", True))
    id_grid = grid.with_columns([id_position])
    return Selection(grid.with_columns(used), id_grid, faults, used, id_position)


def _id_position(grid: Grid, options: TableOptions, taken: set[int], features: bool) -> int | None:
    if options.id_column is not None:
        position = find(grid.names, [options.id_column], "id_column")[0]
        _check_plain(grid, position)
        return position
    if options.no_ids:
        return None
    free = [p for p in range(len(grid.names)) if p not in taken and is_plain(grid, p)]
    return find_ids(grid, free, features=features)


def _without_blank_rows(grid: Grid, id_position: int | None, features: bool) -> Grid:
    """Without ids, a row's place is all that names it, and blank labels are still an object."""
    if id_position is None and not features:
        return grid
    blank = grid.blank_rows(id_position or 0)
    if id_position is None:
        blank = np.logical_and.accumulate(blank[::-1])[::-1]
    return grid.with_rows(~blank) if blank.any() else grid


def _not_plain(grid: Grid, position: int) -> InvalidInput:
    return not_a_label(grid.row_number(0), grid.names[position], "neither a number nor text")


def _check_plain(grid: Grid, position: int) -> None:
    if not is_plain(grid, position):
        raise _not_plain(grid, position)


def filtered(grid: Grid, conditions: list[str]) -> Grid:
    """Conditions on one column are alternatives; those on different columns must all hold."""
    wanted: dict[int, set[str]] = defaultdict(set)
    for condition in conditions:
        name, _, value = condition.partition("=")
        wanted[find(grid.names, [name], "where")[0]].add(canonical(value.strip()))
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
