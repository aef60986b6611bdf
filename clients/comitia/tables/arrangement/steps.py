"""The one path that every table takes, whether it is read alone, joined or shown on the front page.

At each step, `layout` proposes the options that the caller left open, and a reader obeys them.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from comitia.protocol.errors import InvalidInput
from comitia.protocol.tables import TableOptions
from comitia.tables.arrangement.pivot import pivoted, with_candidates_encoded
from comitia.tables.arrangement.selection import Selection, filtered, select
from comitia.tables.faults import refuse
from comitia.tables.formats.delimited import read_delimited
from comitia.tables.formats.memory import matrix_to_grid
from comitia.tables.formats.opening import open_source, refusing_damaged_gzip
from comitia.tables.formats.text import Text
from comitia.tables.grid import Column, Grid, as_text
from comitia.tables.label_table import positions
from comitia.tables.layout.ids import further_id_columns, propose_ids
from comitia.tables.layout.long import may_be_long, propose_long
from comitia.tables.layout.not_features import propose_features
from comitia.tables.layout.text import propose_text_layout
from comitia.tables.shape import check_not_empty, check_size
from comitia.tables.source import Purpose, Source


@dataclass
class Trace:
    """What the steps saw. It is filled in as they go, so it outlasts a refusal."""

    headers: list[str] | None = None
    """The first table's column names, before any join or pivot."""
    grid: Grid | None = None
    """The table with one row an object, before columns were selected."""
    selection: Selection | None = None


def load(source: Source, options: TableOptions, purpose: Purpose) -> Grid | NDArray[Any]:
    """The source as a grid or as a matrix, turned if `transpose` says so."""
    table = open_source(source, options, purpose)
    if isinstance(table, Text):
        return read_text(table, options, purpose)[0]
    if isinstance(table, Grid):
        return _turned(table) if options.transpose else table
    return as_matrix(table, options)


def read_text(text: Text, options: TableOptions, purpose: Purpose) -> tuple[Grid, TableOptions]:
    """The text as a grid, and the options as its layout settled them. Only labels are turned."""
    with refusing_damaged_gzip():
        proposal = propose_text_layout(text, options, purpose)
        return proposal.noted_on(read_delimited(text, proposal.options, purpose)), proposal.options


def as_matrix(table: NDArray[Any], options: TableOptions) -> NDArray[Any]:
    if table.ndim == 1:
        return table[:, None]
    if table.ndim != 2:
        raise InvalidInput("bad_shape", "Give a table of two dimensions, one row an object.")
    return table.T if options.transpose else table


def as_grid(table: Grid | NDArray[Any], options: TableOptions, purpose: Purpose) -> Grid:
    if isinstance(table, Grid):
        return table
    check_size(len(table), table.shape[1], options, purpose.limits)
    return matrix_to_grid(table)


def arrange(
    grid: Grid, options: TableOptions, purpose: Purpose, trace: Trace | None = None
) -> tuple[Selection, TableOptions]:
    """Filter the rows, pivot a long table, find the ids and select the columns.

    Returns the selection, and the options as they apply to the table with one row an object.
    """
    trace = trace or Trace()
    trace.headers = trace.headers or grid.names
    check_not_empty(len(grid), len(grid.names))
    grid = filtered(grid, options.where)

    if may_be_long(grid, options, purpose):
        grid, candidates = with_candidates_encoded(grid, options)
        proposal = propose_long(grid, candidates, options)
        grid, options = proposal.noted_on(grid), proposal.options
    if options.long:
        grid, options = pivoted(grid, options, purpose.limits)
    trace.grid = grid

    proposal = propose_ids(grid, options, purpose)
    if purpose.is_features:
        grid, proposal = proposal.noted_on(grid), propose_features(grid, proposal.options)
    selection = select(proposal.noted_on(grid), proposal.options, purpose)
    faults = selection.faults
    if not purpose.is_features:
        faults |= further_id_columns(selection.grid, options)
    trace.selection = selection = replace(selection, faults=faults)
    return selection, options


def _turned(grid: Grid) -> Grid:
    """The grid transposed: its column names become the ids, and its ids the column names."""
    options, purpose = TableOptions(), Purpose("labels")
    check_not_empty(len(grid), len(grid.names))
    selection = select(grid, propose_ids(grid, options, purpose).options, purpose)
    refuse(list((selection.faults | further_id_columns(selection.grid, options)).values()))
    grid, ids = selection.grid, selection.ids([])
    names = positions(len(grid)) if ids is None else ids.to_pylist()
    return Grid(["id", *names], [pa.array(grid.names), *rows_as_text(grid)], indexed=True)


def rows_as_text(grid: Grid) -> list[Column]:
    """Each row of the grid as a column of text."""
    rows, width = len(grid), len(grid.names)
    entries = pa.chunked_array([as_text(column) for column in grid.columns]).combine_chunks()
    return [entries.take(np.arange(width) * rows + row) for row in range(rows)]
