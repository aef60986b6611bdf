"""Several tables of features on the same objects, such as the assays of one cohort."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pyarrow as pa

from comitia.labelspace.arrays import Positions
from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure, Notice
from comitia.protocol.tables import TableOptions
from comitia.tables.arrangement.overlap import (
    check_some_shared,
    check_written_alike,
    count_holders,
    naming,
    unmatched_notices,
)
from comitia.tables.feature_table import FeatureTable
from comitia.tables.grid import encoded, listed, quoted
from comitia.tables.label_table import positions
from comitia.tables.layout.several import named_feature_tables
from comitia.tables.names import without_term
from comitia.tables.pandas_index import check_same_index, joined_index
from comitia.tables.source import Source

ONLY = ""
"""The name of a table that is the only one."""
_OF_SOME_TABLES = ("columns", "exclude", "categories", "batch", "id_column")
"""The options that may name a column which only some of the tables have."""
FEWEST_SHARED = 20
_NAME_IDS = Cure("To name the column to join by", "id_column")


@dataclass(frozen=True, eq=False)
class FeatureTables:
    """One or more tables, which stay apart, and the objects that any of them has."""

    tables: dict[str, FeatureTable]
    rows: dict[str, Positions]
    """For each table, the positions of its rows among the objects."""
    ids: pa.Array | None
    index: Any = None
    """The pandas index of the objects, if every table came from pandas."""
    notices: list[Notice] = field(default_factory=list)
    """Warnings about the join. Each table has its own beside these."""

    @classmethod
    def join(cls, tables: dict[str, FeatureTable]) -> Self:
        """Join the tables by id, or by position if none of them has ids."""
        without_ids = [name for name, table in tables.items() if table.ids is None]
        first, indexes = next(iter(tables.values())), [table.index for table in tables.values()]
        if len(tables) == 1 or len(without_ids) == len(tables):
            _check_same_rows(tables)
            rows = dict.fromkeys(tables, np.arange(len(first)))
            cause = "The tables have no ids, and were joined row by row."
            are_named = all(table.names != positions(len(table.names)) for table in tables.values())
            notices = [Notice.of("joined_by_row", cause)] if are_named and len(tables) > 1 else []
            return cls(tables, rows, first.ids, first.index, notices)
        if without_ids:
            cause = f"No column of ids was found in {listed(without_ids)}, as in the other tables."
            raise InvalidInput("no_ids", cause, _NAME_IDS)
        coded = encoded(pa.chunked_array([table.ids for table in tables.values()]))
        ends = np.cumsum([len(table) for table in tables.values()])
        places = np.split(coded.indices.to_numpy().astype(np.intp), ends[:-1])
        rows, ids = dict(zip(tables, places, strict=True)), coded.dictionary
        if notices := unmatched_notices(rows, count_holders(rows)):
            check_written_alike(rows, ids)
        return cls(tables, rows, ids, joined_index(indexes, places), notices)

    def check_linked(self) -> None:
        """Refuse a table that shares too few objects with the rest to match its clusters."""
        if self.ids is None or len(self.tables) == 1:
            return
        check_some_shared(self.rows, self.ids)
        holders = count_holders(self.rows)
        for name, rows in self.rows.items():
            if (shared := int(np.sum(holders[rows] > 1))) < min(FEWEST_SHARED, len(rows) / 2):
                cause = (
                    f"Only {shared} of the {len(rows):,} objects in {quoted(name)} are in another "
                    f"table, and matching their clusters takes {FEWEST_SHARED}."
                )
                raise InvalidInput("too_little_overlap", cause, _NAME_IDS)

    @property
    def id_column(self) -> str | None:
        return next(iter(self.tables.values())).id_column

    def __len__(self) -> int:
        return len(next(iter(self.tables.values())) if self.ids is None else self.ids)


def qualified(table: str, name: str) -> str:
    """The name of a feature or a member, as in `rna:TP53` if its table is one of several."""
    return f"{table}:{name}" if table else name


def _check_same_rows(tables: dict[str, FeatureTable]) -> None:
    if len({len(table) for table in tables.values()}) > 1:
        cause = "The tables have no ids to be joined by, and differ in length."
        raise InvalidInput("no_ids", cause, _NAME_IDS)
    check_same_index(*(table.index for table in tables.values()))


def read_feature_tables(
    source: Any, options: TableOptions, read: Callable[[Source, TableOptions], FeatureTable]
) -> FeatureTables:
    """One table or several, each of which `read` reads.

    An option that names a column applies to the tables that have the column. One of them must.
    """
    if isinstance(source, FeatureTables):
        return source
    sources: Mapping[str, Source] | None = named_feature_tables(source)
    if sources is None or len(sources) == 1:
        only = source if sources is None else next(iter(sources.values()))
        return FeatureTables.join({ONLY: read(only, options)})
    tables, lacked = {}, []
    for name, each in sources.items():
        with naming(quoted(name)):
            tables[name], own = read_where_applicable(each, options, read)
        lacked.append(own)
    for column in set.intersection(*lacked):
        cause = f"None of the tables has such a column as {quoted(column)}."
        raise InvalidInput("unknown_column", cause, column=column)
    joined = FeatureTables.join(tables)
    joined.check_linked()
    return joined


def read_where_applicable(
    source: Source, options: TableOptions, read: Callable[[Source, TableOptions], FeatureTable]
) -> tuple[FeatureTable, set[str]]:
    """The table, and the columns that the options name but that this table lacks.

    A file's columns are known only once its layout has been settled, which the options affect. So
    the table is read again without each name that it turns out to lack.
    """
    lacked: set[str] = set()
    while True:
        try:
            return read(source, options), lacked
        except InvalidInput as error:
            option, column = error.option, error.column or ""
            if error.code != "unknown_column" or option not in _OF_SOME_TABLES:
                raise
            given = getattr(options, option)
            rest = without_term(given, column) if isinstance(given, list) else None
            if rest == given:
                raise
            options = options.model_copy(update={option: rest})
            lacked.add(column)
