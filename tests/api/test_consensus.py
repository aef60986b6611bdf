import csv
import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import normalized_mutual_info_score

from comitia.protocol.encoding import read_arrow
from comitia.protocol.parameters import ConsensusParameters
from comitia.protocol.requests import ARROW, CSV, JSON, NPY, PARQUET, to_query
from comitia.protocol.tables import TableOptions
from tests.calls import CONSENSUS, LABELS, document, leftovers, noisy, npy, post, refusal
from tests.servers import eventually

MATRIX = np.array([[-1 if label is None else label for label in row] for row in LABELS])
TABLE = "id,a,b,c,d\n" + "".join(
    f"p{n}," + ",".join("" if label is None else f"type{label}" for label in row) + "\n"
    for n, row in enumerate(LABELS)
)


def parquet():
    file = io.BytesIO()
    pq.write_table(pa.table(dict(zip("abcd", zip(*LABELS, strict=True), strict=True))), file)
    return file.getvalue()


def test_the_published_example_gives_the_published_answer(service):
    answer = service.http.post("/v1/consensus", json=document(members=list("wxyz"))).json()
    assert answer["labels"] == CONSENSUS
    assert answer["anmi"] == pytest.approx(0.7178, abs=5e-5)
    assert answer["n_labels"] == [4, 4, 3, 4, 4, 3, 3]
    assert [member["name"] for member in answer["members"]] == list("wxyz")


@pytest.mark.parametrize(
    ("media_type", "content"),
    [
        (f"{CSV}; charset=utf-8", TABLE),
        (PARQUET, parquet()),
        (NPY, npy(MATRIX.astype(np.int8))),
        (NPY, npy(np.asfortranarray(MATRIX.astype(">i8")))),
    ],
    ids=["csv", "parquet", "npy", "big-endian-fortran-npy"],
)
def test_every_input_format_gives_the_same_answer(service, media_type, content):
    expected = service.http.post("/v1/consensus", json=document()).json()
    answer = post(service.http, "/v1/consensus", content, media_type, k=3).json()
    for field in ("labels", "confidence", "anmi"):
        assert answer[field] == expected[field]


def test_every_output_format_holds_the_same_answer(service):
    ids = ["=1+1", *"bcdefgh"]
    body = json.dumps(document(labels=[*LABELS, [None] * 4], ids=ids, include=["memberships"]))
    as_json, as_csv, as_arrow = (
        post(service.http, "/v1/consensus", body, JSON, accept) for accept in (JSON, CSV, ARROW)
    )
    answer, binary = as_json.json(), read_arrow(as_arrow.content)
    rows = list(csv.DictReader(io.StringIO(as_csv.text)))
    assert answer["labels"] == [*CONSENSUS, None]
    assert binary.objects.labels.tolist() == [*CONSENSUS, -1]
    assert [row["label"] for row in rows] == [*map(str, CONSENSUS), ""]
    assert answer["ids"] == binary.ids.to_pylist() == ids
    assert rows[0]["id"] == "'=1+1"
    assert binary.summary.anmi == answer["anmi"]
    np.testing.assert_allclose(
        np.array(answer["memberships"], float), binary.objects.memberships, atol=1e-6
    )


@pytest.mark.parametrize(
    ("accept", "chosen"),
    [
        ("text/csv;q=0.2, application/json", JSON),
        ("*/*, text/csv", CSV),
        ("text/csv;q=0", JSON),
        ("text/html, */*;q=0.8", JSON),
    ],
)
def test_accept_is_weighed(service, accept, chosen):
    response = post(service.http, "/v1/consensus", TABLE, CSV, accept, k=3)
    assert response.headers["Content-Type"].startswith(chosen)


def test_a_large_chunked_upload_is_answered_and_leaves_nothing(service):
    labels = noisy(400_000, members=24)
    content = npy(labels)
    chunks = (content[start : start + 70_001] for start in range(0, len(content), 70_001))
    answer = post(service.http, "/v1/consensus", chunks, k=4, confidence=False).json()
    majority = np.array([(labels == group).sum(axis=1) for group in range(4)]).argmax(axis=0)
    assert normalized_mutual_info_score(majority, answer["labels"]) > 0.99
    assert answer["confidence"] is None
    eventually(lambda: not [path for path in leftovers(service.data_dir) if "tmp" in path.name])


def test_a_weight_for_each_of_the_most_members_fits_the_url(service):
    weights = np.random.default_rng(0).uniform(1e-6, 1e-5, 2000)
    query = to_query(
        ConsensusParameters(k=4, weights=weights.tolist()), TableOptions(transpose=False)
    )
    answer = service.http.post(
        "/v1/consensus", params=query, content=npy(noisy(200, 2000)), headers={"Content-Type": NPY}
    ).json()
    assert len(answer["members"]) == 2000


def test_scores_agree_between_json_and_named_columns(service):
    truth = list("aaabbbc")
    from_json = service.http.post(
        "/v1/scores", json={"labels": LABELS, "partitions": [CONSENSUS], "truth": truth}
    ).json()
    extra = ["found,known", *(f"{p},{t}" for p, t in zip(CONSENSUS, truth, strict=True))]
    table = "\n".join(map(",".join, zip(TABLE.splitlines(), extra, strict=True)))
    from_csv = post(service.http, "/v1/scores", table, CSV, partition="found", truth="known").json()
    for scores in (from_json, from_csv):
        (partition,) = scores["partitions"]
        assert partition["anmi"] == pytest.approx(0.7178, abs=5e-5)
        assert partition["error_rate"] == pytest.approx(1 / 7)
        assert len(scores["committee"]["members"]) == 4


def test_scores_refuse_partitions_that_do_not_fit(service):
    short = service.http.post("/v1/scores", json={"labels": LABELS, "partitions": [[0, 1]]})
    assert refusal(short) == (422, "bad_shape")
    unknown = post(service.http, "/v1/scores", TABLE, CSV, partition="e")
    assert refusal(unknown) == (422, "unknown_column")


def test_methods_are_listed(service):
    names = [method["name"] for method in service.http.get("/v1/methods").json()["methods"]]
    assert {"auto", "average"} <= set(names)


def test_the_api_process_loads_no_numba(service):
    service.http.get("/v1/methods").raise_for_status()
    assert not [part for part in service.process.memory_maps() if "llvmlite" in part.path]
