"""A schema as the table that a person writes, or that is made from one table of features."""

import math
import os
from dataclasses import replace

import numpy as np
import pyarrow as pa
from pydantic import ValidationError

from comitia.protocol.errors import InvalidInput
from comitia.protocol.studies import MIN_CELL
from comitia.protocol.tables import TableOptions
from comitia.studies.schemas.schema import Feature, Schema
from comitia.tables.feature_table import FeatureTable
from comitia.tables.features import read_features
from comitia.tables.formats.memory import matrix_to_grid
from comitia.tables.grid import Grid, cells, listed, quoted
from comitia.tables.numbers import find_decimal_mark, parse_numbers
from comitia.tables.sources import Source, load
from comitia.tables.text import NO_VALUE, unguarded

SchemaSource = Schema | str | os.PathLike[str]

HEADER = list(Feature.model_fields)
BETWEEN_CATEGORIES = "|"
DIGITS = 2
SAMPLED_VALUES = 10**7
_AS_WRITTEN = (
    "Write it as `comitia study schema` does: in UTF-8, with numbers such as 1234.5, and with "
    f"'{BETWEEN_CATEGORIES}' between categories."
)


def make_schema(features: Source, table: TableOptions | None = None) -> Schema:
    """Each feature's mean and standard deviation, rounded, or its categories. Nothing is sent."""
    from comitia.committees.preparation import CATEGORY, decide
    from comitia.committees.rules import dense

    data = read_features(features, table or TableOptions())
    count, width = data.values.shape
    if count < MIN_CELL:
        cause = f"A schema of {count} rows would give them away. It takes at least {MIN_CELL}."
        raise InvalidInput("too_few_objects", cause)
    rng = np.random.default_rng(0)
    values = dense(data.values[rng.permutation(count)[: SAMPLED_VALUES // width + 1]])
    # A category that has nothing to do with the other features would double every cluster.
    scale = decide(data, rng, standardize=True, log=False, components=0).scaling.scale
    assert scale is not None
    found, at = [], 0
    for column in data.columns:
        if column.categories:
            weight = 1 / (CATEGORY * scale[at : at + len(column.categories)].min())
            weight = max(round(float(weight), 1), 0.1)
            found.append(Feature(name=column.name, categories=column.categories, weight=weight))
        else:
            found.append(_rounded(column.name, values[:, at].astype(np.float64)))
        at += len(column.names)
    return Schema(features=found)


def summarise(reference: FeatureTable) -> Schema | None:
    """A reference set's schema, unless it has none, or holds counts: a schema takes no logs."""
    from comitia.committees.preparation import decide

    try:
        counts = decide(reference, np.random.default_rng(0), None, None, 0).scaling.log
        return None if counts else make_schema(reference)
    except (InvalidInput, ValidationError):
        return None


def _rounded(name: str, values: np.ndarray) -> Feature:
    if not np.ptp(values):
        return Feature(name=name, centre=float(f"{values[0]:.{DIGITS}g}"), spread=0)
    centre, spread = float(values.mean()), float(values.std())
    places = DIGITS - 1 - math.floor(math.log10(spread))
    return Feature(name=name, centre=round(centre, places), spread=round(spread, places))


def schema_table(schema: Schema) -> pa.Table:
    rows = []
    for feature in schema.features:
        if any(BETWEEN_CATEGORIES in word for word in feature.categories or []):
            cause = f"A category of {quoted(feature.name)} holds '{BETWEEN_CATEGORIES}'. Rename it."
            raise InvalidInput("bad_schema", cause, column=feature.name)
        categories = BETWEEN_CATEGORIES.join(feature.categories or [])
        rows.append(feature.model_dump() | {"categories": categories})
    return pa.Table.from_pylist(rows)


def read_schema(path: SchemaSource) -> Schema:
    """A table with `name`, `centre` and `spread`, and perhaps `categories` and `weight`."""
    if isinstance(path, Schema):
        return path
    try:
        grid = _named_columns(path)
        values = _values(grid)
    except InvalidInput as error:
        if error.code in ("unreadable_file", "bad_schema"):
            raise
        # Its cures are table options, and those are for the owner's features.
        cause = f"The schema cannot be read. {error.message.cause} {_AS_WRITTEN}"
        raise InvalidInput("bad_schema", cause, row=error.row, column=error.column) from None
    features = []
    for row, given in enumerate(values.to_pylist()):
        try:
            if given := {key: value for key, value in given.items() if value not in (None, "")}:
                features.append(Feature.model_validate(given))
        except ValidationError as error:
            cause = f"In row {row + 1} of the schema, {_fault(error)}."
            raise InvalidInput("bad_schema", cause, row=row + 1) from None
    try:
        return Schema(features=features)
    except ValidationError as error:
        raise InvalidInput("bad_schema", f"In the schema, {_fault(error)}.") from None


def _named_columns(path: SchemaSource) -> Grid:
    grid = load(path, TableOptions(header=True), None)
    grid = grid if isinstance(grid, Grid) else matrix_to_grid(np.asarray(grid))
    if grid.names[:1] == [""] and all(map(str.isdigit, cells(grid.columns[0]))):
        grid = grid.with_columns([*range(1, len(grid.names))])  # R's or pandas's row numbers.
    names = [name.lower().replace("center", "centre") for name in grid.names]
    # Another column is not passed over, since it may be a misspelt `weight`.
    if "name" not in names or not set(names) <= set(HEADER) or len(set(names)) < len(names):
        cause = f"A schema's columns are out of {', '.join(HEADER)}; these are {listed(names, 9)}."
        raise InvalidInput("bad_schema", f"{cause} {_AS_WRITTEN}")
    return replace(grid, names=names)


def _values(grid: Grid) -> pa.Table:
    """Each column in the type that `Feature` has for it."""
    columns: dict[str, list[object]] = {}
    numbers = {}
    for at, name in enumerate(grid.names):
        words = [unguarded(cell) for cell in cells(grid.columns[at])]
        given = [None if word in NO_VALUE else word for word in words]
        if name == "name":  # NA may be sodium.
            columns[name] = [*words]
        elif name == "categories":
            columns[name] = [word and word.split(BETWEEN_CATEGORIES) for word in given]
        else:
            numbers[at] = pa.array(given, pa.string())
    mark = find_decimal_mark(grid, numbers)
    parsed = {grid.names[at]: parse_numbers(text, mark, grid, at) for at, text in numbers.items()}
    return pa.table(columns | parsed)


def _fault(error: ValidationError) -> str:
    first = error.errors()[0]
    return ": ".join([*map(str, first["loc"][:1]), first["msg"].removeprefix("Value error, ")])
