"""What the reader makes of each column, for a person to check. A refusal does not end it."""

from contextlib import suppress
from typing import Literal

import numpy as np
from pydantic import BaseModel

from comitia.protocol.errors import InvalidInput, Problem
from comitia.protocol.limits import Limits
from comitia.protocol.messages import Notice
from comitia.protocol.tables import TableOptions
from comitia.tables.grid import Grid, cells, encoded, is_plain
from comitia.tables.join import joined_by_id
from comitia.tables.long import pivoted
from comitia.tables.parts import named_parts
from comitia.tables.read import code_selection
from comitia.tables.selection import filtered, select
from comitia.tables.sources import Source, load_grid

SHOWN_VALUES = 12
SHOWN_CHARACTERS = 40


class Column(BaseModel):
    name: str
    role: Literal["member", "ids", "unused"] = "unused"
    values: list[str] = []
    """The commonest, as written."""
    shares: list[float] = []
    """The share of the rows that each of those has."""
    distinct: int = 0
    clusters: int | None = None
    labelled: int | None = None
    """This and `clusters` are known of a member, once the table is accepted."""


class Survey(BaseModel):
    headers: list[str] = []
    """The first table's columns before any join or pivot, among which `id_column` chooses."""
    columns: list[Column] = []
    objects: int | None = None
    matched: int | None = None
    warnings: list[Notice] = []
    problem: Problem | None = None


def survey(source: Source, options: TableOptions, limits: Limits) -> Survey:
    """It takes the steps of `read_labels`, and keeps what each showed before any refusal."""
    found = Survey()
    try:
        if (parts := named_parts(source, options)) is None:
            grid = load_grid(source, options, limits)
            found.headers = grid.names
            grid, options = pivoted(grid, options, limits)
        else:
            with suppress(InvalidInput):  # The join settles a doubt, or names the file at fault.
                found.headers = load_grid(next(iter(parts.values())), options, limits).names
            grid, options = joined_by_id(parts, options, limits)
        grid, options = filtered(grid, options.where), options.model_copy(update={"where": []})
        found.columns = [_described(grid, position) for position in range(len(grid.names))]
        found.matched, found.warnings = grid.matched, grid.notices

        chosen = select(grid, options)
        found.objects = len(chosen.grid)
        members = [found.columns[position] for position in chosen.used]
        for member in members:
            member.role = "member"
        if chosen.id_position is not None:
            found.columns[chosen.id_position].role = "ids"

        table = code_selection(chosen, options, limits, uploaded=False, earlier=None)
        found.warnings = table.notices
        for member, codes in zip(members, table.codes.T, strict=True):
            member.clusters, member.labelled = int(codes.max()) + 1, int((codes >= 0).sum())
    except InvalidInput as error:
        found.problem = Problem.of(error)
    return found


def _described(grid: Grid, position: int) -> Column:
    name = grid.names[position]
    if not (len(grid) and is_plain(grid, position)):
        return Column(name=name)
    column = encoded(grid.columns[position])
    counts = np.bincount(column.indices.to_numpy())
    distinct = int(np.count_nonzero(counts))
    commonest = np.argsort(-counts, kind="stable")[: min(distinct, SHOWN_VALUES)]
    return Column(
        name=name,
        values=[value[:SHOWN_CHARACTERS] for value in cells(column.dictionary.take(commonest))],
        shares=(counts[commonest] / len(grid)).tolist(),
        distinct=distinct,
    )
