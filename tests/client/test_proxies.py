import os

import httpx
import pytest

import comitia
from comitia.client.proxies import proxy_for
from tests.client.relay import Pipe, Relay

PROXY = "http://127.0.0.1:1"


class Socks(Pipe):
    """A SOCKS5 proxy that leads to the relay's target, whatever it is asked for."""

    def handle(self):
        self.request.recv(2**8)
        self.request.sendall(b"\5\0")
        self.server.sent += self.request.recv(2**8)
        self.request.sendall(b"\5\0\0\1" + bytes(6))
        super().handle()


@pytest.fixture(autouse=True)
def _no_proxies(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


def test_a_socks_proxy_is_used_whatever_else_is_exempt(service, monkeypatch):
    with Relay(service, Socks) as proxy:
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.port}")
        monkeypatch.setenv("NO_PROXY", "fd00::/8,[::1],*:bad")
        with comitia.Client("http://comitia.invalid", service.key, allow_http=True) as client:
            assert client.methods().methods
    assert proxy.sent.index(b"comitia.invalid") < proxy.sent.index(b"GET")


@pytest.mark.parametrize(
    ("entry", "exempt", "proxied"),
    [
        ("fd00::/8", "[fd00::7]", "[2001:db8::7]"),
        ("[fd00::7]:443", "[fd00::7]", "[fd00::7]:444"),
        ("192.0.2.0/25", "192.0.2.7", "192.0.2.200"),
        (".example.org", "api.example.org", "badexample.org"),
        ("other, Example.org:8443", "example.org:8443", "example.org"),
    ],
)
def test_no_proxy_takes_ranges_domains_and_ports(monkeypatch, entry, exempt, proxied):
    monkeypatch.setenv("HTTPS_PROXY", PROXY)
    monkeypatch.setenv("NO_PROXY", entry)
    assert proxy_for(httpx.URL(f"https://{exempt}")) is None
    assert proxy_for(httpx.URL(f"https://{proxied}")).url == PROXY


def test_a_proxy_that_cannot_be_used_matters_only_where_it_applies(monkeypatch):
    url = httpx.URL("https://comitia.invalid")
    monkeypatch.setenv("ALL_PROXY", "socks4://me:hunter2@127.0.0.1:1")
    with pytest.raises(comitia.InvalidInput, match="ALL_PROXY") as refusal:
        proxy_for(url)
    assert "hunter2" not in str(refusal.value)
    monkeypatch.setenv("HTTPS_PROXY", PROXY)
    assert proxy_for(url).url == PROXY
