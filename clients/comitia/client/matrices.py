"""A label table goes out as bare codes; a binary answer comes back as arrays."""

import os
from collections.abc import Mapping
from copy import deepcopy
from typing import Any, TypeVar

import httpx
import numpy as np
from pydantic import BaseModel

from comitia.client.body import ArrayBody
from comitia.client.connection import Connection
from comitia.client.receipts import Receipt
from comitia.client.result import Labelled, Result
from comitia.protocol.answers import Assignment
from comitia.protocol.encoding import read_arrow
from comitia.protocol.requests import ARROW, NPY, Alignment, refusing_invalid, to_query
from comitia.protocol.tables import TableOptions
from comitia.tables.align import checked_earlier, read_partition, read_vector
from comitia.tables.labels import Codes, LabelTable, code_type

Model = TypeVar("Model", bound=BaseModel)

# The table has been read and judged here, so the service is left nothing to guess.
_AS_CODED = TableOptions(missing=[-1], transpose=False)


def send_codes(
    connection: Connection,
    path: str,
    codes: Codes,
    *options: BaseModel,
    accept: str = ARROW,
    idempotency_key: str | None = None,
) -> httpx.Response:
    headers = {"Content-Type": NPY, "Accept": accept}
    if idempotency_key:
        headers["Idempotency-Key"] = idempotency_key
    query = to_query(*options, _AS_CODED)
    return connection.request("POST", path, ArrayBody.npy(codes), query=query, headers=headers)


def aligned(
    table: LabelTable, asked: BaseModel, earlier: Any
) -> tuple[Codes, BaseModel, BaseModel]:
    """What `send_codes` takes. Earlier labels are matched by id, and travel as a last column."""
    if earlier is None:
        return table.codes, asked, Alignment()
    if isinstance(earlier, Labelled):
        earlier = earlier.to_arrow()
    if isinstance(earlier, str | os.PathLike) or hasattr(earlier, "columns"):
        numbers = read_partition(earlier, table, numbered=True)
    else:
        numbers = read_vector(earlier, table, numbered=True)
    numbers = np.maximum(checked_earlier(numbers, table).astype(np.int64), -1)
    column = numbers.astype(code_type(int(numbers.max()) + 1))
    return np.column_stack([table.codes, column]), asked, Alignment(align=str(len(table.members)))


def checked(model: type[Model], values: Mapping[str, Any]) -> Model:
    """Keyword arguments as a request model. NumPy values and tuples count as their plain twins."""
    with refusing_invalid(model):
        return model.model_validate(_plain(values))


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def result_of(response: httpx.Response, receipt: Receipt) -> Result:
    answer = read_arrow(response.content).answer
    summary = receipt.names.in_summary(answer.summary)
    return Result(writable(answer.objects), receipt.ids, summary, index=receipt.index)


def writable(objects: Assignment) -> Assignment:
    """Decoded arrays are read-only views, which callers and compiled code trip over."""
    return deepcopy(objects)
