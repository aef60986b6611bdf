"""Quotas, turns and room on disk."""

import resource

import pytest

from comitia.protocol.requests import NPY
from tests.calls import (
    CONSENSUS,
    document,
    ended,
    leftovers,
    noisy,
    npy,
    post,
    refusal,
    result,
    submit,
)
from tests.servers import Service, eventually

LARGE = npy(noisy(100_000, 90))


@pytest.fixture(scope="module")
def service(tmp_path_factory, faults):
    with Service(tmp_path_factory.mktemp("shared"), env=faults.env) as service:
        yield service


@pytest.fixture(scope="module")
def modest(service):
    key = service.keys("create", "modest", "--max-queued-jobs", 2, "--max-stored-bytes", 100_000)
    with service.client(key) as http:
        yield http


def test_long_jobs_of_one_key_do_not_starve_another(service, modest, faults):
    gate = faults.gate()
    long = [submit(service.http, seed=gate) for _ in range(3)]
    faults.worker(gate)
    remote = {"X-Forwarded-For": "127.0.0.1"}
    assert modest.post("/v1/consensus", json=document(), headers=remote).is_success
    assert result(modest, submit(modest))["labels"] == CONSENSUS
    assert [service.http.get(job).json()["state"] for job in long] == ["running", *["queued"] * 2]
    faults.open(gate)
    for job in long:
        assert result(service.http, job)["labels"] == CONSENSUS


def test_a_keys_queue_is_limited_but_a_repeat_is_still_answered(modest, faults):
    def send(name):
        return modest.post("/v1/jobs", json=document(seed=gate), headers={"Idempotency-Key": name})

    gate = faults.gate()
    jobs = [send("running")]
    faults.worker(gate)
    jobs += [send("first"), send("second")]
    assert [job.status_code for job in jobs] == [202] * 3
    assert refusal(send("third")) == (429, "queue_quota")
    assert send("second").json()["id"] == jobs[2].json()["id"]
    faults.open(gate)
    for job in jobs:
        ended(modest, job.headers["Location"])


def test_a_keys_bytes_are_limited_until_it_deletes(modest):
    for job in modest.get("/v1/jobs").json()["jobs"]:
        modest.delete(f"/v1/jobs/{job['id']}")
    exactly = npy(noisy((100_000 - 128) // 8, 8))
    assert len(exactly) == 100_000
    assert refusal(post(modest, "/v1/jobs", npy(noisy(99_873, 1)))) == (429, "storage_quota")
    assert refusal(post(modest, "/v1/jobs", LARGE)) == (429, "storage_quota")
    job = post(modest, "/v1/jobs", exactly, k=4).headers["Location"]
    assert refusal(post(modest, "/v1/jobs", exactly)) == (429, "storage_quota")
    modest.delete(job)
    assert result(modest, submit(modest))["labels"] == CONSENSUS


def test_a_large_job_is_judged_by_its_header_before_it_is_stored(service):
    eventually(lambda: 'state="idle"} 2' in service.http.get("/metrics").text)
    assert refusal(post(service.http, "/v1/jobs", LARGE, k=1001)) == (413, "limit_exceeded")
    assert refusal(post(service.http, "/v1/jobs", LARGE[:-1]))[0] == 422


@pytest.fixture
def cramp():
    """Let a process write no file past a size, which fails a write as a full disk does."""
    processes = []

    def cramp(process, size):
        process.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
        processes.append(process)

    if not hasattr(resource, "prlimit"):
        pytest.skip("only Linux can limit another process")
    yield cramp
    for process in processes:
        process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


def test_an_upload_without_room_is_refused_and_leaves_nothing(service, cramp):
    before = service.http.get("/v1/jobs").json(), set(leftovers(service.data_dir))
    cramp(service.process, 2**20)
    for route in ("/v1/jobs", "/v1/consensus"):
        assert refusal(post(service.http, route, LARGE, NPY)) == (507, "storage_full")
    assert service.http.get("/v1/jobs").json() == before[0]
    assert set(leftovers(service.data_dir)) <= before[1]


def test_a_result_without_room_fails_the_job_and_leaves_nothing(service, cramp):
    eventually(lambda: len(service.workers()) == 2)
    for worker in service.workers():
        cramp(worker, 100_000)
    before = set(leftovers(service.data_dir))
    job = post(service.http, "/v1/jobs", npy(noisy(20_000)), k=4).headers["Location"]
    assert ended(service.http, job)["error"]["code"] == "storage_full"
    eventually(lambda: set(leftovers(service.data_dir)) <= before)
    assert result(service.http, submit(service.http))["labels"] == CONSENSUS
