"""Annotations from a table of their own, or from columns of the table that is clustered."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from comitia.labelspace.arrays import Positions
from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Notice
from comitia.protocol.tables import TableOptions
from comitia.tables.annotations.matching import Objects, match_rows
from comitia.tables.annotations.variables import (
    FollowUp,
    Variable,
    checked_follow_up,
    read_events,
    read_times,
    read_variable,
)
from comitia.tables.arrangement.overlap import naming
from comitia.tables.arrangement.selection import filtered
from comitia.tables.arrangement.steps import as_grid, load
from comitia.tables.feature_table import FeatureTable
from comitia.tables.features.encoding import JUDGED_ROWS
from comitia.tables.features.sources import open_features
from comitia.tables.formats.memory import to_column
from comitia.tables.grid import Grid, listed, mostly_distinct, quoted, strings
from comitia.tables.label_table import LabelTable
from comitia.tables.matrix_with_names import MatrixWithNames
from comitia.tables.names import find, matching, terms
from comitia.tables.shape import check_not_empty
from comitia.tables.source import FEATURES, Purpose, Source
from comitia.tables.text import names_ids

SHOWN_REASONS = 3


@dataclass(frozen=True)
class Annotations:
    """Variables with one value for each object, in the objects' order."""

    variables: list[Variable] = field(default_factory=list)
    follow_up: FollowUp | None = None
    notices: list[Notice] = field(default_factory=list)


class _Column(NamedTuple):
    grid: Grid
    position: int
    rows: Positions
    """Each object's row in the grid, or -1."""


@dataclass(frozen=True)
class AnnotationSource:
    """The tables that hold the annotations, before they have been matched to any objects.

    They are opened first, so that their columns can be kept out of the clustering, and so that a
    mistyped name is refused before any work is done.
    """

    grids: list[Grid]
    named: list[str]
    """The columns that the caller asked to compare with the clusters."""
    survival: list[str]
    """The columns of times and then the column of events, or none."""
    input_options: TableOptions
    """How to read the table that is clustered, without the columns that are annotations."""
    categories: list[str]
    """The names or patterns of the columns whose numbers are codes of categories."""
    is_separate: bool
    """Whether the annotations are a table of their own, and not columns of the input."""

    @classmethod
    def open(
        cls,
        annotations: Source | None,
        annotate: Sequence[str] | str | None,
        survival: Sequence[str] | str | None,
        inputs: list[Source],
        options: TableOptions,
        purpose: Purpose,
    ) -> Self:
        """Without `annotations`, the columns are looked for in `inputs`, which are clustered."""
        opened = []
        if annotations is not None:
            with _in_annotations():
                grid = _separate_table(annotations, options)
                check_not_empty(len(grid), len(grid.names))
            opened = [(grid, False)]
        elif annotate or survival:
            opened = [_input_table(each, options, purpose) for each in inputs]
        grids = [grid for grid, _ in opened]
        names = [name for grid in grids for name in grid.names]
        asked = [annotate] if isinstance(annotate, str) else list(map(str, annotate or []))
        named = list(dict.fromkeys(names[at] for at in find(names, asked, "annotate")))
        timed = _survival_columns(names, survival)

        # `categories` may name annotations as well as features.
        categories = [term for term in terms(names, options.categories) if matching(names, term)]
        # The column of batches is no feature anyway, and must stay for its own purpose.
        data = {name for grid, is_data in opened if is_data for name in grid.names}
        aside = [name for name in named + timed if name in data - {options.batch}]
        options = options.model_copy(update={"exclude": options.exclude + aside})
        return cls(grids, named, timed, options, categories, annotations is not None)

    def read(self, objects: Objects) -> Annotations:
        """The variables of these objects.

        If a table of annotations has no columns named, all are read, and one that cannot be
        compared with the clusters is left out with a warning. A column that was named is refused.
        """
        columns: dict[str, _Column] = {}
        notices: list[Notice] = []
        with _in_annotations():
            for grid in self.grids:
                if not self.is_separate and not {*self.named, *self.survival} & {*grid.names}:
                    continue
                rows, id_position, own = match_rows(grid, objects)
                notices += own if self.is_separate or objects.ids is not None else []
                for at, name in enumerate(grid.names):
                    if at != id_position or name in self.named + self.survival:
                        columns.setdefault(name, _Column(grid, at, rows))
            follow_up = self._follow_up(columns)
            variables = [self._variable(columns[name]) for name in self.named]
        if follow_up and (lacking := int(np.isnan(sum(each.values for each in follow_up)).sum())):
            cause = f"{lacking:,} objects lack a time or an event, and are left out of survival."
            notices.append(Notice.of("incomplete_survival", cause))
        if self.named or not self.is_separate:
            return Annotations(variables, follow_up, notices)

        skipped = {}
        for name in [name for name in columns if name not in self.survival]:
            grid, at, _ = columns[name]
            if names_ids(name) and mostly_distinct(strings(grid.columns[at][:JUDGED_ROWS])):
                continue
            try:
                variables.append(self._variable(columns[name]))
            except InvalidInput as error:
                skipped[name] = error.message.cause
        if skipped:
            cause = f"These annotations were not compared with the clusters: {listed([*skipped])}."
            reasons = list(skipped.values())[:SHOWN_REASONS]
            notices.append(Notice.of("skipped_annotations", " ".join([cause, *reasons])))
        return Annotations(variables, follow_up, notices)

    def _variable(self, column: _Column) -> Variable:
        grid, at, rows = column
        name = grid.names[at]
        as_categories = any(matching([name], term) for term in self.categories)
        variable = read_variable(grid, at, self.input_options, as_categories=as_categories)
        variable = variable.take(rows)
        if len(np.unique(variable.values[~np.isnan(variable.values)])) < 2:
            cause = f"Column {quoted(name)} has fewer than two different values among the objects."
            raise InvalidInput("bad_annotation", cause, column=name)
        return variable

    def _follow_up(self, columns: dict[str, _Column]) -> FollowUp | None:
        if not self.survival:
            return None
        *timed, (grid, at, rows) = (columns[name] for name in self.survival)
        times = [
            read_times(each.grid, each.position, self.input_options).take(each.rows)
            for each in timed
        ]
        return checked_follow_up(times, read_events(grid, at, self.input_options).take(rows))


def _separate_table(source: Source, options: TableOptions) -> Grid:
    """Only the options that describe how text is written carry over from the clustered table."""
    if isinstance(source, Mapping) and all(np.ndim(each) == 1 for each in source.values()):
        return _dict_of_columns(source)
    own = TableOptions(encoding=options.encoding, header=True)
    return as_grid(load(source, own, FEATURES), own, FEATURES)


def _dict_of_columns(source: Mapping[Any, Any]) -> Grid:
    columns, names = list(source.values()), list(map(str, source))
    if len({len(each) for each in columns}) != 1 or any(hasattr(each, "iloc") for each in columns):
        cause = "A dict takes lists or arrays of one length. Put series in a data frame."
        raise InvalidInput("bad_shape", cause)
    return Grid(names, list(map(to_column, (np.array(each, object) for each in columns), names)))


def _input_table(source: Source, options: TableOptions, purpose: Purpose) -> tuple[Grid, bool]:
    """The columns of a table that is clustered, in the rows that `where` leaves.

    The second value says whether they are the table's data. AnnData's `obs` is not.
    """
    if isinstance(source, FeatureTable | LabelTable) or hasattr(source, "tocsr"):
        cause = "This table has no columns to take annotations from. Give them as `annotations`."
        raise InvalidInput("bad_options", cause, option="annotate")
    if purpose.is_features:
        table, options = open_features(source, options)
    else:
        table = load(source, options, purpose)
    if isinstance(table, MatrixWithNames):
        return filtered(table.objects, options.where), False
    return filtered(as_grid(table, options, purpose), options.where), True


def _survival_columns(names: list[str], survival: Sequence[str] | str | None) -> list[str]:
    if survival is None:
        return []
    given = survival.split(",") if isinstance(survival, str) else list(map(str, survival))
    if len(given) != 2:
        cause = "`survival` takes two columns: the time, and then the event."
        raise InvalidInput("bad_options", cause, option="survival")
    time, event = given
    times = [time] if time in names else time.split("+")
    return [names[find(names, [name], "survival")[0]] for name in [*times, event]]


@contextmanager
def _in_annotations() -> Iterator[None]:
    """Most cures name options of the clustered table, which would not help with this one."""
    try:
        with naming("the annotations"):
            yield
    except InvalidInput as error:
        cures = error.message.cures
        error.message.cures = [cure for cure in cures if cure.option in ("missing", "encoding")]
        raise
