"""A body as label tables and parameters. Parsing happens in a worker, within its limits."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from comitia.labelspace.arrays import Integers
from comitia.protocol.errors import InvalidInput
from comitia.protocol.limits import Limits
from comitia.protocol.messages import Cure
from comitia.protocol.parameters import ConsensusParameters
from comitia.protocol.requests import (
    MATRIX_FORMATS,
    ConsensusQuery,
    ConsensusRequest,
    JsonTable,
    ScoresQuery,
    ScoresRequest,
    from_query,
    part,
)
from comitia.protocol.tables import Format, TableOptions
from comitia.protocol.validation import refusing_invalid
from comitia.tables.arrangement.steps import load
from comitia.tables.formats.records import show_their_order
from comitia.tables.label_table import LabelTable, Vocabulary, positions
from comitia.tables.labels.partitions import checked_earlier, split_off_numbers
from comitia.tables.labels.read import read_ids, read_labels, read_new_labels
from comitia.tables.source import Purpose
from comitia_service.consensus.scores.scoring import ScoresInput
from comitia_service.workers.body import Body, is_document

Document = TypeVar("Document", bound=JsonTable)

_read = partial(read_labels, uploaded=True)
_read_new = partial(read_new_labels, uploaded=True)


class ConsensusInput(NamedTuple):
    table: LabelTable
    parameters: ConsensusParameters
    earlier: Integers | None


def consensus_input(body: Body, limits: Limits) -> ConsensusInput:
    earlier: Integers | None = None
    if is_document(body):
        request = _document(body, ConsensusRequest)
        table, asked = _json_table(request, limits), part(request, ConsensusParameters)
        if request.align is not None:
            earlier = np.array([-1 if label is None else label for label in request.align], int)
    else:
        query = from_query(ConsensusQuery, body.query)
        table, asked = _matrix_table(body, query, limits), part(query, ConsensusParameters)
        if query.align is not None:
            table, earlier = split_off_numbers(table, query.align)
    return ConsensusInput(
        table, asked, None if earlier is None else checked_earlier(earlier, table)
    )


def npy_outline(body: Body, limits: Limits) -> tuple[tuple[int, ...], ConsensusParameters]:
    """What its header tells. The options may yet leave columns out, so weights are not judged."""
    query = from_query(ConsensusQuery, body.query)
    matrix = load(body.path, query, Purpose("labels", limits, "npy", uploaded=True))
    assert isinstance(matrix, np.ndarray)
    return matrix.shape, part(query, ConsensusParameters).model_copy(update={"weights": None})


def assign_input(
    body: Body, members: list[str], vocabulary: Vocabulary | None, limits: Limits
) -> LabelTable:
    if not is_document(body):
        options = from_query(TableOptions, body.query)
        return _read_new(body.path, members, vocabulary, options, limits, format=_format(body))
    request = _document(body, JsonTable)
    order = list(range(len(members)))
    if request.members not in (None, members) and members != positions(len(members)):
        if sorted(request.members or []) != sorted(members):
            raise InvalidInput("members_differ", "`members` must name the members of the job.")
        order = [members.index(name) for name in request.members or []]
    table = _read_new(
        request.labels,
        [members[member] for member in order],
        vocabulary and [vocabulary[member] for member in order],
        request.table_options(),
        limits,
    )
    return _with_ids(table.select(np.argsort(order).tolist()), request)


def scores_input(body: Body, limits: Limits) -> ScoresInput:
    return (_json_scores if is_document(body) else _matrix_scores)(body, limits)


def _json_scores(body: Body, limits: Limits) -> ScoresInput:
    request = _document(body, ScoresRequest)
    committee = _json_table(request, limits)
    count = len(request.partitions)
    vectors = request.partitions + ([] if request.truth is None else [request.truth])
    if any(len(vector) != len(committee) for vector in vectors):
        raise InvalidInput(
            "bad_shape", f"Each partition, and `truth`, needs {len(committee):,} labels: one a row."
        )
    codes: Integers = committee.codes[:, :0]
    if vectors:
        options = TableOptions(
            missing=request.missing, keep=request.keep, case=request.case, transpose=False
        )
        codes = _read(list(zip(*vectors, strict=True)), options, limits).codes
    truth = None if request.truth is None else codes[:, count]
    return ScoresInput(committee, codes[:, :count], positions(count), truth, request.weights)


def _matrix_scores(body: Body, limits: Limits) -> ScoresInput:
    query = from_query(ScoresQuery, body.query)
    table = _matrix_table(body, query, limits)
    named = query.partition + ([] if query.truth is None else [query.truth])
    if not set(named) < set(table.members):
        raise InvalidInput(
            "unknown_column",
            "`partition` and `truth` must name label columns of the body, and leave at least one "
            "as a member. Columns without a header are named 0, 1, 2...",
        )
    members = [position for position, name in enumerate(table.members) if name not in named]
    return ScoresInput(
        table.select(members) if named else table,
        table.codes[:, [table.members.index(name) for name in query.partition]],
        query.partition,
        None if query.truth is None else table.codes[:, table.members.index(query.truth)],
        query.weights,
    )


def _document(body: Body, model: type[Document]) -> Document:
    with refusing_invalid(model):
        request = model.model_validate_json(body.path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    if request.members is not None and any(isinstance(row, dict) for row in request.labels[:1]):
        cause = "Records name their own members."
        cure = Cure("To choose and order them", "columns")
        raise InvalidInput("bad_members", cause, cure, option="members")
    is_weighted = getattr(request, "weights", None) is not None
    if is_weighted and not request.columns and not show_their_order(request.labels):
        cause = (
            "The records do not show the order of the members, on which `weights` depends: some "
            "members never share a record."
        )
        cure = Cure("To list the members in the order of their weights", "columns")
        raise InvalidInput("bad_members", cause, cure, option="weights")
    return request


def _matrix_table(body: Body, query: TableOptions, limits: Limits) -> LabelTable:
    return _read(body.path, part(query, TableOptions), limits, format=_format(body))


def _format(body: Body) -> Format:
    return MATRIX_FORMATS.get(body.media_type, "json")


def _json_table(request: JsonTable, limits: Limits) -> LabelTable:
    table = _read(request.labels, request.table_options(), limits)
    if request.members is not None:
        if not len(request.members) == len(set(request.members)) == len(table.members):
            raise InvalidInput(
                "bad_members",
                f"`members` needs a different name for each of the {len(table.members):,} columns.",
            )
        table = replace(table, members=request.members)
    return _with_ids(table, request)


def _with_ids(table: LabelTable, request: JsonTable) -> LabelTable:
    return table if request.ids is None else replace(table, ids=read_ids(request.ids, len(table)))
