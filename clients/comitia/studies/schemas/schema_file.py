"""A schema as the table that a person writes, or that is made from one table of features."""

import csv
import io
import math
import os
import re
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from comitia.protocol.errors import InvalidInput
from comitia.protocol.studies import MIN_CELL
from comitia.protocol.tables import TableOptions
from comitia.studies.schemas.schema import Feature, Schema
from comitia.tables.features import read_features
from comitia.tables.grid import quoted
from comitia.tables.sources import Source
from comitia.tables.text import FORMULA_START, unguarded

SchemaSource = Schema | str | os.PathLike[str]

HEADER = list(Feature.model_fields)
BETWEEN_CATEGORIES = "|"
DIGITS = 2
SAMPLED_VALUES = 10**7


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


def _rounded(name: str, values: np.ndarray) -> Feature:
    if not np.ptp(values):
        return Feature(name=name, centre=float(f"{values[0]:.{DIGITS}g}"), spread=0)
    centre, spread = float(values.mean()), float(values.std())
    places = DIGITS - 1 - math.floor(math.log10(spread))
    return Feature(name=name, centre=round(centre, places), spread=round(spread, places))


def schema_text(schema: Schema) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, HEADER, lineterminator="\n")
    writer.writeheader()
    for feature in schema.features:
        if any(BETWEEN_CATEGORIES in word for word in feature.categories or []):
            cause = f"A category of {quoted(feature.name)} holds '{BETWEEN_CATEGORIES}'. Rename it."
            raise InvalidInput("bad_schema", cause, column=feature.name)
        categories = BETWEEN_CATEGORIES.join(feature.categories or [])
        # The apostrophe keeps a spreadsheet from running the text as a formula.
        words = {"name": feature.name, "categories": categories}
        guarded = {key: re.sub(f"^(?={FORMULA_START})", "'", word) for key, word in words.items()}
        writer.writerow(feature.model_dump() | guarded)
    return text.getvalue()


def read_schema(path: SchemaSource) -> Schema:
    """CSV with the columns `name`, `centre`, `spread`, and perhaps `categories` and `weight`."""
    if isinstance(path, Schema):
        return path
    try:
        lines = Path(path).expanduser().read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        why = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise InvalidInput("unreadable_file", f"Cannot read {path}: {why}.") from None
    separator = max(",;\t", key="".join(lines[:1]).count)
    header, *rows = [*csv.reader(lines, delimiter=separator)] or [[]]
    header = [word.strip().lower().replace("center", "centre") for word in header]
    if "name" not in header or not set(header) <= set(HEADER) or len(set(header)) < len(header):
        cause = f"The first line of a schema names its columns, out of {', '.join(HEADER)}."
        raise InvalidInput("bad_schema", f"{cause} `comitia study schema` writes one.")
    features = [_feature(header, row, at) for at, row in enumerate(rows, 1) if "".join(row).strip()]
    try:
        return Schema(features=features)
    except ValidationError as error:
        raise InvalidInput("bad_schema", f"In the schema, {_fault(error)}.") from None


def _feature(header: list[str], row: list[str], number: int) -> Feature:
    given: dict[str, object] = {
        k: unguarded(v.strip()) for k, v in zip(header, row, strict=False) if v.strip()
    }
    if "categories" in given:
        given["categories"] = str(given["categories"]).split(BETWEEN_CATEGORIES)
    fault = f"there are more cells than columns; part categories with '{BETWEEN_CATEGORIES}'"
    try:
        if not "".join(row[len(header) :]).strip():
            return Feature.model_validate(given)
    except ValidationError as error:
        fault = _fault(error)
    raise InvalidInput("bad_schema", f"In row {number} of the schema, {fault}.", row=number)


def _fault(error: ValidationError) -> str:
    first = error.errors()[0]
    return ": ".join([*map(str, first["loc"][:1]), first["msg"].removeprefix("Value error, ")])
