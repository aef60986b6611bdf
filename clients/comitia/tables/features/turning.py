"""Turning a table that has its features in rows, so that each row is an object."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from comitia.protocol.errors import InvalidInput
from comitia.protocol.tables import TableOptions
from comitia.tables.arrangement.steps import rows_as_text
from comitia.tables.faults import MOST_FAULTS, gathering, refuse
from comitia.tables.features.encoding import holds_categories, is_numeric, with_gaps
from comitia.tables.features.numbers import parse_numbers
from comitia.tables.grid import Column, Grid, strings
from comitia.tables.label_table import positions
from comitia.tables.layout.decimal_mark import find_decimal_mark
from comitia.tables.layout.genes_in_rows import names_position, propose_annotations
from comitia.tables.names import made_unique, matching, terms
from comitia.tables.shape import check_not_empty


def turned(grid: Grid, options: TableOptions) -> tuple[Grid, TableOptions]:
    """The grid with one row an object, and the options that are left to apply to it.

    `exclude` and `id_column` name the file's own columns if they can, and otherwise its rows.
    """
    check_not_empty(len(grid), len(grid.names))
    blank = grid.blank_rows(0)
    grid = grid.with_rows(~blank) if blank.any() else grid
    named = matching(grid.names, options.id_column) if options.id_column else []
    at = named[0] if named else names_position(grid)
    names = positions(len(grid)) if at is None else strings(grid.columns[at])
    names = made_unique(["id", *names])[1:]

    check_not_empty(len(grid), len(free := _not_excluded(grid, options, at)))
    proposal = propose_annotations(grid, free, options)
    objects = proposal.noted_on(grid).with_columns(_not_excluded(grid, proposal.options, at))
    check_not_empty(len(objects.names), len(objects))
    # Only `objects` must hold the text now, so that each column is freed once it is converted.
    grid.columns.clear()

    numbers = _rows_as_numbers(objects, options)
    rows = rows_as_text(objects) if numbers is None else numbers
    of_rows = [
        term for term in terms(grid.names, options.exclude) if not matching(grid.names, term)
    ]
    rest = options.model_copy(update={"exclude": of_rows, "transpose": False})
    if named:
        rest = rest.model_copy(update={"id_column": None})
    result = Grid(names, rows, is_turned_matrix=numbers is not None, notices=objects.notices)
    if grid.textual and options.header is False:
        return replace(result, bare=at is None), rest
    ids = pa.array(objects.names, pa.string())
    return replace(result, names=["id", *names], columns=[ids, *rows], indexed=True), rest


def _not_excluded(grid: Grid, options: TableOptions, names_at: int | None) -> list[int]:
    gone = {at for term in terms(grid.names, options.exclude) for at in matching(grid.names, term)}
    gone |= {0} if grid.indexed else set()
    return [at for at in range(len(grid.names)) if at not in gone and at != names_at]


def _rows_as_numbers(grid: Grid, options: TableOptions) -> list[Column] | None:
    """Each row as a column of numbers, or None if some row holds categories.

    Text is converted before it is turned, because 500 long columns convert far faster than 60,000
    short ones. The grid's columns are replaced by their numbers.
    """
    textual = [at for at, column in enumerate(grid.columns) if not is_numeric(column)]
    mark = options.decimal or _decimal_mark(grid, textual, options)
    faults: list[InvalidInput] = []
    for at in textual:
        with gathering(faults):
            grid.columns[at] = parse_numbers(with_gaps(grid.columns[at], options), mark, grid, at)
        if faults and _holds_categories(grid, faults[-1], options):
            return None
        if len(faults) >= MOST_FAULTS:
            break
    refuse(faults, uploaded=False)
    matrix = np.empty((len(grid), len(grid.columns)))
    for at, column in enumerate(grid.columns):
        matrix[:, at] = column
    return [pa.array(row) for row in matrix]


def _decimal_mark(grid: Grid, textual: list[int], options: TableOptions) -> str:
    strings_only = (grid.columns[at] for at in textual if grid.columns[at].type == pa.string())
    if not any(pc.any(pc.match_substring(column, ",")).as_py() for column in strings_only):
        return "."
    return find_decimal_mark(grid, {at: with_gaps(grid.columns[at], options) for at in textual})


def _holds_categories(grid: Grid, fault: InvalidInput, options: TableOptions) -> bool:
    """Whether the row of this fault is mostly words, so that the fault is none."""
    assert fault.row is not None
    row = fault.row - 1 if grid.rows is None else int(np.searchsorted(grid.rows, fault.row - 1))
    entries = pa.array([strings(column[row : row + 1])[0] for column in grid.columns])
    return holds_categories(entries, with_gaps(entries, options))
