"""Reading an owner's table as the schema describes it, and checking that the two agree."""

from contextlib import suppress
from dataclasses import replace

from comitia.labelspace.arrays import dense
from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Notice
from comitia.protocol.tables import TableOptions
from comitia.studies.agreed.schema import Feature, Schema
from comitia.studies.agreed.units import Expected, check_units
from comitia.tables.feature_table import FeatureTable, KnownFeatures
from comitia.tables.features.read import read_features, read_new_features
from comitia.tables.grid import listed, quoted
from comitia.tables.source import Source


def known_features(schema: Schema) -> KnownFeatures:
    return KnownFeatures(
        schema.columns,
        authority="the schema",
        mismatch_code="columns_differ",
        fills="the schema's centre",
    )


def read_checked(source: Source, schema: Schema, options: TableOptions) -> FeatureTable:
    """The table in the schema's columns. Unknown categories and other units are refused."""
    table = read_new_features(source, known_features(schema), options)
    numbers, position = [], 0
    for feature in schema.features:
        width = len(feature.column.names)
        if feature.categories:
            # The indicators of a category that the schema lacks are all 0.
            unknown = dense(table.values[:, position : position + width]).sum(axis=1) < 0.5
            if unknown.any():
                raise _unknown_category(feature, int(unknown.argmax()) + 1, source, options)
        elif feature.scale and table.values[:, [position]].min() < 0:
            cause = (
                f"{quoted(feature.name)} has values below 0, and the schema takes its logarithm."
            )
            raise InvalidInput(
                "units_differ", f"{cause} Give its original units.", column=feature.name
            )
        else:
            centre, spread = feature.centre or 0, feature.spread or 0
            numbers.append(Expected(position, feature.name, centre, spread))
        position += width
    if unusual := check_units(table.values, numbers, options.keep, "schema"):
        cause = (
            f"Your values of {listed(unusual)} are unlike the schema's. You may just hold other "
            "groups of objects, but check the units."
        )
        return replace(table, notices=[*table.notices, Notice.of("unlike_schema", cause)])
    return table


def _unknown_category(
    feature: Feature, row: int, source: Source, options: TableOptions
) -> InvalidInput:
    """The refusal, for which the column is read again to name its unknown categories."""
    known, named = feature.categories or [], "a category"
    with suppress(InvalidInput):
        alone = options.model_copy(update={"columns": [feature.name], "exclude": []})
        for column in read_features(source, alone).columns:
            others = [word for word in column.categories or [] if word not in known]
            if others and column.name == feature.name:
                named = listed(others)
    return InvalidInput(
        "unknown_category",
        f"Column {quoted(feature.name)} has {named}, first in row {row}, which the schema lacks. "
        f"It has {listed(known)}. Recode it, or leave those entries empty.",
        row=row,
        column=feature.name,
    )
