"""Turning a table that has its features in rows, so that each row is an object."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from comitia.protocol.errors import InvalidInput
from comitia.protocol.tables import TableOptions
from comitia.tables.arrangement.ids import check_no_totals
from comitia.tables.arrangement.steps import rows_as_text
from comitia.tables.faults import MOST_FAULTS, gathering, refuse
from comitia.tables.features.encoding import holds_categories, with_gaps
from comitia.tables.features.numbers import parse_numbers
from comitia.tables.grid import Column, Grid, is_numeric, listed, strings
from comitia.tables.label_table import positions
from comitia.tables.layout.decimal_mark import find_decimal_mark
from comitia.tables.layout.genes_in_rows import (
    names_position,
    propose_annotations,
    without_summary_rows,
)
from comitia.tables.names import find, made_unique, matching, terms
from comitia.tables.shape import check_not_empty


def turned(grid: Grid, options: TableOptions) -> tuple[Grid, TableOptions]:
    """The grid with one row an object, and the options that are left to apply to it.

    `columns`, `exclude` and `id_column` name the file's own columns if they can, and otherwise its
    rows. The text of `grid` is freed as it is converted, so the grid cannot be used afterwards.
    """
    check_not_empty(len(grid), len(grid.names))
    excluded, rows_to_exclude = _split(grid, options.exclude)
    chosen, rows_to_use = _split(grid, options.columns)
    named, row_of_ids = _split(grid, [options.id_column] if options.id_column else [])
    names_at = named[0] if named else names_position(grid, excluded)
    whole, grid = grid, _feature_rows(grid, names_at, options)
    names = positions(len(grid)) if names_at is None else strings(grid.columns[names_at])
    names = made_unique(["id", *names])[1:]
    # A name that is neither a row's nor a column's is refused here, with suggestions from both.
    find([*grid.names, *names], [*rows_to_exclude, *rows_to_use], "exclude")

    gone = {*excluded, names_at, 0 if grid.indexed else None}
    used = [at for at in chosen or range(len(grid.names)) if at not in gone]
    check_not_empty(len(used), len(grid))
    if not chosen:
        proposal = propose_annotations(grid, used, options)
        gone |= set(_split(grid, proposal.options.exclude)[0])
        grid, used = proposal.noted_on(grid), [at for at in used if at not in gone]
    objects = grid.with_columns(used)
    _check_objects(objects)
    whole.columns.clear()
    grid.columns.clear()

    numbers = _rows_as_numbers(objects, options)
    rows = rows_as_text(objects) if numbers is None else numbers
    result = Grid(names, rows, is_turned_matrix=numbers is not None, notices=objects.notices)
    left = {"exclude": rows_to_exclude, "columns": rows_to_use, "transpose": False}
    rest = options.model_copy(update=left | {"id_column": next(iter(row_of_ids), None)})
    if grid.textual and options.header is False:
        return replace(result, bare=names_at is None), rest
    ids = pa.array(objects.names, pa.string())
    return replace(result, names=["id", *names], columns=[ids, *rows], indexed=True), rest


def _split(grid: Grid, given: list[str]) -> tuple[list[int], list[str]]:
    """The positions of the columns that an option names, and its terms that name none."""
    found = {term: matching(grid.names, term) for term in terms(grid.names, given)}
    columns = dict.fromkeys(at for each in found.values() for at in each)
    return list(columns), [term for term, each in found.items() if not each]


def _feature_rows(grid: Grid, names_at: int | None, options: TableOptions) -> Grid:
    blank = grid.blank_rows(names_at or 0)
    grid = grid.with_rows(~blank) if blank.any() else grid
    check_not_empty(len(grid), len(grid.names))
    if names_at is None:
        return grid
    check_no_totals(grid.with_columns([names_at]), options.keep)
    return without_summary_rows(grid, names_at)


def _check_objects(objects: Grid) -> None:
    check_not_empty(len(objects.names), len(objects))
    if repeated := [name for name, count in Counter(objects.names).items() if count > 1]:
        cause = f"The header repeats {listed(repeated)}. Give each sample its own name."
        raise InvalidInput("repeated_id", cause, column=repeated[0])


def _rows_as_numbers(grid: Grid, options: TableOptions) -> list[Column] | None:
    """Each row as a column of numbers, or None if some row holds categories.

    Text is converted before it is turned, because 500 long columns convert far faster than 60,000
    short ones. The grid's columns are used up.
    """
    textual = [at for at, column in enumerate(grid.columns) if not is_numeric(column)]
    mark = options.decimal or _decimal_mark(grid, textual, options)
    faults: list[InvalidInput] = []
    for at in textual:
        with gathering(faults):
            grid.columns[at] = _as_numbers(grid, at, mark, options)
        if faults and _holds_categories(grid, faults[-1], options):
            return None
        if len(faults) >= MOST_FAULTS:
            break
    refuse(faults, uploaded=False)
    # Arrow keeps freed memory for itself, where NumPy cannot use it.
    pa.default_memory_pool().release_unused()
    matrix = np.empty((len(grid), len(grid.columns)))
    for at in reversed(range(len(grid.columns))):
        matrix[:, at] = grid.columns.pop()
    pa.default_memory_pool().release_unused()
    return [pa.array(row) for row in matrix]


def _as_numbers(grid: Grid, at: int, mark: str, options: TableOptions) -> Column:
    column = grid.columns[at]
    if mark == "." and column.type == pa.string():
        # Most matrices have neither gaps nor padding, and looking for those doubles the time.
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.float64())
    return parse_numbers(with_gaps(column, options), mark, grid, at)


def _decimal_mark(grid: Grid, textual: list[int], options: TableOptions) -> str:
    strings_only = (grid.columns[at] for at in textual if grid.columns[at].type == pa.string())
    if not any(pc.any(pc.match_substring(column, ",")).as_py() for column in strings_only):
        return "."
    return find_decimal_mark(grid, {at: with_gaps(grid.columns[at], options) for at in textual})


def _holds_categories(grid: Grid, fault: InvalidInput, options: TableOptions) -> bool:
    """Whether an entry that is no number stands in a row of categories, and so is no mistake."""
    assert fault.row is not None
    row = fault.row - 1 if grid.rows is None else int(np.searchsorted(grid.rows, fault.row - 1))
    entries = pa.array([strings(column[row : row + 1])[0] for column in grid.columns])
    return holds_categories(entries, with_gaps(entries, options))
