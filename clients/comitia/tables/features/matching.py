"""Finding a model's or a schema's features among the columns of further rows."""

from dataclasses import replace

import pyarrow as pa

from comitia.protocol.errors import InvalidInput
from comitia.protocol.tables import TableOptions
from comitia.tables.arrangement.selection import Selection
from comitia.tables.arrangement.steps import arrange
from comitia.tables.feature_table import FeatureTable, KnownFeatures
from comitia.tables.grid import Grid, listed
from comitia.tables.label_table import positions
from comitia.tables.layout.ids import find_ids
from comitia.tables.source import FEATURES


def select_known(grid: Grid, options: TableOptions, known: KnownFeatures) -> Selection:
    """The known columns in their own order. If both sides have names, the rest are ignored."""
    names = [column.name for column in known.columns]
    if not _both_named(grid.names, names):
        selection, _ = arrange(grid, options, replace(FEATURES, known_columns=len(names)))
        check_count(len(selection.grid.names), len(names), known)
        return selection
    grid = _with_absent_as_gaps(grid, names, known)
    wanted = _positions(grid.names, names, known)
    others = sorted(set(range(len(grid.names))) - set(wanted))
    ids = options.id_column or (known.id_column if known.id_column in grid.names else None)
    if ids is None and not options.no_ids:
        found = find_ids(grid, others, FEATURES)
        ids = None if found is None else grid.names[found]
    filters = {condition.partition("=")[0].strip().casefold() for condition in options.where}
    needed = [
        at for at in others if grid.names[at].casefold() in {*filters, (ids or "").casefold()}
    ]
    settled = {"id_column": ids, "no_ids": ids is None, "columns": [], "exclude": [], "keep": names}
    grid = replace(grid.with_columns(needed + wanted), indexed=False)
    return arrange(grid, options.model_copy(update=settled), FEATURES)[0]


def _with_absent_as_gaps(grid: Grid, names: list[str], known: KnownFeatures) -> Grid:
    """The grid with an empty column for each known one that it lacks, if it lacks few enough."""
    present = {name.casefold() for name in grid.names}
    absent = [name for name in names if name.casefold() not in present]
    if not 0 < len(absent) <= known.most_absent * len(names):
        return grid
    empty = [pa.nulls(len(grid), pa.string())] * len(absent)
    grid = replace(grid, names=[*grid.names, *absent], columns=[*grid.columns, *empty])
    cause = f"These rows lack the features {listed(absent)}, which were read as gaps."
    return grid.noting("absent_features", cause)


def with_known_columns(table: FeatureTable, known: KnownFeatures) -> FeatureTable:
    """A table that was read by itself, rearranged to have the known columns."""
    names = [name for column in known.columns for name in column.names]
    if names == table.names:
        return table
    if not _both_named(table.names, names):
        check_count(len(table.names), len(names), known)
        return table
    # Every column must be there, but a category that these rows happen to lack is all zeros.
    present = [column.name for column in table.columns]
    present += [name.partition("=")[0] for name in table.names]
    _positions(present, [column.name for column in known.columns], known)
    indicators = {name for column in known.columns if column.categories for name in column.names}
    lacked = indicators - set(table.names)
    standing_in = [table.names[0] if name in lacked else name for name in names]
    order = _positions(table.names, standing_in, known)
    values, gaps = table.values[:, order], None if table.gaps is None else table.gaps[:, order]
    if lacked and gaps is not None:
        gaps[:, [name in lacked for name in names]] = False
    if lacked:
        values[:, [name in lacked for name in names]] = 0
    return replace(table, values=values, names=names, read_as=known.columns, gaps=gaps)


def check_count(found: int, expected: int, known: KnownFeatures) -> None:
    if found != expected:
        raise InvalidInput(
            known.mismatch_code,
            f"These rows have {found:,} features, and {known.authority} has {expected:,}. Give the "
            "same features in the same order.",
        )


def _both_named(new: list[str], earlier: list[str]) -> bool:
    return positions(len(new)) != new and positions(len(earlier)) != earlier


def _positions(present: list[str], wanted: list[str], known: KnownFeatures) -> list[int]:
    """Where each wanted name is, in any letter case. A name that is absent is refused."""
    places = {name.casefold(): at for at, name in enumerate(present)}
    places |= {name: at for at, name in enumerate(present)}
    found = [places.get(name, places.get(name.casefold(), -1)) for name in wanted]
    if absent := [name for name, at in zip(wanted, found, strict=True) if at < 0]:
        cause = f"These rows lack the features {listed(absent)}, which {known.authority} has."
        raise InvalidInput(known.mismatch_code, cause, column=absent[0])
    return found
