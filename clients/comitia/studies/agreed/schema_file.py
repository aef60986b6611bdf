"""A schema as the table that a person writes, or that is made from one table of features."""

import math
import os
from dataclasses import replace

import numpy as np
import pyarrow as pa
from pydantic import ValidationError

from comitia.labelspace.arrays import dense
from comitia.protocol.errors import InvalidInput
from comitia.protocol.keywords import TableChoices
from comitia.protocol.studies import MIN_CELL
from comitia.protocol.tables import TableOptions
from comitia.protocol.validation import refusing_invalid
from comitia.studies.agreed.schema import CATEGORY, LINEAR_BELOW, Feature, Schema
from comitia.tables.arrangement.steps import load
from comitia.tables.feature_table import FeatureTable
from comitia.tables.features.numbers import parse_numbers
from comitia.tables.features.read import read_features
from comitia.tables.formats.memory import matrix_to_grid
from comitia.tables.grid import Grid, listed, quoted, strings
from comitia.tables.layout.decimal_mark import find_decimal_mark
from comitia.tables.source import FEATURES, Source
from comitia.tables.text import NO_VALUE, unguarded

SchemaSource = Schema | str | os.PathLike[str]

HEADER = list(Feature.model_fields)
BETWEEN_CATEGORIES = "|"
DIGITS = 2
TRIMMED = 0.01
USUAL_RANGE = 4
"""A feature whose trimmed range is at most this many standard deviations has the full weight."""
SAMPLED_VALUES = 10**7
_AS_WRITTEN = (
    "Write it as `comitia study schema` does: in UTF-8, with numbers such as 1234.5, and with "
    f"'{BETWEEN_CATEGORIES}' between categories."
)


def make_schema(features: Source, table: TableChoices = None) -> Schema:
    """Describe a table's features, for a study among owners who have different objects.

    Nothing is sent, but every party of the study will see the schema.

    Args:
        features: A table of features, as for `comitia.cluster`.
        table: How to read `features`. See `TableOptions`.

    Returns:
        A `Schema`, with each number's trimmed and rounded mean and standard deviation, and each
        column's categories. Skewed amounts are put on a log scale. `Client.create_study` takes it.

    Examples:
        >>> from sklearn.datasets import load_wine
        >>> alcohol = comitia.make_schema(load_wine(as_frame=True).data).features[0]
        >>> alcohol.name, alcohol.centre, alcohol.spread
        ('alcohol', 13.0, 0.8)
    """
    from comitia.preparation.decisions import decide
    from comitia.preparation.skew import Arcsinh

    data = read_features(features, table)
    count, width = data.values.shape
    if count < MIN_CELL:
        cause = f"A schema of {count} rows would give them away. It takes at least {MIN_CELL}."
        raise InvalidInput("too_few_objects", cause)
    rng = np.random.default_rng(0)
    values = dense(data.values[rng.permutation(count)[: SAMPLED_VALUES // width + 1]])
    # A category that has nothing to do with the other features would double every cluster.
    scale = decide(data, rng, standardize=True, log=False, components=0).scaling.scale
    assert scale is not None
    values = values.astype(np.float64)
    is_log = Arcsinh.for_skewed_columns(values, data.is_number, None).columns
    is_log &= values.min(axis=0) >= 0
    found, at = [], 0
    for column in data.columns:
        if column.categories:
            weight = 1 / (CATEGORY * scale[at : at + len(column.categories)].min())
            weight = max(round(float(weight), 1), 0.1)
            found.append(Feature(name=column.name, categories=column.categories, weight=weight))
        else:
            found.append(_number(column.name, values[:, at], is_log=bool(is_log[at])))
        at += len(column.names)
    return Schema(features=found)


def summarise(reference: FeatureTable) -> Schema | None:
    """A reference set's schema, or None if it has too few rows or nothing varies."""
    try:
        return make_schema(reference)
    except (InvalidInput, ValidationError):
        return None


def _number(name: str, values: np.ndarray, *, is_log: bool) -> Feature:
    """A feature that is 0 in nearly every row gets a low weight.

    Dividing by its small spread would otherwise put its few other values far from everything.
    """
    # The most extreme values would sway the spread, and be given away by it.
    values = values.clip(*np.quantile(values, [TRIMMED, 1 - TRIMMED], method="nearest"))
    if not np.ptp(values):
        return Feature(name=name, centre=float(f"{values[0]:.{DIGITS}g}"), spread=0)
    places = DIGITS - 1 - math.floor(math.log10(values.std()))
    centre, spread = round(float(values.mean()), places), round(float(values.std()), places)
    is_log = is_log and centre > 0
    compared = np.arcsinh(values / (LINEAR_BELOW * centre)) if is_log else values
    weight = min(round(float(USUAL_RANGE * compared.std() / np.ptp(compared)), 1), 1)
    return Feature(
        name=name, centre=centre, spread=spread, weight=weight, scale="log" if is_log else None
    )


def schema_table(schema: Schema) -> pa.Table:
    rows = []
    for feature in schema.features:
        if any(BETWEEN_CATEGORIES in word for word in feature.categories or []):
            cause = f"A category of {quoted(feature.name)} holds '{BETWEEN_CATEGORIES}'. Rename it."
            raise InvalidInput("bad_schema", cause, column=feature.name)
        categories = BETWEEN_CATEGORIES.join(feature.categories or [])
        rows.append(feature.model_dump() | {"categories": categories, "scale": feature.scale or ""})
    return pa.Table.from_pylist(rows)


def read_schema(path: SchemaSource) -> Schema:
    """Read a table that has one row for each `Feature`."""
    if isinstance(path, Schema):
        return path
    try:
        grid = _named_columns(path)
        values = _values(grid)
    except InvalidInput as error:
        if error.code in ("unreadable_file", "bad_schema"):
            raise
        # The reader's advice would be a table option, and those apply only to the owner's features.
        cause = f"The schema cannot be read. {error.message.cause} {_AS_WRITTEN}"
        raise InvalidInput("bad_schema", cause, row=error.row, column=error.column) from None
    features = []
    for row, given in enumerate(values.to_pylist()):
        with refusing_invalid(Feature, "bad_schema", f"In row {row + 1} of the schema: ", row + 1):
            if given := {key: value for key, value in given.items() if value not in (None, "")}:
                features.append(Feature.model_validate(given))
    with refusing_invalid(Schema, "bad_schema", "In the schema: "):
        return Schema(features=features)


def _named_columns(path: str | os.PathLike[str]) -> Grid:
    grid = load(path, TableOptions(header=True), FEATURES)
    grid = grid if isinstance(grid, Grid) else matrix_to_grid(np.asarray(grid))
    if grid.names[:1] == [""] and all(map(str.isdigit, strings(grid.columns[0]))):
        grid = grid.with_columns([*range(1, len(grid.names))])  # R's or pandas's row numbers.
    names = [name.lower().replace("center", "centre") for name in grid.names]
    # An unknown column is refused, since it may be a misspelt `weight`.
    if "name" not in names or not set(names) <= set(HEADER) or len(set(names)) < len(names):
        cause = f"A schema's columns are out of {', '.join(HEADER)}; these are {listed(names, 9)}."
        raise InvalidInput("bad_schema", f"{cause} {_AS_WRITTEN}")
    return replace(grid, names=names)


def _values(grid: Grid) -> pa.Table:
    """Each column in the type that `Feature` has for it."""
    columns: dict[str, list[object]] = {}
    numbers = {}
    for at, name in enumerate(grid.names):
        words = [unguarded(entry) for entry in strings(grid.columns[at])]
        given = [None if word in NO_VALUE else word for word in words]
        # A feature named NA may be sodium, so a name is never a missing value.
        if name == "name":
            columns[name] = [*words]
        elif name == "scale":
            columns[name] = [*given]
        elif name == "categories":
            columns[name] = [word and word.split(BETWEEN_CATEGORIES) for word in given]
        else:
            numbers[at] = pa.array(given, pa.string())
    mark = find_decimal_mark(grid, numbers)
    parsed = {grid.names[at]: parse_numbers(text, mark, grid, at) for at, text in numbers.items()}
    return pa.table(columns | parsed)
