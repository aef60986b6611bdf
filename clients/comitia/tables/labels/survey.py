"""What the reader makes of each column, for the front page to show. A refusal does not end it."""

from typing import Literal

import numpy as np
from pydantic import BaseModel

from comitia.protocol.errors import InvalidInput, Problem
from comitia.protocol.limits import Limits
from comitia.protocol.messages import Notice
from comitia.protocol.tables import TableOptions
from comitia.tables.arrangement.steps import Trace
from comitia.tables.grid import Grid, encoded, is_plain, strings
from comitia.tables.labels.read import read_committee
from comitia.tables.source import Purpose, Source

SHOWN_VALUES = 12
SHOWN_CHARACTERS = 40


class SurveyedColumn(BaseModel):
    name: str
    role: Literal["member", "ids", "unused"] = "unused"
    values: list[str] = []
    """The commonest values, as they were written."""
    shares: list[float] = []
    """The share of the rows that have each of `values`."""
    distinct: int = 0
    clusters: int | None = None
    labelled: int | None = None
    """How many objects a member labels. This is known only once the table is accepted."""


class Survey(BaseModel):
    headers: list[str] = []
    """The first table's columns before any join or pivot, among which `id_column` chooses."""
    columns: list[SurveyedColumn] = []
    objects: int | None = None
    matched: int | None = None
    warnings: list[Notice] = []
    problem: Problem | None = None


def survey(source: Source, options: TableOptions, limits: Limits) -> Survey:
    """Read the table as `read_labels` does, and describe as much as was seen before any refusal."""
    found, trace, table = Survey(), Trace(), None
    try:
        table = read_committee(source, options, Purpose("labels", limits), trace=trace)
    except InvalidInput as error:
        found.problem = Problem.of(error)
    found.headers = trace.headers or []
    if (grid := trace.grid) is not None:
        found.columns = [_described(grid, position) for position in range(len(grid.names))]
        found.matched, found.warnings = grid.matched, grid.notices
    if (selection := trace.selection) is None:
        return found

    found.objects = len(selection.grid)
    members = [found.columns[position] for position in selection.used]
    for member in members:
        member.role = "member"
    if selection.id_position is not None:
        found.columns[selection.id_position].role = "ids"
    if table is not None:
        found.warnings = table.notices
        for member, codes in zip(members, table.codes.T, strict=True):
            member.clusters, member.labelled = int(codes.max()) + 1, int((codes >= 0).sum())
    return found


def _described(grid: Grid, position: int) -> SurveyedColumn:
    name = grid.names[position]
    if not (len(grid) and is_plain(grid, position)):
        return SurveyedColumn(name=name)
    column = encoded(grid.columns[position])
    counts = np.bincount(column.indices.to_numpy())
    distinct = int(np.count_nonzero(counts))
    commonest = np.argsort(-counts, kind="stable")[: min(distinct, SHOWN_VALUES)]
    return SurveyedColumn(
        name=name,
        values=[value[:SHOWN_CHARACTERS] for value in strings(column.dictionary.take(commonest))],
        shares=(counts[commonest] / len(grid)).tolist(),
        distinct=distinct,
    )
