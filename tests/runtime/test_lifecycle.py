import ssl
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from comitia.protocol.keys import local_key, local_url
from tests.calls import CONSENSUS, document, ended, leftovers, refusal, result, submit
from tests.faults import SPIN
from tests.servers import COMMAND, Service, accepts, environment, eventually, has_ended, run_command


def test_after_kill_9_no_worker_is_left_and_every_job_ends_once(tmp_path, faults):
    with (
        Service(tmp_path, env=faults.env, lease_seconds=2) as service,
        ThreadPoolExecutor() as threads,
    ):
        done = submit(service.http)
        ended(service.http, done)
        gate = faults.gate()
        running, queued = submit(service.http, seed=gate), submit(service.http)
        faults.worker(gate)
        faults.spinner(
            lambda: threads.submit(service.http.post, "/v1/consensus", json=document(seed=SPIN))
        )
        workers = service.workers()
        service.kill()
        eventually(lambda: all(map(has_ended, workers)))
        orphan = service.data_dir / "blobs" / ("0" * 32)
        orphan.mkdir()

        faults.open(gate)
        service.start()
        for job, attempts in [(done, 1), (running, 2), (queued, 1)]:
            assert result(service.http, job)["labels"] == CONSENSUS
            assert ended(service.http, job)["attempts"] == attempts
        eventually(lambda: len(leftovers(service.data_dir)) == 3)
        assert not orphan.exists()


def test_sigterm_lets_work_finish_and_hands_back_what_does_not(tmp_path, faults):
    settings = {"stop_seconds": 3, "max_attempts": 1, "lease_seconds": 3600}
    with Service(tmp_path, env=faults.env, **settings) as service, ThreadPoolExecutor() as threads:
        slow, brief = faults.gate(), faults.gate()
        job = submit(service.http, seed=slow)
        faults.worker(slow)
        answer = threads.submit(service.http.post, "/v1/consensus", json=document(seed=brief))
        faults.worker(brief)
        workers = service.workers()
        service.process.terminate()
        eventually(lambda: not accepts(httpx.URL(service.url).port))
        faults.open(brief)
        assert answer.result().json()["labels"] == CONSENSUS
        assert service.process.wait() == 0
        assert all(map(has_ended, workers))

        faults.open(slow)
        assert result(service.start().http, job)["labels"] == CONSENSUS


def test_an_expired_job_leaves_no_trace(tmp_path):
    with Service(tmp_path, job_ttl_seconds=0.5, reserve_worker=False) as service:
        job = submit(service.http)
        eventually(lambda: "Job data erased" in service.log.read_text())
        assert refusal(service.http.get(job)) == (404, "no_such_job")
        eventually(lambda: not leftovers(service.data_dir))
        for path in service.data_dir.glob("comitia.sqlite*"):
            assert job.rpartition("/")[2].encode() not in path.read_bytes()


def test_a_first_start_with_tls_makes_a_key_that_only_its_own_address_gets(tmp_path, monkeypatch):
    assert run_command("certificates", tmp_path / "tls", "--host", "127.0.0.1").returncode == 0
    trust = ssl.create_default_context(cafile=tmp_path / "tls/service-ca.pem")
    trust.verify_flags |= ssl.VERIFY_X509_STRICT
    arguments = ["--tls-cert", tmp_path / "tls/service.pem", "--require-key"]
    with Service(tmp_path, *arguments, api_key=None, verify=trust) as service:
        key_file = service.data_dir / "api-key"
        assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
        assert str(key_file) in service.log.read_text()
        assert service.key not in service.log.read_text()
        assert service.http.post("/v1/consensus", json=document()).json()["labels"] == CONSENSUS
        with service.client(None) as stranger:
            assert refusal(stranger.get("/v1/methods")) == (401, "key_required")

        monkeypatch.setenv("COMITIA_DATA_DIR", str(service.data_dir))
        assert local_url() == service.url
        assert service.url.startswith("https://")
        assert local_key(f"{service.url}/") == service.key
        for other in (service.url + "0", service.url.replace("127.0.0.1", "comitia.example")):
            assert local_key(other) is None
        assert run_command("ready", data_dir=service.data_dir).returncode == 0

        second = run_command("serve", "--port", 0, data_dir=service.data_dir)
        assert "Another Comitia process is using" in second.stderr
        service.kill()
        assert local_key(service.url) is None
        assert run_command("ready", data_dir=service.data_dir).returncode == 1


def test_a_private_service_goes_with_its_client_and_takes_its_folder_along(tmp_path):
    folder = tmp_path / "private"
    with psutil.Popen(
        [*COMMAND, "serve", "--private", "--data-dir", folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment(api_key="key", database_url="postgresql://127.0.0.1:1/ignored"),
    ) as process:
        url = process.stdout.readline().decode().strip()
        with httpx.Client(base_url=url, timeout=180, trust_env=False) as http:
            assert http.get("/v1/methods").status_code == 401
            assert http.get("/v1/methods", headers={"Authorization": "Bearer key"}).is_success
        (worker,) = process.children()
        process.stdin.close()
        assert process.wait(60) == 0
    assert has_ended(worker)
    assert not folder.exists()


def test_a_private_service_refuses_a_folder_that_holds_something(tmp_path):
    (tmp_path / "thesis.txt").touch()
    assert "must be empty" in run_command("serve", "--private", "--data-dir", tmp_path).stdout
    assert (tmp_path / "thesis.txt").exists()


def test_a_start_that_has_to_compile_says_so_and_is_not_ready_meanwhile(tmp_path):
    service = Service(tmp_path, env={"NUMBA_CACHE_DIR": str(tmp_path / "cache")})
    try:
        service.start(wait=False)
        (worker,) = service.workers()
        worker.suspend()
        assert service.http.get("/healthz").is_success
        assert refusal(service.http.get("/readyz")) == (503, "starting")
        assert "compiling" in service.log.read_text()
    finally:
        assert service.stop() == 0


@pytest.mark.parametrize(
    ("arguments", "settings", "cause"),
    [
        (["serve"], {"dask_scheduler": "tcp://127.0.0.1:1"}, "COMITIA_DATABASE_URL"),
        (["serve", "--workers", "0"], {}, "COMITIA_WORKERS"),
        (["serve", "--tls-cert", __file__], {}, "PEM"),
        (["serve"], {"database_url": "postgres://me:hunter2@[broken/db"}, "must look like"),
        (["keys", "list"], {"database_url": "postgres://me:hunter2@127.0.0.1:1/db"}, "refused"),
        (["worker"], {}, "COMITIA_DASK_SCHEDULER"),
        (["scheduler", "--host", "0.0.0.0"], {}, "certificates"),
    ],
)
def test_a_command_that_cannot_work_says_why_in_one_line(tmp_path, arguments, settings, cause):
    done = run_command(*arguments, data_dir=tmp_path, port=0, log_level="error", **settings)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert cause in line
    assert "hunter2" not in line
