"""OpenAPI for the routes whose bodies go past FastAPI, straight to and from a worker."""

from typing import Any

from pydantic import BaseModel, Field
from pydantic.json_schema import models_json_schema

from comitia.protocol.answers import Summary, SweepStep
from comitia.protocol.errors import Problem
from comitia.protocol.requests import (
    ARROW,
    CSV,
    JSON,
    NPY,
    PARQUET,
    XLSX,
    ConsensusQuery,
    ConsensusRequest,
    JsonTable,
    ScoresQuery,
    ScoresRequest,
)
from comitia.protocol.studies import NewToken, RunParameters, SealedCopies, Terms
from comitia.protocol.tables import TableOptions
from comitia_service.api.errors import PROBLEM

Spec = dict[str, Any]

INTRODUCTION = """\
The examples run as they are. To send a file, choose its type in the list above the example.

Jobs and studies need a key, as does every remote caller: press a padlock and paste it. The
service's first key is in the file `api-key` in its data folder, by default
`~/.local/share/comitia`.
"""

_REFERENCE = "#/components/schemas/{model}"
_FEATURES_ONLY = {"decimal", "obsm"}
_BINARY = {"schema": {"type": "string", "format": "binary"}}

# Strehl and Ghosh (2002), table 1.
_LABELS: list[list[int | None]] = [
    [1, 2, 1, 1],
    [1, 2, 1, 2],
    [1, 2, 2, None],
    [2, 3, 2, 1],
    [2, 3, 3, 2],
    [3, 1, 3, None],
    [3, 1, 3, None],
]
_TABLE = "id,a,b,c\n" + "".join(f"x{n},{a},{b},{c}\n" for n, (a, b, c, _) in enumerate(_LABELS))
_INPUTS: dict[type[BaseModel], tuple[type[BaseModel], Spec]] = {
    ConsensusRequest: (ConsensusQuery, {"labels": _LABELS, "k": 3}),
    ScoresRequest: (ScoresQuery, {"labels": _LABELS, "partitions": [[0, 0, 0, 1, 1, 2, 2]]}),
    JsonTable: (TableOptions, {"labels": [[1, 2, 1, None], [3, 1, 3, 2]]}),
}


class Objects(BaseModel):
    """One entry an object, in input order."""

    labels: list[int | None] = Field(description="From 0, largest first. null: no member's label.")
    confidence: list[float | None] | None = Field(description="From 0 to 1.")
    n_labels: list[int] = Field(description="The members that labelled the object.")
    ids: list[str] | None = Field(None, description="If the request had them.")
    runner_up: list[int | None] | None = None
    memberships: list[list[float | None]] | None = None
    pruned: list[bool] | None = None
    leaves: list[int | None] | None = Field(None, description="Each object's leaf of `tree`.")
    coassociation: list[list[float | None]] | None = None


class SweepLabels(SweepStep):
    labels: list[int | None]


class Consensus(Summary, Objects):
    sweep: list[SweepLabels] | None = None  # type: ignore[assignment]


PROBLEMS: dict[int | str, Spec] = {
    statuses: {
        "description": meaning,
        "content": {PROBLEM: {"schema": {"$ref": _REFERENCE.format(model="Problem")}}},
    }
    for statuses, meaning in [
        ("4XX", "Refused. `detail` names the cause and the cure."),
        ("5XX", "Not done. After a 503, try again when `Retry-After` says."),
    ]
}


def takes(model: type[BaseModel]) -> Spec:
    """The `openapi_extra` of a route that reads `model` as JSON, or else a matrix."""
    query, example = _INPUTS[model]
    content = {
        JSON: {"schema": {"$ref": _REFERENCE.format(model=model.__name__)}, "example": example},
        CSV: _BINARY | {"example": _TABLE},
        PARQUET: _BINARY,
        NPY: _BINARY,
        XLSX: _BINARY,
    }
    properties = query.model_json_schema(ref_template=_REFERENCE)["properties"]
    return {
        "requestBody": {"required": True, "content": content},
        "parameters": [
            _parameter(name, schema)
            for name, schema in properties.items()
            if name not in _FEATURES_ONLY
        ],
    }


def gives(model: type[BaseModel]) -> dict[int | str, Spec]:
    """The `responses` of a route whose answer follows `Accept`."""
    table = {"schema": {"type": "string"}, "example": "id,label,confidence,n_labels\nx0,0,1,4\n"}
    return {200: {"model": model, "content": {CSV: table, ARROW: _BINARY}}}


def add_schemas(document: Spec) -> None:
    models: list[type[BaseModel]] = [
        *_INPUTS,
        Problem,
        Terms,
        NewToken,
        RunParameters,
        SealedCopies,
    ]
    _, schemas = models_json_schema(
        [(model, "validation") for model in models], ref_template=_REFERENCE
    )
    document["components"]["schemas"] |= schemas["$defs"]


def _parameter(name: str, schema: Spec) -> Spec:
    description = f"{schema.get('description', '')} Not with a JSON document.".strip()
    parameter = {"name": name, "in": "query", "description": description}
    # A query has no null, and a default would make Swagger UI send it beside a JSON body.
    schema = {**schema.get("anyOf", [schema])[0]}
    schema.pop("default", None)
    if schema.get("type") == "object":
        # Swagger UI fills an object with made-up keys and sends it, but leaves text empty.
        schema = {"type": "string"}
        parameter["description"] = f"As a JSON object. {description}"
    return parameter | {"schema": schema}
