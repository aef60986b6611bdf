"""Refusing features that floating-point arithmetic cannot handle, and finding constant ones."""

import numpy as np

from comitia.labelspace.arrays import Floats, Mask, dense
from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Notice
from comitia.tables.feature_table import FeatureTable
from comitia.tables.grid import leave_out, listed, quoted

LIMIT = 1e150
"""The square of anything larger overflows, and the square of its reciprocal underflows."""


def extremes(table: FeatureTable) -> tuple[Floats, Floats]:
    """Each feature's least and greatest value."""
    low, high = table.values.min(axis=0), table.values.max(axis=0)
    return dense(low).ravel().astype(np.float64), dense(high).ravel().astype(np.float64)


def usable_features(table: FeatureTable) -> Mask:
    """Which features vary. A feature whose variance cannot be computed is refused by name."""
    low, high = extremes(table)
    if (too_large := np.maximum(-low, high) > LIMIT).any():
        name = table.names[too_large.argmax()]
        cause = f"Column {quoted(name)} has a value beyond {LIMIT:g}, which is too large to square."
        cause += " Correct the value or rescale the column."
        raise InvalidInput("feature_too_large", cause, leave_out(name), column=name)
    varies = high > low
    if (too_small := varies & (high - low < 1 / LIMIT)).any():
        name = table.names[too_small.argmax()]
        cause = f"The values of column {quoted(name)} differ by less than {1 / LIMIT:g}, which is"
        cause += " too small to square. Rescale the column."
        raise InvalidInput("feature_too_small", cause, leave_out(name), column=name)
    return np.asarray(varies)


def constant_notices(table: FeatureTable, varies: Mask) -> list[Notice]:
    """A warning that names the columns that do not vary. If none varies, the table is refused."""
    if len(table) > 1 and not varies.any():
        raise InvalidInput(
            "constant_features", "Every row is the same, so there is nothing to cluster."
        )
    used = np.bincount(table.source_columns, varies) > 0
    names = [column.name for column, kept in zip(table.columns, used, strict=True) if not kept]
    cause = f"Left out, for having one value or none: {listed(names)}."
    return [Notice.of("constant_features", cause)] if names else []
