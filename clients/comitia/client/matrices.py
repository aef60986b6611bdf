"""A label table goes out as bare codes; a binary answer comes back as arrays."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel

from comitia.client.body import ArrayBody
from comitia.client.connection import Connection
from comitia.client.receipts import Receipt
from comitia.client.result import Result
from comitia.protocol.answers import Assignment
from comitia.protocol.encoding import read_arrow
from comitia.protocol.requests import ARROW, NPY, refusing_invalid, to_query
from comitia.protocol.tables import TableOptions
from comitia.tables.labels import Codes

Model = TypeVar("Model", bound=BaseModel)

# The table has been read and judged here, so the service is left nothing to guess.
_AS_CODED = TableOptions(missing=[-1], transpose=False)


def send_codes(
    connection: Connection,
    path: str,
    codes: Codes,
    options: BaseModel | None = None,
    *,
    accept: str = ARROW,
    idempotency_key: str | None = None,
) -> httpx.Response:
    headers = {"Content-Type": NPY, "Accept": accept}
    if idempotency_key:
        headers["Idempotency-Key"] = idempotency_key
    query = to_query(options, _AS_CODED)
    return connection.request("POST", path, ArrayBody.npy(codes), query=query, headers=headers)


def checked(model: type[Model], values: Mapping[str, Any]) -> Model:
    """Keyword arguments as a request model. NumPy values and tuples count as their plain twins."""
    with refusing_invalid(model):
        return model.model_validate(_plain(values))


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def result_of(response: httpx.Response, receipt: Receipt) -> Result:
    answer = read_arrow(response.content).answer
    return Result(writable(answer.objects), receipt.ids, receipt.names.in_summary(answer.summary))


def writable(objects: Assignment) -> Assignment:
    """Decoded arrays are read-only views, which callers and compiled code trip over."""
    arrays = {name: array.copy() for name, array in vars(objects).items() if array is not None}
    return replace(objects, **arrays)
