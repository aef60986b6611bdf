"""Workers that cannot start, or cannot limit their memory."""

import pytest

from comitia.protocol.requests import ARROW
from tests.calls import CONSENSUS, document, noisy, npy, post, refusal, result, submit
from tests.faults import SWELL, Faults
from tests.servers import Service, eventually, run_command


@pytest.fixture
def faults(tmp_path):
    return Faults(tmp_path)


@pytest.mark.parametrize(
    ("fault", "seconds", "cause"),
    [("crash", 600, "Segmentation fault"), ("no numba", 600, "numba"), ("hang", 0.1, "not warm")],
)
def test_a_start_without_workers_ends_with_the_cause(tmp_path, faults, fault, seconds, cause):
    faults.at_start(fault)
    settings = {"data_dir": tmp_path / "data", "port": 0, "log_level": "error"}
    done = run_command("serve", env=faults.env, start_seconds=seconds, **settings)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert line.startswith("Error: No worker can start")
    assert cause in line


def test_while_replacements_keep_dying_callers_get_503_and_jobs_wait(tmp_path, faults):
    with Service(tmp_path, env=faults.env, reserve_worker=False, wait_seconds=3600) as service:
        faults.at_start("crash")
        service.workers()[0].kill()
        eventually(lambda: "failed to start" in service.log.read_text())
        assert refusal(service.http.post("/v1/consensus", json=document())) == (503, "starting")
        assert refusal(service.http.get("/readyz")) == (503, "starting")
        job = submit(service.http)
        assert "# TYPE comitia_replaced_workers_total counter" in service.http.get("/metrics").text
        faults.at_start("")
        assert result(service.http, job)["labels"] == CONSENSUS
        assert service.http.get("/readyz").is_success


def test_many_threads_fit_into_a_small_memory_limit(tmp_path):
    with Service(tmp_path, reserve_worker=False, worker_memory_bytes=2**29, threads=64) as service:
        answer = post(service.http, "/v1/consensus", npy(noisy(400_000, 100)), accept=ARROW, k=4)
        assert answer.status_code == 200


def test_where_the_system_refuses_a_memory_limit_the_worker_keeps_it_itself(tmp_path, faults):
    faults.at_start("no rlimit")
    settings = {"reserve_worker": False, "worker_memory_bytes": 2**29}
    with Service(tmp_path, env=faults.env, **settings) as service:
        assert service.http.post("/v1/consensus", json=document()).json()["labels"] == CONSENSUS
        swollen = service.http.post("/v1/consensus", json=document(seed=SWELL))
        assert refusal(swollen) == (413, "memory_limit")
