"""Scores of partitions: they travel as further columns of the committee."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from comitia.client.connection import Connection
from comitia.client.matrices import checked, send_codes
from comitia.client.receipts import Receipt
from comitia.client.result import Labelled
from comitia.protocol.errors import InvalidInput
from comitia.protocol.requests import JSON, ScoresColumns
from comitia.protocol.scores import Scores
from comitia.tables.align import read_vector
from comitia.tables.labels import Codes, LabelTable, code_type


def request_scores(
    connection: Connection, table: LabelTable, partitions: Any, truth: Any, weights: Any
) -> Scores:
    named = _named(partitions, table)
    given = [*named.values(), *([] if truth is None else [truth])]
    columns = [_column(partition, table) for partition in given]
    taken = {partition for partition in given if isinstance(partition, str)}
    if taken:
        table = table.select([at for at, name in enumerate(table.members) if name not in taken])
    places = [str(len(table.members) + at) for at in range(len(given))]
    options = {
        "partition": places[: len(named)],
        "truth": None if truth is None else places[-1],
        "weights": weights,
    }
    codes = np.column_stack([table.codes, *columns]) if columns else table.codes
    names = Receipt.of(table).names
    with names.in_errors():
        answer = send_codes(
            connection, "/v1/scores", codes, checked(ScoresColumns, options), accept=JSON
        )
    scores = Scores.model_validate_json(answer.content)
    for partition, name in zip(scores.partitions, named, strict=True):
        partition.name = name
    lists: list[list[Any]] = [scores.committee.members, *(p.members for p in scores.partitions)]
    for members in lists:
        for member, name in zip(members, table.members, strict=True):
            member.name = name
    scores.warnings = names.in_warnings(scores.warnings)
    return scores


def _named(partitions: Any, table: LabelTable) -> dict[str, Any]:
    if partitions is None:
        return {}
    if isinstance(partitions, Mapping):
        return {str(name): partition for name, partition in partitions.items()}
    several = isinstance(partitions, list | tuple) and len(partitions) != len(table)
    return {
        partition if isinstance(partition, str) else f"partition {at}": partition
        for at, partition in enumerate(partitions if several else [partitions])
    }


def _column(partition: Any, table: LabelTable) -> Codes:
    if isinstance(partition, str):
        if partition not in table.members:
            raise InvalidInput("unknown_column", f"The table has no column {partition!r}.")
        return table.codes[:, table.members.index(partition)]
    vector = partition.labels if isinstance(partition, Labelled) else partition
    codes = read_vector(vector, table)
    if len(codes) != len(table):
        raise InvalidInput(
            "bad_shape", f"A partition needs one label for each of the {len(table):,} objects."
        )
    # A wide column would widen the whole matrix that it joins.
    return np.maximum(codes.astype(np.int64), -1).astype(code_type(int(codes.max()) + 1))
