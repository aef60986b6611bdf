"""A database or a bucket that hangs or refuses. The service says so, and recovers by itself."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import psutil
import psycopg
import pytest

import comitia
from comitia.protocol.keys import token_digest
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
from tests.client.relay import Relay
from tests.clusters import blobs_in, new_database, through
from tests.servers import Service, eventually, has_ended

AWAY = (503, "store_unavailable")

FREEZE_WITH_THE_LOCK = """
import os, signal
from comitia_service.settings import Settings
from comitia_service.store import database, ledger

replica = database.Database(Settings())
replica.failures.opening = False
with replica.transaction() as connection:
    ledger.lock_key(connection, "first")
    print(flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)
"""


@pytest.fixture(scope="module")
def database(own_server):
    with Relay(own_server.port, record=False) as relay:
        yield relay


@pytest.fixture(scope="module")
def s3(bucket):
    with Relay(httpx.URL(bucket["s3_endpoint"]).port, record=False) as relay:
        yield relay


@pytest.fixture(scope="module")
def stored(bucket):
    return bucket | {"blob_url": "s3://labels/outages"}


@pytest.fixture(scope="module")
def running(tmp_path_factory, own_server, database, stored, s3, faults):
    settings = {"store_seconds": 1.5, "lease_seconds": 4, "reserve_worker": False}
    with new_database(own_server.url) as url:
        settings |= stored | {"database_url": through(database, url), "s3_endpoint": s3.url}
        with Service(tmp_path_factory.mktemp("outages"), env=faults.env, **settings) as service:
            yield service


@pytest.fixture
def service(running):
    recover(running)
    return running


def recover(service):
    service.wait_for(lambda: service.http.get("/readyz").is_success)


def id_of(job):
    return job.rpartition("/")[2]


@contextmanager
def read_only(server):
    def configure(change, value):
        with psycopg.connect(server.url, autocommit=True) as admin:
            admin.execute("SET default_transaction_read_only = off")
            admin.execute(f"ALTER SYSTEM {change} default_transaction_read_only {value}")
            admin.execute("SELECT pg_reload_conf()")

    configure("SET", "= on")
    try:
        yield
    finally:
        configure("RESET", "")


def test_a_frozen_database_gives_503_and_costs_a_running_job_nothing(service, own_server, faults):
    gate = faults.gate()
    job = submit(service.http, seed=gate)
    faults.worker(gate)
    with own_server.frozen(), ThreadPoolExecutor(40) as threads:
        faults.open(gate)
        assert set(map(refusal, threads.map(service.http.get, [job] * 40))) == {AWAY}
        assert refusal(service.http.get("/readyz")) == AWAY
        assert refusal(service.http.post("/v1/jobs", json=document())) == AWAY
        assert service.http.get("/healthz").is_success
        assert service.http.post("/v1/consensus", json=document()).json()["labels"] == CONSENSUS
    recover(service)
    assert result(service.http, job)["labels"] == CONSENSUS
    assert len(faults.entries(gate)) == 1


def test_a_replica_that_freezes_in_a_transaction_loses_its_locks(service):
    command = [sys.executable, "-c", FREEZE_WITH_THE_LOCK]
    with psutil.Popen(command, env=service.env, stdout=subprocess.PIPE) as replica:
        try:
            assert replica.stdout.readline()
            eventually(lambda: service.http.post("/v1/jobs", json=document()).status_code == 202)
            assert replica.status() == psutil.STATUS_STOPPED
        finally:
            replica.kill()


def test_a_read_only_database_gives_503_until_it_takes_writes_again(service, own_server):
    with read_only(own_server):
        service.wait_for(lambda: service.http.get("/readyz").status_code == 503)
        assert refusal(service.http.post("/v1/jobs", json=document())) == AWAY
    recover(service)
    assert result(service.http, submit(service.http))["labels"] == CONSENSUS


def test_a_lost_reply_to_a_commit_doubles_nothing(service, database, tmp_path):
    with comitia.Client(service.url, service.key) as client:
        before = {job.id for job in client.jobs()}
        database.lose_answer_after(token_digest("once").encode(), b"COMMIT")
        job = client.submit(LABELS, k=3, idempotency_key="once")
        assert not database.cue
        assert {each.id for each in client.jobs()} - before == {job.id}

        database.lose_answer_after(b"only-one", b"COMMIT")
        with suppress(comitia.Unavailable):
            client.create_study("only-one", ["a", "b"], tmp_path).close()
        assert not database.cue
        assert [study.terms.name for study in client.studies()] == ["only-one"]


def test_a_lost_reply_to_a_jobs_last_commit_keeps_its_result(service, database, stored, faults):
    eventually(lambda: all(j["finished_at"] for j in service.http.get("/v1/jobs").json()["jobs"]))
    database.lose_answer_after(b"succeeded", b"COMMIT")
    job = submit(service.http)
    assert ended(service.http, job)["attempts"] == 1
    assert not database.cue
    eventually(lambda: not blobs_in(stored, f"{id_of(job)}/input"))
    assert result(service.http, job)["labels"] == CONSENSUS


def test_an_erasure_that_the_bucket_refuses_is_done_once_it_can_be(service, s3, stored):
    s3.refused = b"?delete"
    try:
        kept, erased = submit(service.http), submit(service.http)
        assert result(service.http, kept)["labels"] == CONSENSUS
        assert service.http.delete(erased).status_code == 202
        assert refusal(service.http.get(erased)) == (404, "no_such_job")
        assert "comitia_owed_erasures 0" not in service.http.get("/metrics").text
        service.kill()
        inputs = [f"{id_of(kept)}/input", id_of(erased)]
        assert all(blobs_in(stored, folder) for folder in inputs)
    finally:
        s3.refused = None
    service.start()
    eventually(lambda: not any(blobs_in(stored, folder) for folder in inputs))
    eventually(lambda: "comitia_owed_erasures 0" in service.http.get("/metrics").text)
    assert result(service.http, kept)["labels"] == CONSENSUS


def test_a_stalled_bucket_gives_503_and_costs_a_running_job_nothing(service, s3, faults):
    done, gate = submit(service.http), faults.gate()
    job = submit(service.http, seed=gate)
    faults.worker(gate)
    with s3.stalled(), ThreadPoolExecutor() as threads:
        faults.open(gate)
        answers = [
            threads.submit(service.http.post, "/v1/jobs", json=document()),
            threads.submit(post, service.http, "/v1/jobs", npy(noisy(500_000))),
            threads.submit(service.http.get, f"{done}/result"),
            threads.submit(service.http.get, "/readyz"),
        ]
        assert {refusal(answer.result()) for answer in answers} == {AWAY}
    recover(service)
    assert result(service.http, job)["labels"] == CONSENSUS
    assert len(faults.entries(gate)) == 1


def test_a_bucket_that_refuses_only_writes_shows_in_readiness(service, s3):
    s3.refused = b"PUT /"
    try:
        assert refusal(service.http.post("/v1/jobs", json=document())) == AWAY
        assert refusal(service.http.get("/readyz")) == AWAY
    finally:
        s3.refused = None


def test_sigterm_ends_a_service_whose_storage_is_frozen(service, own_server, s3, faults):
    gate = faults.gate()
    job = submit(service.http, seed=gate)
    worker = faults.worker(gate)
    with own_server.frozen(), s3.stalled():
        assert service.stop() == 0
    assert has_ended(worker)
    faults.open(gate)
    assert result(service.start().http, job)["labels"] == CONSENSUS
