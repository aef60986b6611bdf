"""A task that dies, hangs or grows harms no other."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.calls import CONSENSUS, document, ended, leftovers, refusal, result, submit
from tests.faults import BUG, CRASH, GARBLED, HOG, SECRET, SPIN
from tests.servers import Service, eventually, has_ended

IDLE = 'comitia_workers{state="idle"} 2'


@pytest.fixture(scope="module")
def service(tmp_path_factory, faults):
    settings = {"worker_memory_bytes": 2**31, "max_attempts": 2, "max_waiting_requests": 1}
    folder = tmp_path_factory.mktemp("faulty")
    with Service(folder, env=faults.env, workers=2, reserve_worker=False, **settings) as service:
        yield service


@pytest.fixture
def threads():
    with ThreadPoolExecutor(4) as threads:
        yield threads


def wait_for_metric(service, sample):
    eventually(lambda: sample in service.http.get("/metrics").text)


def ask(service, **fields):
    return service.http.post("/v1/consensus", json=document(**fields))


@pytest.fixture
def neighbour(service, faults, threads):
    """A request that is under way for the whole test, and has to succeed afterwards."""
    gate = faults.gate()
    answer = threads.submit(ask, service, seed=gate)
    faults.worker(gate)
    yield
    faults.open(gate)
    assert answer.result().json()["labels"] == CONSENSUS


def test_a_killed_worker_fails_its_own_request_only(service, faults, threads, neighbour):
    answer, worker = faults.spinner(lambda: threads.submit(ask, service, seed=SPIN))
    assert service.http.get("/healthz").json()["status"] == "ok"
    worker.kill()
    assert refusal(answer.result()) == (500, "worker_crashed")
    assert ask(service).json()["labels"] == CONSENSUS


def test_an_answer_that_cannot_be_read_costs_no_worker(service):
    for _ in range(3):
        assert refusal(ask(service, seed=GARBLED)) == (500, "internal_error")
    assert ask(service).json()["labels"] == CONSENSUS
    assert SECRET not in service.log.read_text()


def test_killing_idle_workers_costs_no_request(service):
    for worker in service.workers():
        worker.kill()
    assert ask(service).json()["labels"] == CONSENSUS


def test_a_job_whose_worker_is_killed_runs_again(service, faults):
    gate = faults.gate()
    job = submit(service.http, seed=gate)
    faults.worker(gate).kill()
    faults.worker(gate, 2)
    faults.open(gate)
    assert result(service.http, job)["labels"] == CONSENSUS
    assert ended(service.http, job)["attempts"] == 2


@pytest.mark.parametrize(
    ("seed", "code", "attempts"),
    [(CRASH, "worker_crashed", 2), (HOG, "memory_limit", 1), (BUG, "internal_error", 1)],
)
def test_a_hopeless_job_fails_with_its_reason(service, neighbour, seed, code, attempts):
    state = ended(service.http, submit(service.http, seed=seed))
    assert (state["state"], state["error"]["code"], state["attempts"]) == ("failed", code, attempts)
    eventually(lambda: not (service.data_dir / "blobs" / state["id"]).exists())
    assert SECRET not in service.log.read_text() + state["error"]["detail"]


def test_a_cancel_has_ended_native_code_by_the_time_it_answers(service, faults, neighbour):
    job, worker = faults.spinner(lambda: submit(service.http, seed=SPIN))
    eventually(lambda: service.http.get(job).json()["stage"] == "reading")
    assert refusal(service.http.get(f"{job}/result")) == (409, "job_unfinished")
    assert service.http.post(f"{job}/cancel").json()["state"] == "cancelled"
    assert has_ended(worker)
    assert refusal(service.http.get(f"{job}/result")) == (409, "job_cancelled")


def test_deleting_a_running_job_stops_it_and_leaves_nothing(service, faults):
    before = set(leftovers(service.data_dir))
    job, worker = faults.spinner(lambda: submit(service.http, seed=SPIN))
    assert service.http.delete(job).status_code == 204
    assert has_ended(worker)
    assert refusal(service.http.get(job)) == (404, "no_such_job")
    assert set(leftovers(service.data_dir)) <= before
    assert job.rpartition("/")[2].encode() not in (service.data_dir / "comitia.sqlite").read_bytes()


def test_work_stops_when_its_caller_hangs_up(service, faults):
    wait_for_metric(service, IDLE)
    before = len(faults.entries(SPIN))
    with pytest.raises(httpx.ReadTimeout):
        service.http.post("/v1/consensus", json=document(seed=SPIN), timeout=0.5)
    pid = eventually(lambda: faults.entries(SPIN)[before:])[0]
    eventually(lambda: pid not in [worker.pid for worker in service.workers()])


def test_a_full_queue_says_when_to_come_back(service, faults, threads):
    wait_for_metric(service, IDLE)
    gate = faults.gate()
    answers = [threads.submit(ask, service, seed=gate) for _ in range(3)]
    faults.worker(gate, 2)
    wait_for_metric(service, "comitia_waiting_tasks 1")
    refused = ask(service)
    faults.open(gate)
    assert refusal(refused) == (503, "busy")
    assert refused.headers["Retry-After"].isdecimal()
    assert [answer.result().status_code for answer in answers] == [200] * 3


def test_work_past_its_time_is_stopped(tmp_path, faults):
    with Service(tmp_path, env=faults.env, request_seconds=2, job_seconds=2) as service:
        job = submit(service.http, seed=SPIN)
        assert refusal(ask(service, seed=SPIN)) == (413, "time_limit")
        assert ended(service.http, job)["error"]["code"] == "time_limit"
