import re
import ssl
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import comitia
from comitia.client.connection import Connection, checked_url
from comitia_service.runtime.certificates import write_certificates
from tests.client.relay import BUSY
from tests.faults import Faults
from tests.servers import Service, eventually, has_ended

ROWS = [[0, 0], [0, 0], [1, 1], [1, 1]]

AS_ON_WINDOWS = f"""
import importlib, os, pkgutil, platform, subprocess, sys
import comitia, numba, sklearn.cluster

sys.modules.update(dict.fromkeys(["fcntl", "grp", "pwd", "resource", "uvloop"]))
del os.fork, os.getuid, os.register_at_fork, os.sched_getaffinity
platform.system = lambda: "Windows"
for module in pkgutil.walk_packages(comitia.__path__, "comitia."):
    if module.name != "comitia.__main__":
        importlib.import_module(module.name)
print(comitia.Client(sys.argv[1], "unneeded").consensus({ROWS}).k)
print(comitia.consensus({ROWS}).k)
comitia.Client().submit({ROWS})
"""


@pytest.mark.parametrize(
    "url", ["http://example.org", "http://192.0.2.1:8000", "http://localhost.example.org"]
)
def test_plain_http_to_another_machine_is_refused_before_connecting(url):
    with pytest.raises(comitia.InvalidInput, match="allow_http="):
        comitia.Client(url)
    assert checked_url(url, allow_http=True) == url


@pytest.mark.parametrize(
    "url", ["http://localhost:1", "http://127.0.0.1:1", "http://[::1]:1", "https://example.org/api"]
)
def test_loopback_and_https_need_no_permission(url):
    assert checked_url(f"{url}/", allow_http=False) == url


@pytest.mark.parametrize("url", ["localhost:8000", "ftp://localhost", "https://me:pw@example.org"])
def test_a_malformed_url_is_refused(url):
    with pytest.raises(comitia.InvalidInput, match="https://host:port"):
        comitia.Client(url)


def test_a_garbled_key_is_refused_without_being_shown(service):
    with pytest.raises(comitia.InvalidInput) as refusal:
        comitia.Client(service.url, "top\nsecret")
    assert "secret" not in str(refusal.value)


def test_a_wrong_key_is_unauthorized(service):
    with comitia.Client(service.url, "wrong") as client, pytest.raises(comitia.Unauthorized):
        list(client.jobs())


def test_the_environment_names_the_service_and_the_key(service, monkeypatch):
    monkeypatch.setenv("COMITIA_URL", service.url)
    monkeypatch.setenv("COMITIA_API_KEY", service.key)
    with comitia.Client() as client:
        assert client.url == service.url
        client.submit(ROWS).erase()


def test_loopback_traffic_ignores_a_proxy(service, relay, monkeypatch):
    monkeypatch.setenv("http_proxy", relay.url)
    monkeypatch.setenv("no_proxy", "")
    with comitia.Client(service.url) as client:
        assert client.consensus(ROWS).k == 2
    assert not relay.sent


def test_a_busy_service_is_asked_again_with_the_whole_body(relayed, relay):
    relay.faults = [BUSY, BUSY]
    assert relayed.consensus(ROWS).labels.tolist() == [0, 0, 1, 1]
    assert relay.sent.count(b"NUMPY") == 3


def test_what_may_have_been_done_is_sent_again_only_if_that_is_safe(relay):
    connection = Connection(relay.url)
    failed = BUSY.replace(b'"busy"', b'"gone"')
    relay.faults = [BUSY, failed]
    with pytest.raises(comitia.Unavailable) as refusal:
        connection.request("GET", "/healthz", repeatable=False)
    assert refusal.value.code == "gone"
    relay.faults = [failed]
    assert connection.request("GET", "/healthz").is_success
    connection.close()


def test_on_windows_only_jobs_need_a_url_and_the_client_says_so(service):
    done = subprocess.run([sys.executable, "-c", AS_ON_WINDOWS, service.url], capture_output=True)
    assert done.stdout == b"2\n2\n", done.stderr
    assert re.search(rb"Unavailable: .*WSL.*pass url=", done.stderr)


def test_a_private_service_that_cannot_start_tells_its_client_why(tmp_path, monkeypatch):
    faults = Faults(tmp_path)
    faults.at_start("no numba")
    for name, value in faults.env.items():
        monkeypatch.setenv(name, value)
    with comitia.Client() as client, pytest.raises(comitia.Unavailable, match=r"No worker.*numba"):
        client.submit(ROWS).result()


def test_retrying_ends(relay):
    relay.faults = [BUSY] * 100
    with comitia.Client(relay.url, retry_seconds=0) as client:
        with pytest.raises(comitia.Unavailable, match="Busy"):
            client.methods()
        assert len(relay.faults) > 90


def test_an_answer_from_something_else_is_a_clear_error(relayed, relay):
    relay.faults = [b"HTTP/1.1 413 Too Large\r\nContent-Length: 6\r\n\r\n<html>"]
    with pytest.raises(comitia.LimitExceeded, match="proxy"):
        relayed.consensus(ROWS)


def test_a_private_service_serves_its_client_alone_and_ends_with_it():
    with comitia.Client() as client:
        assert client.submit(ROWS).result().k == 2
        private = client.connection._private
        family = [service := psutil.Process(private.process.pid), *service.children()]
        with comitia.Client(client.url) as stranger, pytest.raises(comitia.Unauthorized):
            stranger.consensus(ROWS)
    eventually(lambda: all(map(has_ended, family)))
    assert not Path(private.folder).exists()


def test_a_private_service_ends_when_its_client_is_killed():
    program = (
        "from comitia.client.private_service import PrivateService; service = PrivateService(); "
        "print(service.folder, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with psutil.Popen([sys.executable, "-c", program], text=True, **pipes) as parent:
        folder = Path(parent.stdout.readline().strip())
        family = parent.children(recursive=True)
        assert family
        assert folder.exists()
        parent.kill()
    eventually(lambda: all(map(has_ended, family)))
    assert not folder.exists()


def test_a_private_ca_and_the_local_key(tmp_path, monkeypatch, relay):
    write_certificates(tmp_path, ["127.0.0.1"])
    authority = tmp_path / "service-ca.pem"
    trust = ssl.create_default_context(cafile=authority)
    with Service(tmp_path, api_key=None, tls_cert=tmp_path / "service.pem", verify=trust) as own:
        monkeypatch.setenv("COMITIA_DATA_DIR", str(own.data_dir))
        with comitia.Client(own.url, ca_file=authority) as client:
            assert list(client.jobs()) == []
        with comitia.Client(own.url) as client, pytest.raises(comitia.Unavailable, match="ca_file"):
            client.methods()
        with comitia.Client(relay.url) as elsewhere:
            elsewhere.methods()
        assert b"authorization" not in relay.sent.lower()
