"""The sockets that the service listens on, and the URLs that lead to them alone."""

import errno
import socket
import ssl

from comitia_service.settings import CannotStart, Settings

_WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_NOT_ON_THIS_MACHINE = (errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT)


def listen(settings: Settings) -> list[socket.socket]:
    """Every address of the host, so that nobody else can answer for `localhost` on IPv6."""
    _check_certificate(settings)
    sockets: list[socket.socket] = []
    port = settings.port
    try:
        for family, host in _addresses(settings.host):
            try:
                sockets.append(socket.create_server((host, port), family=family, backlog=2048))
            except OSError as error:
                if not sockets or error.errno not in _NOT_ON_THIS_MACHINE:
                    raise
            port = sockets[0].getsockname()[1]
    except OSError as error:
        raise CannotStart(
            f"Cannot listen on {settings.host}, port {port}: {error.strerror}. Choose another "
            "--host or --port."
        ) from None
    return sockets


def own_urls(settings: Settings, sockets: list[socket.socket]) -> list[str]:
    bound = [listener.getsockname()[0] for listener in sockets]
    hosts = [_WILDCARDS.get(host, host) for host in bound]
    if settings.host == "localhost" or {host for _, host in _addresses("localhost")} <= set(hosts):
        hosts.append("localhost")
    scheme, port = "https" if settings.tls_cert else "http", sockets[0].getsockname()[1]
    return [f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}" for host in hosts]


def _addresses(host: str) -> list[tuple[socket.AddressFamily, str]]:
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return sorted({(family, str(address[0])) for family, *_, address in found})


def _check_certificate(settings: Settings) -> None:
    if settings.tls_cert:
        try:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
        except OSError:
            raise CannotStart(
                "The TLS files must be readable PEM: a certificate, and its key without a "
                "passphrase, in the same file or in --tls-key."
            ) from None
