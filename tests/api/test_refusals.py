import io
import json
import socket
from urllib.parse import urlsplit

import numpy as np
import pytest

from comitia.protocol.requests import CSV, JSON, NPY
from tests.calls import document, leftovers, noisy, npy, post, refusal
from tests.servers import Service, eventually

VALUE = "738291"


def lying_npy():
    file = io.BytesIO()
    header = {"descr": "<i4", "fortran_order": False, "shape": (int(VALUE), 1000)}
    np.lib.format.write_array_header_1_0(file, header)
    return file.getvalue() + bytes(8)


def archive():
    file = io.BytesIO()
    np.savez(file, labels=noisy(10))
    return file.getvalue()


def as_json(**fields):
    return JSON, json.dumps(document(**fields))


BAD = {
    "fraction": (*as_json(labels=[[1, 2], [float(f"{VALUE}.5"), 2], [1, 1]]), "fraction"),
    "fraction in csv": (CSV, f"a,b\n1,2\n{VALUE}.5,2\n1,1\n", "fraction"),
    "ragged": (*as_json(labels=[[1, 2], [int(VALUE)], [1, 1]]), "row 2"),
    "ragged csv": (CSV, f"a,b\n1,2\n1,2\n1,{VALUE},3\n2,1\n1,1\n", "3"),
    "true as a label": (*as_json(labels=[[1, 2], [True, 2], [1, 1]]), "true or false"),
    "nested label": (*as_json(labels=[[1, 2], [[VALUE], 2], [1, 1]]), "row 2"),
    "row that is no list": (*as_json(labels=[[1], VALUE]), "labels[1]"),
    "no rows": (*as_json(labels=[]), "row"),
    "true as k": (*as_json(k=True), "`k`"),
    "k of zero": (*as_json(k=0), "`k`"),
    "k past the rows": (*as_json(k=8), "7 objects"),
    "text as weight": (*as_json(weights=[1, VALUE]), "weights[1]"),
    "unknown field": (*as_json(clusters=VALUE), "`clusters`"),
    "unknown method": (*as_json(method=VALUE), "auto"),
    "repeated id": (*as_json(ids=[VALUE] * 7), "id"),
    "too few names": (*as_json(members=[VALUE]), "members"),
    "broken json": (JSON, f'{{"labels": [[{VALUE},', "json"),
    "lying npy": (NPY, lying_npy(), "header"),
    "pickled npy": (NPY, npy(np.array([[VALUE, None]], object)), "npy"),
    "npz": (NPY, archive(), "npz"),
    "empty body": (NPY, b"", "npy"),
    "form": ("application/x-www-form-urlencoded", f"labels={VALUE}", "content-type"),
}


@pytest.mark.parametrize("route", ["/v1/consensus", "/v1/jobs"])
@pytest.mark.parametrize(("media_type", "content", "cause"), BAD.values(), ids=BAD)
def test_bad_input_is_refused_by_its_cause_and_never_echoed(
    service, route, media_type, content, cause
):
    response = post(service.http, route, content, media_type)
    if response.status_code == 202:  # No worker was free to look at once.
        problem = service.http.get(response.headers["Location"] + "?wait=50").json()["error"]
    else:
        refusal(response)
        problem = response.json()
    assert 400 <= problem["status"] < 500
    assert cause in problem["detail"].lower()
    assert VALUE not in problem["detail"].replace(",", "")
    assert VALUE not in service.log.read_text()


@pytest.mark.parametrize(
    ("query", "code"),
    [
        ("k=three", "invalid_request"),
        ("k=2&k=3", "invalid_request"),
        ("options={", "invalid_request"),
        ("kk=3", "unknown_field"),
    ],
)
def test_a_bad_query_is_refused(service, query, code):
    response = service.http.post(f"/v1/consensus?{query}", headers={"Content-Type": NPY})
    assert refusal(response) == (422, code)


def test_a_query_beside_json_is_refused_rather_than_ignored(service):
    assert refusal(service.http.post("/v1/consensus?k=2", json=document()))[0] == 422


def test_the_frameworks_own_errors_are_problems_too(service):
    assert refusal(service.http.get("/v2/consensus")) == (404, "not_found")
    assert refusal(service.http.get("/v1/consensus")) == (405, "method_not_allowed")
    response = service.http.get("/v1/jobs", params={"limit": VALUE})
    assert refusal(response) == (422, "invalid_request")
    assert VALUE not in response.text


def begin_upload(service, route, media_type, length):
    address = urlsplit(service.url)
    connection = socket.create_connection((address.hostname, address.port))
    connection.sendall(
        f"POST {route} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {service.key}\r\n"
        f"Content-Type: {media_type}\r\nContent-Length: {length}\r\n\r\n".encode()
    )
    return connection


@pytest.mark.parametrize(("media_type", "limit"), [(NPY, 2 * 2**30), (JSON, 32 * 2**20)])
def test_a_body_past_the_default_limit_is_refused_before_it_is_sent(service, media_type, limit):
    with begin_upload(service, "/v1/consensus", media_type, limit + 1) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize(
    ("labels", "query", "limit"),
    [
        (lambda: np.zeros((20_000_001, 1), np.int8), {}, "max_objects"),
        (lambda: np.zeros((300, 2001), np.int8), {}, "max_members"),
        (lambda: np.arange(65_536).repeat(4)[:, None], {}, "max_clusters"),
        (lambda: noisy(2000), {"k": 1001}, "max_k"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_input_just_past_a_default_limit_is_refused_by_name(service, labels, query, limit):
    response = post(service.http, "/v1/consensus", npy(labels()), **query)
    assert refusal(response) == (413, "limit_exceeded")
    assert limit in response.json()["detail"]


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    limits = {"max_body_bytes": 2000, "max_json_bytes": 300, "max_objects": 50, "max_members": 5}
    with Service(tmp_path_factory.mktemp("strict"), reserve_worker=False, **limits) as service:
        yield service


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(
    ("media_type", "start", "filler", "limit"),
    [(JSON, json.dumps(document()), " ", 300), (CSV, "a,b\n1,1\n1,1\n2,2\n2,2", "\n", 2000)],
)
def test_a_body_is_taken_up_to_the_last_byte(strict, chunked, media_type, start, filler, limit):
    def send(size):
        content = start.ljust(size, filler).encode()
        return post(
            strict.http, "/v1/consensus", iter([content]) if chunked else content, media_type
        )

    assert send(limit).status_code == 200
    assert refusal(send(limit + 1)) == (413, "limit_exceeded")


@pytest.mark.parametrize("route", ["/v1/consensus", "/v1/scores"])
def test_configured_limits_reach_the_workers(strict, route):
    assert post(strict.http, route, npy(noisy(50, 5))).status_code == 200
    for shape in [(51, 5), (50, 6)]:
        assert refusal(post(strict.http, route, npy(noisy(*shape)))) == (413, "limit_exceeded")


def test_an_upload_cut_short_leaves_no_job_and_no_file(strict):
    with begin_upload(strict, "/v1/jobs", CSV, 1000) as connection:
        connection.sendall(b"a,b\n1,1\n1,1\n2,2\n2,2\n")
        eventually(lambda: leftovers(strict.data_dir))
    eventually(lambda: "connection_lost" in strict.log.read_text())
    assert strict.http.get("/v1/jobs").json()["jobs"] == []
    assert leftovers(strict.data_dir) == []
