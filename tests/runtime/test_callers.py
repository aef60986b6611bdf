"""Callers who stall or vanish hold on to nothing."""

import socket
from pathlib import Path

import httpx
import psutil
import pytest

from comitia.protocol.requests import ARROW
from tests.calls import ended, noisy, npy, post
from tests.servers import PATIENCE, Service, eventually


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("callers"), stall_seconds=1, reserve_worker=False) as own:
        yield own


def call(service, request):
    caller = socket.socket()
    caller.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**12)
    caller.settimeout(PATIENCE)
    caller.connect(("127.0.0.1", httpx.URL(service.url).port))
    caller.sendall(request.encode())
    return caller


def open_results(service):
    files = Path(f"/proc/{service.process.pid}/fd").iterdir()
    return [file for file in files if "result" in str(file.resolve())]


def is_served(service, caller):
    peers = [each.raddr for each in psutil.Process(service.process.pid).net_connections()]
    return caller.getsockname() in peers


@pytest.fixture(scope="module")
def download(service):
    """A request whose answer is larger than the sockets' buffers."""
    query = {"k": 4, "include": "memberships", "confidence": False}
    job = post(service.http, "/v1/jobs", npy(noisy(800_000, 4)), **query).headers["Location"]
    assert ended(service.http, job)["state"] == "succeeded"
    headers = f"Host: localhost\r\nAuthorization: Bearer {service.key}\r\nAccept: {ARROW}"
    return f"GET {job}/result HTTP/1.1\r\n{headers}\r\n\r\n"


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="it needs /proc")
@pytest.mark.parametrize("hangs_up", [True, False])
def test_a_download_that_is_dropped_or_stalls_closes_its_file(service, download, hangs_up):
    with call(service, download) as caller:
        assert caller.recv(12) == b"HTTP/1.1 200"
        assert open_results(service)
        if hangs_up:
            caller.close()
        else:
            eventually(lambda: not is_served(service, caller))
        eventually(lambda: not open_results(service))


@pytest.mark.parametrize("start", ["", "GET /healthz HTTP/1.1\r\nHost: loc"])
def test_a_caller_who_never_finishes_the_headers_is_dropped(service, start):
    with call(service, start) as caller:
        assert caller.recv(1) == b""


def test_an_upload_that_stalls_is_answered(service):
    headers = "Host: localhost\r\nContent-Type: text/csv\r\nContent-Length: 100"
    with call(service, f"POST /v1/consensus HTTP/1.1\r\n{headers}\r\n\r\n1,2") as caller:
        assert caller.recv(12) == b"HTTP/1.1 422"
