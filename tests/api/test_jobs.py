import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from comitia.protocol.encoding import read_arrow
from comitia.protocol.requests import ARROW, CSV, JSON
from tests.calls import (
    CONSENSUS,
    LABELS,
    document,
    ended,
    noisy,
    npy,
    post,
    refusal,
    result,
    submit,
)

TEXT = [[label and f"type{label}" for label in row] for row in LABELS]


@pytest.fixture(scope="module")
def http(service):
    with service.client(service.keys("create", "jobs")) as http:
        yield http


@pytest.fixture(scope="module")
def named(http):
    job = submit(http, labels=TEXT, members=list("abcd"), ids=["<script>", *"123456"])
    ended(http, job)
    return job


def test_a_job_gives_what_the_direct_request_gives(http):
    content, query = npy(noisy(3000)), {"seed": 5, "include": "runner_up"}
    accepted = post(http, "/v1/jobs", content, **query)
    job = accepted.headers["Location"]
    assert (accepted.status_code, job) == (202, f"/v1/jobs/{accepted.json()['id']}")
    state = ended(http, job)
    assert (state["state"], state["progress"], state["attempts"]) == ("succeeded", 1, 1)
    for accept in (JSON, CSV, ARROW):
        direct = post(http, "/v1/consensus", content, accept=accept, **query)
        assert http.get(f"{job}/result", headers={"Accept": accept}).content == direct.content


def test_the_report_keeps_ids_as_text_and_may_load_nothing(http, named):
    response = http.get(f"{named}/report")
    assert response.headers["Content-Type"].startswith("text/html")
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    assert "<svg" in response.text
    assert "<script>" not in response.text


def test_new_rows_are_placed_by_the_names_of_labels_and_members(http, named):
    rows = [TEXT[5], TEXT[0], ["unseen"] * 4]
    backwards = [row[::-1] for row in rows]
    table = "id,d,c,b,a\nx,,type3,type1,type3\ny,type1,type1,type2,type1\nz,q,q,q,q\n"
    for media_type, content in [
        (JSON, json.dumps({"labels": rows})),
        (JSON, json.dumps({"labels": backwards, "members": list("dcba")})),
        (CSV, table),
    ]:
        assert post(http, f"{named}/assign", content, media_type).json()["labels"] == [2, 0, None]
    placed = read_arrow(post(http, f"{named}/assign", table, CSV, ARROW).content)
    assert placed.ids.to_pylist() == list("xyz")


@pytest.mark.parametrize("fields", [{"labels": [["a"]]}, {"labels": TEXT, "members": list("abcx")}])
def test_new_rows_with_other_members_are_refused(http, named, fields):
    assert refusal(http.post(f"{named}/assign", json=fields)) == (422, "members_differ")


def test_an_upload_repeated_even_at_once_is_one_job(service, http):
    def send(http, **fields):
        return http.post("/v1/jobs", json=document(**fields), headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(4) as threads:
        (job,) = {response.headers["Location"] for response in threads.map(send, [http] * 4)}
    assert result(http, job)["labels"] == CONSENSUS
    assert send(http).headers["Location"] == job
    assert refusal(send(http, seed=1)) == (409, "idempotency_key_reused")
    assert send(service.http).headers["Location"] != job


def test_pages_list_each_job_once_newest_first(http):
    jobs = [submit(http, seed=seed) for seed in range(5)]
    listed, query = [], {"limit": 2}
    while True:
        page = http.get("/v1/jobs", params=query).json()
        listed += [f"/v1/jobs/{job['id']}" for job in page["jobs"]]
        if not page["next"]:
            break
        query["cursor"] = page["next"]
    assert listed[:5] == jobs[::-1]
    assert len(listed) == len(set(listed)) == len(http.get("/v1/jobs").json()["jobs"])
    assert http.get("/v1/jobs", params={"state": "cancelled"}).json()["jobs"] == []


def test_input_that_cannot_be_used_fails_the_job_with_the_reason(http):
    job = submit(http, labels=[[0, None], [1, None], [None, 0], [None, 1]], k=2)
    state = ended(http, job)
    assert (state["state"], state["attempts"], state["error"]["status"]) == ("failed", 1, 422)
    assert refusal(http.get(f"{job}/result")) == (409, "job_failed")


def test_cancelling_a_finished_job_keeps_its_result(http, named):
    assert http.post(f"{named}/cancel").json()["state"] == "succeeded"
    assert result(http, named)["labels"] == CONSENSUS
