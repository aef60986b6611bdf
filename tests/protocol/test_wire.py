import io
import json

import httpx
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from comitia.protocol import errors
from comitia.protocol.answers import Assignment
from comitia.protocol.encoding import Payload, read_arrow, write_arrow, write_json
from comitia.protocol.parameters import ConsensusParameters
from comitia.protocol.requests import ConsensusQuery, from_query, part, to_query
from comitia.protocol.tables import TableOptions

NAMES = st.lists(st.text(min_size=1), max_size=3)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    st.builds(
        ConsensusParameters,
        k=st.none() | st.integers(1, 9),
        weights=st.none() | st.lists(st.floats(0, 1e12), max_size=3),
        confidence=st.booleans(),
        options=st.dictionaries(st.text(), st.integers() | st.text(), max_size=2),
        include=st.lists(st.sampled_from(["tree", "runner_up"]), max_size=2),
    ),
    st.builds(TableOptions, exclude=NAMES, missing=st.none() | NAMES, id_column=st.text()),
)
def test_options_survive_the_query_string(parameters, table):
    url = httpx.URL("/", params=to_query(parameters, table))
    query = from_query(ConsensusQuery, httpx.URL(str(url)).params.multi_items())
    assert part(query, ConsensusParameters).model_dump() == parameters.model_dump()
    assert part(query, TableOptions).model_dump() == table.model_dump()


def encoded(write, result):
    file = io.BytesIO()
    write(result, file)
    return file.getvalue()


def test_arrays_longer_than_a_block_survive_both_encodings():
    rng, count = np.random.default_rng(0), 70_000
    labels = rng.integers(-1, 20, count, np.int32)
    shares = np.where(labels[:, None] < 0, np.nan, rng.random((count, 3), np.float32))
    objects = Assignment(labels, shares[:, 0], labels + 1, labels, shares, labels == 3)
    result = Payload(objects, ids=pa.array(labels.astype(str)))
    binary, text = read_arrow(encoded(write_arrow, result)), json.loads(encoded(write_json, result))
    for name, array in vars(objects).items():
        np.testing.assert_array_equal(getattr(binary.objects, name), array, strict=True)
    assert text["labels"] == [None if label < 0 else label for label in labels.tolist()]
    assert text["ids"] == binary.ids.to_pylist() == labels.astype(str).tolist()
    np.testing.assert_allclose(np.array(text["memberships"], float), shares, atol=1e-7)


def test_a_result_in_a_newer_format_is_refused():
    table = pa.table({"labels": [0]}, metadata={"comitia.format": "2"})
    file = io.BytesIO()
    with pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)
    with pytest.raises(errors.ComitiaError, match="newer"):
        read_arrow(file.getvalue())


@pytest.mark.parametrize(
    "kind", [kind for kind in vars(errors).values() if hasattr(kind, "status")]
)
def test_an_error_comes_back_as_itself(kind):
    sent = errors.Problem.of(kind("code", "detail")).model_dump_json()
    error = errors.Problem.model_validate_json(sent).to_error()
    assert (type(error), error.code, str(error)) == (kind, "code", "detail")
