"""Finding a model's or a schema's features among the columns of further rows."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Notice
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
    grid = _with_absent_as_gaps(grid, known)
    wanted = _positions(grid.names, names)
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


def _with_absent_as_gaps(grid: Grid, known: KnownFeatures) -> Grid:
    """The grid with an empty column for each known one that it lacks."""
    absent, notices = _absent(grid.names, known)
    empty = [pa.nulls(len(grid), pa.string())] * len(absent)
    return replace(
        grid,
        names=[*grid.names, *absent],
        columns=[*grid.columns, *empty],
        notices=grid.notices + notices,
    )


def _absent(present: list[str], known: KnownFeatures) -> tuple[list[str], list[Notice]]:
    """The known columns that are not present, and a warning about them. Too many are refused."""
    folded = {name.casefold() for name in present}
    absent = [each.name for each in known.columns if each.name.casefold() not in folded]
    cause = f"These rows lack the features {listed(absent)}"
    if len(absent) > known.most_absent * len(known.columns):
        cause += f", which {known.authority} has."
        if known.most_absent:
            cause += (
                f" At most {known.most_absent:.0%} of its {len(known.columns):,} may be absent."
            )
        raise InvalidInput(known.mismatch_code, cause, column=absent[0])
    notice = Notice.of("absent_features", f"{cause}, which were read as gaps.")
    return absent, [notice] if absent else []


def with_known_columns(table: FeatureTable, known: KnownFeatures) -> FeatureTable:
    """A table that was read by itself, rearranged to have the known columns."""
    names = [name for column in known.columns for name in column.names]
    if names == table.names:
        return table
    if not _both_named(table.names, names):
        check_count(len(table.names), len(names), known)
        return table
    present = [column.name for column in table.columns]
    absent, notices = _absent(present + [name.partition("=")[0] for name in table.names], known)
    # An absent column is all gaps, and a category that these rows happen to lack is all zeros.
    order, absent_names = np.array(_positions(table.names, names)), set(absent)
    is_gap = np.array([each.name in absent_names for each in known.columns for _ in each.names])
    is_lacked, order = order < 0, order.clip(min=0)
    values = table.values[:, order]
    if hasattr(values, "tocsr"):
        values.data[is_lacked[values.indices]] = 0
    else:
        fills = [fill for each in known.columns for fill in each.fill or [0.0] * len(each.names)]
        values[:, is_lacked] = np.where(is_gap, fills, 0)[is_lacked]
    gaps = None if table.gaps is None else table.gaps[:, order] & ~is_lacked | is_gap
    if gaps is None and absent:
        gaps = np.broadcast_to(is_gap, values.shape)
    return replace(
        table,
        values=values,
        names=names,
        read_as=known.columns,
        gaps=gaps,
        notices=table.notices + notices,
    )


def check_count(found: int, expected: int, known: KnownFeatures) -> None:
    if found != expected:
        raise InvalidInput(
            known.mismatch_code,
            f"These rows have {found:,} features, and {known.authority} has {expected:,}. Give the "
            "same features in the same order.",
        )


def _both_named(new: list[str], earlier: list[str]) -> bool:
    return positions(len(new)) != new and positions(len(earlier)) != earlier


def _positions(present: list[str], wanted: list[str]) -> list[int]:
    """Where each wanted name is, in any letter case, or -1."""
    places = {name.casefold(): at for at, name in enumerate(present)}
    places |= {name: at for at, name in enumerate(present)}
    return [places.get(name, places.get(name.casefold(), -1)) for name in wanted]
