"""A table of features as a matrix of numbers: categories become indicators, and gaps are filled."""

from dataclasses import replace
from typing import Any

import numpy as np

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Notice
from comitia.protocol.tables import TableOptions
from comitia.tables.feature_columns import FeatureColumn, Values, encode_grid, fill_gaps
from comitia.tables.feature_table import FeatureTable
from comitia.tables.formats.memory import matrix_to_grid
from comitia.tables.grid import Grid, listed
from comitia.tables.ids import find_ids
from comitia.tables.labels import positions
from comitia.tables.selection import Selection, select
from comitia.tables.shape import check_not_empty
from comitia.tables.sources import Source, load

_DEFAULTS = TableOptions()


@np.errstate(invalid="ignore", over="ignore")  # Whatever is not finite is refused by name.
def read_features(
    source: Source,
    options: TableOptions = _DEFAULTS,
    like: list[FeatureColumn] | None = None,
    id_column: str | None = None,
) -> FeatureTable:
    """One row an object. Float arrays without gaps, and sparse matrices, are not copied.

    `like` and `id_column` come from an earlier table. They settle what a few new rows cannot:
    which columns count, in which order, what their categories are, and what fills their gaps.
    """
    if hasattr(source, "tocsr"):
        source = _sparse(source, options)
    table: Any = source if isinstance(source, FeatureTable) else load(source, options, None)
    if isinstance(table, FeatureTable):
        return table if like is None else _matched(table, like)
    if not isinstance(table, Grid):
        check_not_empty(*table.shape)
        plain = not (options.selects or any(column.categories for column in like or []))
        if plain and table.dtype.kind in "biuf":
            floats = table if table.dtype in (np.float32, np.float64) else table.astype(np.float64)
            columns = [FeatureColumn(name) for name in positions(table.shape[1])]
            _check_count(len(columns), like)
            return _table(*fill_gaps(floats, like or columns, options, known=like is not None))
        table = matrix_to_grid(table)

    chosen = (
        select(table, options, features=True)
        if like is None
        else _pick(table, options, like, id_column)
    )
    values, columns, unseen = encode_grid(chosen.grid, options, like)
    found = _table(*fill_gaps(values, columns, options, chosen.grid, known=like is not None))
    notices, ids = chosen.grid.notices + found.notices, chosen.ids(options.keep)
    return replace(
        found,
        ids=ids,
        notices=notices,
        id_column=chosen.id_column,
        unseen=unseen,
        index=chosen.index,
    )


def _table(
    values: Values, columns: list[FeatureColumn], notices: list[Notice], given: Values | None
) -> FeatureTable:
    names = [name for column in columns for name in column.names]
    return FeatureTable(values, names, notices=notices, read_as=columns, given=given)


def _pick(
    grid: Grid, options: TableOptions, like: list[FeatureColumn], id_column: str | None
) -> Selection:
    """The earlier table's columns, in its order. Any others are passed over."""
    names = [column.name for column in like]
    if not _both_named(grid.names, names):
        no_ids = options.no_ids or len(grid.names) == len(names)
        chosen = select(grid, options.model_copy(update={"no_ids": no_ids}), features=True)
        _check_count(len(chosen.grid.names), like)
        return chosen
    wanted = _places(grid.names, names)
    others = sorted(set(range(len(grid.names))) - set(wanted))
    ids = options.id_column or (id_column if id_column in grid.names else None)
    if ids is None and not options.no_ids:
        found = find_ids(grid, others, features=True)
        ids = None if found is None else grid.names[found]
    filters = {condition.partition("=")[0].strip().casefold() for condition in options.where}
    needed = [p for p in others if grid.names[p].casefold() in {*filters, (ids or "").casefold()}]
    settled = {"id_column": ids, "no_ids": ids is None, "columns": [], "exclude": [], "keep": names}
    grid = replace(grid.with_columns(needed + wanted), indexed=False)
    return select(grid, options.model_copy(update=settled), features=True)


def _matched(table: FeatureTable, like: list[FeatureColumn]) -> FeatureTable:
    """A table that was read by itself, with an earlier one's columns."""
    names = [name for column in like for name in column.names]
    if names == table.names:
        return table
    if not _both_named(table.names, names):
        _check_count(len(table.names), [FeatureColumn(name) for name in names])
        return table
    # Only whole columns must be there. A category that these rows happen to lack is all zeros.
    present = [column.name for column in table.columns]
    present += [name.partition("=")[0] for name in table.names]
    _places(present, [column.name for column in like])
    indicators = {name for column in like if column.categories for name in column.names}
    lacked = indicators - set(table.names)
    standing_in = [table.names[0] if name in lacked else name for name in names]
    values = table.values[:, _places(table.names, standing_in)]
    if lacked:
        values[:, [name in lacked for name in names]] = 0
    return replace(table, values=values, names=names, read_as=like)


def _both_named(new: list[str], earlier: list[str]) -> bool:
    return positions(len(new)) != new and positions(len(earlier)) != earlier


def _places(have: list[str], wanted: list[str]) -> list[int]:
    """Where each wanted name is, in any letter case. Absent ones are refused."""
    places = {name.casefold(): at for at, name in enumerate(have)}
    places |= {name: at for at, name in enumerate(have)}
    found = [places.get(name, places.get(name.casefold(), -1)) for name in wanted]
    if absent := [name for name, at in zip(wanted, found, strict=True) if at < 0]:
        cause = f"The new rows lack the features {listed(absent)}."
        raise InvalidInput("features_differ", cause, column=absent[0])
    return found


def _check_count(count: int, like: list[FeatureColumn] | None) -> None:
    if like is not None and count != len(like):
        raise InvalidInput(
            "features_differ",
            f"The new rows have {count:,} features, and the committee was fitted on "
            f"{len(like):,}. Give the same features in the same order.",
        )


def _sparse(matrix: Source, options: TableOptions) -> FeatureTable:
    if options.selects or options.missing:
        raise InvalidInput("bad_options", "Choose the rows and columns of a sparse matrix first.")
    values = (matrix.T if options.transpose else matrix).tocsr()
    check_not_empty(*values.shape)
    if not np.isfinite(values.data).all():
        raise InvalidInput("feature_gap", "The sparse matrix holds NaN or infinity. Replace them.")
    return FeatureTable(values, positions(values.shape[1]))
