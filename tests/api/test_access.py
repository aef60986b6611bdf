import json
import stat

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.calls import CONSENSUS, document, refusal, result, submit
from tests.servers import eventually


@pytest.fixture(scope="module")
def stranger(service):
    with service.client(None) as http:
        yield http


@pytest.mark.parametrize(
    "headers",
    [{}, {"Host": "localhost:1"}, {"Host": "[::1]:80"}, {"Origin": "http://localhost:3000"}],
)
def test_a_local_caller_needs_no_key_for_what_is_not_kept(stranger, headers):
    response = stranger.post("/v1/consensus", json=document(), headers=headers)
    assert response.json()["labels"] == CONSENSUS


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "comitia.example"},
        {"Host": "localhost.example"},
        {"Host": "[broken"},
        {"Origin": "https://site.example"},
        {"Origin": "null"},
        {"X-Forwarded-For": "127.0.0.1"},
        {"X-Forwarded-Proto": "https"},
        {"X-Real-IP": "127.0.0.1"},
        {"Forwarded": "for=127.0.0.1"},
    ],
)
def test_a_caller_who_may_be_remote_needs_a_key(service, stranger, headers):
    response = stranger.post("/v1/consensus", json=document(), headers=headers)
    assert refusal(response) == (401, "key_required")
    assert response.headers["WWW-Authenticate"] == "Bearer"
    assert service.http.post("/v1/consensus", json=document(), headers=headers).is_success


def test_every_other_route_needs_a_key(service, stranger):
    job_id = submit(service.http).rpartition("/")[2]
    paths = stranger.get("/openapi.json").json()["paths"]
    keyless = {"/v1/consensus", "/v1/scores", "/v1/methods", "/healthz", "/readyz"}
    assert {"/metrics", "/v1/jobs/{job_id}/result"} < paths.keys() - keyless
    for path in paths.keys() - keyless:
        route = path.format(job_id=job_id, study_id=job_id, owner="a", number=1)
        for method in paths[path]:
            assert refusal(stranger.request(method, route))[0] == 401, (method, path)
    assert refusal(stranger.get("/v1/jobs", params={"api_key": service.key}))[0] == 401


def test_one_key_can_neither_see_nor_touch_anothers_job_and_ends_when_revoked(service):
    job = submit(service.http)
    result(service.http, job)
    key = service.keys("create", "[bold]colleague")
    with service.client(key) as other:
        assert other.get("/v1/jobs").json()["jobs"] == []
        for method, route in [
            ("GET", ""),
            ("GET", "/result"),
            ("GET", "/report"),
            ("POST", "/assign"),
            ("POST", "/cancel"),
            ("DELETE", ""),
        ]:
            assert refusal(other.request(method, job + route)) == (404, "no_such_job")
        assert result(service.http, job)["labels"] == CONSENSUS

        listing = service.keys("list")
        (row,) = [line for line in listing.splitlines() if "[bold]colleague" in line]
        service.keys("revoke", row.split()[0])
        assert refusal(other.get("/v1/jobs")) == (401, "invalid_key")
    stored = (service.data_dir / "comitia.sqlite").read_bytes().decode("latin-1")
    for text in (listing, stored, service.log.read_text()):
        assert key not in text
        assert service.key not in text


def test_the_data_folder_is_private(service):
    result(service.http, submit(service.http))
    assert stat.S_IMODE(service.data_dir.stat().st_mode) == 0o700
    for path in [service.data_dir / "comitia.sqlite", *service.data_dir.glob("blobs/*/1/*")]:
        assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_request_is_logged_by_id_and_counted_by_route(service):
    job = submit(service.http, ids=[f"patient-{n}" for n in range(7)])
    result(service.http, job)
    request_id = service.http.get(job).headers["X-Request-ID"]
    lines = eventually(lambda: [x for x in service.log.read_text().splitlines() if request_id in x])
    entry = json.loads(lines[0])
    assert (entry["route"], entry["status"], entry["key"]) == ("/v1/jobs/{job_id}", 200, "first")

    text = service.http.get("/metrics").text
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["comitia_requests_total", "GET", "/v1/jobs/{job_id}", "200"] >= 1
    assert samples["comitia_jobs", "succeeded"] >= 1
    assert samples["comitia_stored_bytes",] > 0
    assert job.rpartition("/")[2] not in text
    assert "patient-" not in text + service.log.read_text()
