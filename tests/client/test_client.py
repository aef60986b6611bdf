import io
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import normalized_mutual_info_score

import comitia
from comitia.client.body import ArrayBody
from tests.calls import CONSENSUS
from tests.calls import LABELS as ROWS

NAMES = ["louvain", "leiden", "ward", "noise"]
IDS = [f"patient-{row}" for row in range(7)]
WORDS = [[None if label is None else f"subtype{label}" for label in row] for row in ROWS]


def frame():
    return pd.DataFrame(WORDS, index=IDS, columns=NAMES)


@pytest.mark.parametrize(
    "source",
    [
        ROWS,
        WORDS,
        np.array(ROWS, float),
        np.asfortranarray(np.nan_to_num(np.array(ROWS, float), nan=-1).astype(np.int64)),
        frame(),
        pl.DataFrame(WORDS, schema=NAMES, orient="row"),
    ],
    ids=["list", "words", "floats", "column-major", "pandas", "polars"],
)
def test_every_kind_of_table_gives_the_known_answer(client, source):
    result = client.consensus(source, k=np.int64(3))
    assert result.labels.tolist() == CONSENSUS
    assert result.anmi == pytest.approx(0.7178, abs=1e-4)
    assert result.labels.flags.writeable


def test_ids_and_names_come_back_but_never_leave(relayed, relay, tmp_path):
    frame().assign(steady="same").to_csv(tmp_path / "labels.csv")
    result = relayed.consensus(tmp_path / "labels.csv", k=3, include=("diagnostics",))
    assert result.ids == IDS
    assert [member.name for member in result.summary.members] == [*NAMES, "steady"]
    assert any("member 'steady'" in warning.message for warning in result.warnings)
    assert "leiden" in result._repr_html_()
    assert b"NUMPY" in relay.sent
    for word in ["patient", "subtype", "steady", *NAMES]:
        assert word.encode() not in relay.sent


def test_an_unlabelled_object_is_missing_in_the_frame(client):
    table = client.consensus([*ROWS, [None] * 4], k=3).to_frame()
    assert list(table.columns[:3]) == ["id", "label", "confidence"]
    assert table["label"].tolist() == [*CONSENSUS, pd.NA]


def test_a_member_with_gaps_and_one_label_is_not_taken_for_two_groups(client):
    rows = [[0, 1], [0, 1], [1, -1], [1, -1]]
    result = client.consensus(rows, k=2, table=comitia.TableOptions(missing=[-1]))
    assert result.summary.members[1].coverage == 0.5


@pytest.mark.parametrize(
    ("parameters", "code"),
    [({"k": 8}, "invalid_k"), ({"k": True}, "invalid_request"), ({"kk": 3}, "unknown_field")],
)
def test_refusals_are_typed(client, parameters, code):
    with pytest.raises(comitia.InvalidInput) as refusal:
        client.consensus(ROWS, **parameters)
    assert refusal.value.code == code


def test_measurements_are_refused_before_anything_is_sent(relayed, relay):
    with pytest.raises(comitia.InvalidInput, match="exclude="):
        relayed.consensus(frame().assign(weight=np.linspace(50.5, 90.2, 7)))
    assert not relay.sent


def test_scores_take_vectors_results_and_columns(client):
    partitions = {"joint": client.consensus(ROWS, k=3), "mine": list("aabbccc"), "ward": "ward"}
    scores = client.scores(frame(), partitions, truth="louvain")
    assert [partition.name for partition in scores.partitions] == list(partitions)
    assert [member.name for member in scores.committee.members] == ["leiden", "noise"]
    joint, mine, _ = scores.partitions
    assert joint.error_rate == 0
    expected = normalized_mutual_info_score(CONSENSUS, list("aabbccc"), average_method="geometric")
    assert (mine.members[0].name, mine.members[0].nmi) == ("leiden", pytest.approx(expected))
    assert client.scores(ROWS, CONSENSUS).partitions[0].anmi == pytest.approx(0.7178, abs=1e-4)
    assert client.scores(ROWS).partitions == []


def test_a_large_array_is_streamed_without_a_copy(client):
    labels = np.tile(np.arange(4, dtype=np.int16)[:, None], (50_000, 100))
    tracemalloc.start()
    result = client.consensus(labels, k=4, confidence=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.labels[:4].tolist() == [0, 1, 2, 3]
    assert peak < labels.nbytes / 3


def test_wide_integers_travel_narrow():
    sent = np.load(io.BytesIO(b"".join(ArrayBody.npy(np.array([[127, -256], [0, -1]])))))
    assert (sent.dtype, sent.tolist()) == (np.int8, [[127, -1], [0, -1]])


def test_the_body_is_npy_whatever_the_layout():
    matrix = np.arange(3_000_000, dtype=np.int32).reshape(3, -1).T[::2]
    body = ArrayBody.npy(matrix)
    data = b"".join(body)
    assert len(data) == len(body)
    assert np.array_equal(np.load(io.BytesIO(data)), matrix)


def test_importing_the_client_loads_nothing_heavy():
    program = (
        "import sys, comitia; assert 'numpy' not in sys.modules; comitia.Client, comitia.Owner; "
        "print([name for name in ('numba', 'fastapi', 'sklearn', 'scipy') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


def test_every_exported_name_exists():
    assert all(getattr(comitia, name).__name__ == name for name in comitia.__all__)
