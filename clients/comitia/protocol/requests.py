"""Requests: one JSON document, or a matrix as the body with its options in the query string."""

import json
from collections.abc import Iterable
from functools import cache
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field, WithJsonSchema, field_validator

from comitia.protocol.errors import InvalidInput
from comitia.protocol.limits import MOST_CLUSTERS
from comitia.protocol.parameters import ConsensusParameters, Strict, Weights
from comitia.protocol.tables import LISTS, Condition, Format, TableOptions, one_as_list
from comitia.protocol.validation import refusing_invalid

JSON = "application/json"
CSV = "text/csv"
PARQUET = "application/vnd.apache.parquet"
NPY = "application/x-npy"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
ARROW = "application/vnd.apache.arrow.stream"

MATRIX_FORMATS: dict[str, Format] = {CSV: "csv", PARQUET: "parquet", NPY: "npy", XLSX: "xlsx"}

_JOINED = ("weights", "include", "sweep")
"""Lists that a query may give in one parameter, with commas."""

Model = TypeVar("Model", bound=BaseModel)

# The table reader judges every label, whichever way it came, so here it is only described.
Label = Annotated[Any, WithJsonSchema({"type": ["integer", "string", "null"]})]
Vector = Annotated[list[Label], Field(fail_fast=True)]
Record = dict[str, Label]


def _table_option(name: str) -> Any:
    return TableOptions.model_fields[name]


class JsonTable(Strict):
    """A committee, and those of the table options that apply to JSON."""

    labels: list[Vector | Record] = Field(
        fail_fast=True, description="One row an object: a list, or a record with any id in `_row`."
    )
    ids: list[str | int] | None = Field(None, fail_fast=True, description="One an object.")
    members: list[str] | None = Field(None, fail_fast=True, description="One name a column.")
    missing: list[str | int] | None = _table_option("missing")
    keep: list[str] = _table_option("keep")
    case: Literal["fold", "keep"] | None = _table_option("case")
    transpose: bool | None = _table_option("transpose")
    id_column: str | None = _table_option("id_column")
    no_ids: bool = _table_option("no_ids")
    columns: list[str] = _table_option("columns")
    exclude: list[str] = _table_option("exclude")
    where: list[Condition] = _table_option("where")
    long: list[str] = _table_option("long")

    _one_as_list = field_validator(*sorted(LISTS), mode="before", check_fields=False)(one_as_list)

    def table_options(self) -> TableOptions:
        shared = self.model_dump(include=set(TableOptions.model_fields))
        return TableOptions(**shared)


class ConsensusRequest(ConsensusParameters, JsonTable):
    align: list[Annotated[int, Field(ge=-1, lt=MOST_CLUSTERS)] | None] | None = Field(
        None,
        fail_fast=True,
        description="Each object's earlier label: clusters keep their numbers.",
    )


class Alignment(Strict):
    align: str | None = Field(
        None, description="A column of earlier labels, not a member: clusters keep their numbers."
    )


class ConsensusQuery(TableOptions, ConsensusParameters, Alignment):
    pass


class ScoresRequest(JsonTable):
    partitions: list[Vector] = Field(
        [], fail_fast=True, description="The partitions to score, each with one label an object."
    )
    truth: Vector | None = Field(None, description="Known classes, for the error rate.")
    weights: Weights | None = None


class ScoresColumns(Strict):
    partition: list[str] = Field(
        [], fail_fast=True, description="A column to score. It is then not a member."
    )
    truth: str | None = Field(None, description="The column of known classes.")
    weights: Weights | None = None


class ScoresQuery(TableOptions, ScoresColumns):
    pass


def part(request: BaseModel, model: type[Model]) -> Model:
    """Those fields of a validated request that `model` has."""
    return model.model_construct(**{name: getattr(request, name) for name in model.model_fields})


def to_query(*models: BaseModel | None) -> list[tuple[str, str]]:
    """Lists repeat their parameter, objects are JSON, and an empty list is one empty value."""
    pairs = []
    for model in filter(None, models):
        for name, value in model.model_dump(mode="json", exclude_defaults=True).items():
            if name == "weights":
                # A URL holds 64 KiB, and 2,000 repeats of the name would nearly fill it.
                value = [" ".join(map(repr, value))]
            for item in (value or [""]) if isinstance(value, list) else [value]:
                pairs.append((name, item if isinstance(item, str) else json.dumps(item)))
    return pairs


def from_query(model: type[Model], pairs: Iterable[tuple[str, str]]) -> Model:
    values: dict[str, Any] = {}
    for name, text in pairs:
        kind = _json_types(model).get(name)
        if kind == "array":
            items = text.replace(",", " ").split() if name in _JOINED else [text]
            values.setdefault(name, []).extend(filter(None, items))
        elif kind and name in values:
            raise InvalidInput("invalid_request", f"The query gives `{name}` twice. Give it once.")
        else:
            values[name] = _json_object(name, text) if kind == "object" else text
    with refusing_invalid(model):
        return model.model_validate(values, strict=False)


@cache
def _json_types(model: type[BaseModel]) -> dict[str, str | None]:
    properties = model.model_json_schema()["properties"]
    return {name: field.get("anyOf", [field])[0].get("type") for name, field in properties.items()}


def _json_object(name: str, text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise InvalidInput("invalid_request", f"`{name}` must be a JSON object.") from None
