"""Imputing the gaps in a matrix of features."""

from dataclasses import replace

import numpy as np

from comitia.labelspace.arrays import Floats
from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Notice
from comitia.protocol.tables import TableOptions
from comitia.tables.feature_table import FeatureColumn, FeatureTable, KnownFeatures
from comitia.tables.grid import Grid, leave_out, listed, quoted
from comitia.tables.text import number

MEDIAN_VALUES = 2**22


def fill_gaps(
    values: Floats,
    columns: list[FeatureColumn],
    options: TableOptions,
    known: KnownFeatures | None,
    grid: Grid | None = None,
) -> FeatureTable:
    """The table with each gap imputed. The input is never changed.

    A number gets its column's median, and a category gets the shares of all categories. For further
    rows of `known` features, the stored values are used. `grid` gives the row numbers for messages.
    The table records where the gaps were, so that the default preparation can fill them better.
    """
    owners = np.repeat(np.arange(len(columns)), [len(column.names) for column in columns])
    is_number = np.array([not column.categories for column in columns])[owners]
    if codes := missing_numbers(options):
        values = np.where(np.isin(values, codes) & is_number, np.nan, values)
    if known:
        fills = np.array([x for each in columns for x in each.fill or [0.0] * len(each.names)])
    else:
        # Every column gets a value to impute, since new rows may have gaps where these have none.
        sample = values[:: values.size // MEDIAN_VALUES + 1]
        fills = np.where(is_number, np.median(sample, axis=0), sample.mean(axis=0))

    with_gaps = np.flatnonzero(~np.isfinite(values.sum(axis=0)))
    all_gaps = np.isnan(values) if len(with_gaps) else None
    values = values.copy() if len(with_gaps) else values
    lacking, empty_columns = np.zeros(len(values), np.float32), 0.0
    for at in with_gaps:
        column, owner = values[:, at], columns[owners[at]]
        _check_finite(column, owner.name, grid)
        gaps = np.isnan(column)
        if not known:
            rest = column[~gaps]
            fills[at] = (np.median if is_number[at] else np.mean)(rest) if len(rest) else 0
        column[gaps] = fills[at]
        # The indicators of one column of categories count as one column together.
        share = 1 / len(owner.names)
        if known or not gaps.all():
            lacking += share * gaps
        else:
            empty_columns += share

    if not known:
        parts = np.split(fills, np.flatnonzero(np.diff(owners)) + 1)
        columns = [replace(c, fill=part.tolist()) for c, part in zip(columns, parts, strict=True)]
    table = FeatureTable(values, [name for each in columns for name in each.names], read_as=columns)
    if not len(with_gaps):
        return table
    filled = listed([columns[owner].name for owner in np.unique(owners[with_gaps])])
    cause = f"Gaps were filled with {(known or KnownFeatures).fills} in {filled}."
    observed = 1 - lacking / np.float32(max(len(columns) - empty_columns, 1))
    return replace(table, notices=[Notice.of("imputed", cause)], observed=observed, gaps=all_gaps)


def missing_numbers(options: TableOptions) -> list[float]:
    """Those of the caller's codes for "no value" that are numbers."""
    codes = (number(str(code)) for code in options.missing or [])
    return [float(code) for code in codes if code is not None]


def _check_finite(column: Floats, name: str, grid: Grid | None) -> None:
    if (infinite := np.isinf(column)).any():
        row = int(infinite.argmax()) + 1 if grid is None else grid.row_number(infinite.argmax())
        cause = f"In column {quoted(name)}, row {row} is infinite. Correct it."
        raise InvalidInput("feature_gap", cause, leave_out(name), row=row, column=name)
