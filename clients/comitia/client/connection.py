"""The connection to one service: its address, its certificate, retries and typed errors."""

import os
import random
import ssl
import threading
import time
from pathlib import Path
from typing import Any, Self

import httpx
from pydantic import BaseModel, ValidationError
from socksio import SOCKSError

from comitia.client.body import ArrayBody
from comitia.client.private_service import PrivateService
from comitia.client.proxies import proxy_for
from comitia.protocol.errors import ComitiaError, InvalidInput, Problem, Unavailable
from comitia.protocol.keys import is_loopback, local_key
from comitia.protocol.messages import Cure
from comitia.version import VERSION

CONNECT_SECONDS = 10
RETRY_SECONDS = 60.0
_NO_CONNECTION = (httpx.ConnectError, httpx.ProxyError, SOCKSError)
_NOTHING_DONE = ("busy", "starting")
"""The codes of a 503 that is sent before anything changes. Any other 503 may follow a commit."""


class Connection:
    """It connects on first use. Without a `url`, the first use starts a private service."""

    def __init__(
        self,
        url: str | None,
        key: str | None = None,
        *,
        ca_file: str | Path | None = None,
        allow_http: bool = False,
        timeout: float | None = None,
        retry_seconds: float = RETRY_SECONDS,
    ) -> None:
        allow_http = allow_http or os.environ.get("COMITIA_ALLOW_HTTP", "").lower() in ("1", "true")
        self._url = url and checked_url(url, allow_http)
        self._key = key and checked_key(key)
        self.allow_http = allow_http
        self.ca_file = ca_file or os.environ.get("COMITIA_CA_FILE")
        self._timeout = httpx.Timeout(timeout, connect=CONNECT_SECONDS)
        self._retry_seconds = retry_seconds
        self._opening = threading.Lock()
        self._process = os.getpid()
        self._http: httpx.Client | None = None
        self._private: PrivateService | None = None
        self._has_answered = False

    @property
    def is_private(self) -> bool:
        return not self._url

    @property
    def url(self) -> str:
        return self._url or str(self.open().base_url).rstrip("/")

    def close(self) -> None:
        if self._http:
            self._http.close()
        if self._private:
            self._private.stop()
        self._http = self._private = None

    def request(
        self,
        method: str,
        path: str,
        body: ArrayBody | BaseModel | None = None,
        *,
        query: Any = None,
        headers: dict[str, str] | None = None,
        repeatable: bool = True,
    ) -> httpx.Response:
        """Send a request, and raise its error if it has one.

        A request that may have taken effect is sent again only if it is `repeatable`, and after a
        lost answer only if the service has been seen to exist.
        """
        headers = dict(headers or {})
        content: ArrayBody | str | None = None
        if isinstance(body, BaseModel):
            content, headers["Content-Type"] = body.model_dump_json(), "application/json"
        elif body is not None:
            content, headers["Content-Length"] = body, str(len(body))
        http, pause, give_up, maybe_done = self.open(), 0.1, None, False
        while True:
            try:
                response = http.request(
                    method, path, content=content, params=query, headers=headers
                )
            except (httpx.TransportError, SOCKSError) as cause:
                error: ComitiaError = self._unreachable(cause)
                never_up = isinstance(cause, _NO_CONNECTION) and not self._has_answered
                hopeless = never_up or self.is_private or isinstance(cause, httpx.TimeoutException)
                retry = repeatable and not hopeless
            else:
                self._has_answered = True
                status = response.status_code
                # A repeated DELETE finds nothing if the first got through.
                if response.is_success or (maybe_done and (method, status) == ("DELETE", 404)):
                    return response
                error = error_of(response)
                retry = error.code in _NOTHING_DONE or (repeatable and status in (502, 503, 504))
                if (advised := response.headers.get("Retry-After", "")).isdecimal():
                    pause = int(advised)
            maybe_done |= error.code not in _NOTHING_DONE
            give_up = give_up or time.monotonic() + self._retry_seconds
            if not retry or time.monotonic() + pause > give_up:
                raise error
            # The jitter keeps clients that were refused together from returning together.
            time.sleep(pause * random.SystemRandom().uniform(1, 1.25))
            pause = min(2 * pause + 0.1, 5)

    def open(self) -> httpx.Client:
        if self._process != os.getpid():
            # After a fork, the two processes would read each other's answers from one socket.
            self._opening, self._process = threading.Lock(), os.getpid()
            self._http = self._private = None
        with self._opening:
            if self._private and self._private.process.poll() is not None:
                self.close()
            if self._http is None:
                if self._url:
                    url, key = self._url, self._key or local_key(self._url)
                else:
                    self._private = PrivateService()
                    url, key = self._private.url, self._private.key
                self._http = httpx.Client(
                    base_url=url,
                    headers={"User-Agent": f"comitia/{VERSION}"} | bearer(key),
                    timeout=self._timeout,
                    transport=self._transport(url),
                )
            return self._http

    def _transport(self, url: str) -> httpx.HTTPTransport:
        proxy = proxy_for(httpx.URL(url))
        if url.startswith("http:"):  # An empty context spares loading the public CAs.
            return httpx.HTTPTransport(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), proxy=proxy)
        try:
            trust = ssl.create_default_context(cafile=self.ca_file) if self.ca_file else True
            return httpx.HTTPTransport(trust, proxy=proxy)
        except OSError as error:
            name = self.ca_file or "SSL_CERT_FILE"
            raise InvalidInput(
                "invalid_ca_file", f"{name} is not a readable PEM certificate."
            ) from error

    def _unreachable(self, cause: Exception) -> Unavailable:
        timed_out = isinstance(cause, httpx.TimeoutException)
        if self._private and not timed_out and (failure := self._private.failure()):
            return failure
        if "CERTIFICATE_VERIFY_FAILED" in str(cause):
            return Unavailable(
                "untrusted_certificate",
                f"The certificate of {self._url} is not trusted ({cause}).",
                Cure("To name the certificate of a private CA", "ca_file"),
            )
        return Unavailable(
            "unreachable",
            f"No answer from {self._url or 'the private service'} ({str(cause) or 'timed out'}). "
            "Check the URL, and that the service is running.",
        )


class Connected:
    """A base for whatever holds a connection. Leaving a `with` block closes the connection."""

    connection: Connection

    @property
    def url(self) -> str:
        return self.connection.url

    def close(self) -> None:
        """Close the connection, and stop any private service."""
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def bearer(key: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


def checked_url(url: str, allow_http: bool) -> str:
    try:
        parsed = httpx.URL(url.strip())
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.userinfo or parsed.query:
        cause = "The service's URL must look like https://host:port, with no user name or query."
        raise InvalidInput("invalid_url", cause)
    if parsed.scheme == "http" and not allow_http and not is_loopback(parsed.host):
        raise InvalidInput(
            "insecure_url",
            f"Plain http would show the labels and the key to the network on the way to "
            f"{parsed.host}. Use https://.",
            Cure("On a network that you trust", "allow_http", True),
        )
    return str(parsed).rstrip("/")


def checked_key(key: str) -> str:
    """Refuse a key that cannot be a header. httpx would too, but its message would show the key."""
    key = key.strip()
    if not (key.isascii() and key.isprintable()):
        raise InvalidInput("invalid_key", "The key must be one line of ASCII. Copy it again.")
    return key


def error_of(response: httpx.Response) -> ComitiaError:
    try:
        return Problem.model_validate_json(response.content).to_error()
    except ValidationError:
        status = response.status_code
        detail = (
            f"The answer was {status} {response.reason_phrase}, and not from Comitia. Check the "
            "URL, and the settings of any proxy in front of the service."
        )
        return Problem(title="", status=status, code="unexpected_answer", detail=detail).to_error()
