"""An owner's table, read as the schema says and held against it."""

from contextlib import suppress

import numpy as np

from comitia.committees.rules import dense
from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Notice
from comitia.protocol.tables import TableOptions
from comitia.studies.reference import units_differ
from comitia.studies.schemas.schema import Feature, Schema
from comitia.tables.feature_table import FeatureTable
from comitia.tables.features import read_features
from comitia.tables.grid import listed, quoted
from comitia.tables.sources import Source

COMPARED_ROWS = 2_000
FAR, BUNCHED = 5, 10
"""An odd column's median is so many spreads from the centre, or its spread so much smaller."""
VERY_FAR, NEAR, FEW = 20, 2, 0.02
EXCUSED = 0.01
"""Among many columns, this share may be markers of groups that the schema did not see."""


def read_checked(source: Source, schema: Schema, options: TableOptions) -> FeatureTable:
    try:
        table = read_features(source, options, schema.columns)
    except InvalidInput as error:
        if error.code != "features_differ":
            raise
        cause = str(error).replace("The new rows", "Your rows")
        cause = cause.replace("the committee was fitted on", "the schema has")
        raise InvalidInput(
            "columns_differ", f"Your table does not fit the schema. {cause}"
        ) from None
    count, odd, at = table.values.shape[0], {}, 0
    sample = dense(table.values[:: count // COMPARED_ROWS + 1])
    for feature in schema.features:
        width = len(feature.categories or [feature])
        if feature.categories:
            unknown = dense(table.values[:, at : at + width]).sum(axis=1) < 0.5
            if unknown.any():
                raise _unknown_category(feature, int(unknown.argmax()) + 1, source, options)
        elif feature.name not in options.keep and _is_odd(feature, sample[:, at]):
            odd[feature.name] = _in_other_units(feature, sample[:, at])
        at += width
    certain = [name for name in odd if odd[name]]
    if len(certain) > EXCUSED * len(schema.features):
        raise units_differ(certain, "schema")
    table.notices[:] = map(_about_schema, table.notices)
    if odd:
        cause = (
            f"Your values of {listed([*odd])} are unlike the schema's. You may just hold other "
            "groups of objects, but check the units."
        )
        table.notices.append(Notice.of("unlike_schema", cause))
    return table


def _about_schema(notice: Notice) -> Notice:
    if notice.code != "imputed":
        return notice
    columns = notice.cause.partition("shares, in ")[2]
    return Notice.of("imputed", f"Gaps were filled with the schema's centre in {columns}")


def _is_odd(feature: Feature, values: np.ndarray) -> bool:
    given = values[values != feature.centre]  # Gaps stand at the centre, and would hide the rest.
    if not feature.spread or not len(given):
        return False
    low, median, high = np.quantile(given, [0.25, 0.5, 0.75])
    far = abs(median - feature.centre) > FAR * feature.spread
    return bool(far or (high > low and len(given) >= 20 and BUNCHED * given.std() < feature.spread))


def _in_other_units(feature: Feature, values: np.ndarray) -> bool:
    """Other groups of objects may make a column odd, but not so odd as another unit does.

    Then its median is `VERY_FAR` spreads from the centre, or next to no value is within `NEAR`,
    or every value is under a third of the centre.
    """
    centre, spread = feature.centre or 0, feature.spread or 0
    moved = values[(values != centre) & (values != 0)]  # 0 is the same in any unit.
    away = np.abs(moved - centre) / spread
    shrunk = 3 * np.abs(moved).max(initial=0) < abs(centre)
    return len(moved) > 0 and bool(
        shrunk or np.median(away) > VERY_FAR or np.mean(away < NEAR) < FEW
    )


def _unknown_category(
    feature: Feature, row: int, source: Source, options: TableOptions
) -> InvalidInput:
    known, named = feature.categories or [], "a category"
    with suppress(InvalidInput):
        alone = options.model_copy(update={"columns": [feature.name], "exclude": []})
        for column in read_features(source, alone).columns:
            others = [word for word in column.categories or [] if word not in known]
            named = listed(others) if others and column.name == feature.name else named
    return InvalidInput(
        "unknown_category",
        f"Column {quoted(feature.name)} has {named}, first in row {row}, which the schema lacks. "
        f"It has {listed(known)}. Recode it, or leave those cells empty.",
        row=row,
        column=feature.name,
    )
