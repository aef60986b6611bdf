"""What the coordinator and the owners of a study can both do."""

import os
import secrets
from pathlib import Path
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel

from comitia.client.body import ArrayBody
from comitia.client.connection import Connected, Connection, bearer
from comitia.protocol.keys import token_digest
from comitia.protocol.studies import Event, NewToken, Overlap, Overlaps, Study, Trail
from comitia.studies.credentials import Credentials

Model = TypeVar("Model", bound=BaseModel)


class Party(Connected):
    """Acts with the credentials in the file at `path`, which it keeps up to date.

    It talks to the service that the file names, unless `url` says that the service has moved.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        url: str | None = None,
        *,
        ca_file: str | Path | None = None,
        allow_http: bool = False,
    ) -> None:
        self.path = Path(path).expanduser().resolve()
        self._credentials = Credentials.load(self.path)
        self.name, self.terms = self._credentials.party, self._credentials.terms
        self._connection = Connection(
            url or self._credentials.url, ca_file=ca_file, allow_http=allow_http
        )

    def status(self) -> Study:
        return self._read(Study, "")

    def overlaps(self) -> list[Overlap]:
        """How many objects the owners share. An owner sees only their own total."""
        return self._read(Overlaps, "/overlaps").overlaps

    def trail(self) -> list[Event]:
        """Who did what and when, the oldest first."""
        return self._read(Trail, "/trail").events

    def replace_token(self) -> None:
        """Revoke this party's token and take a new one, so that copies of the file stop working."""
        old = self._token()
        self._credentials.code, self._credentials.token = old, secrets.token_urlsafe(32)
        self._token()

    def _token(self) -> str:
        """On first use, trade the code for a token.

        The token is made here and saved before the service hears of it, so that a lost answer
        cannot lock its holder out.
        """
        if self._credentials.token is None:  # Another process may have joined by this very file.
            self._credentials = Credentials.load(self.path)
        held = self._credentials
        if held.token is None:
            held.token = secrets.token_urlsafe(32)
        if held.code:
            held.save(self.path)
            path, new = f"/v1/studies/{held.study}/token", NewToken(digest=token_digest(held.token))
            self._connection.request("PUT", path, new, headers=bearer(held.code))
            held.code = None
            held.save(self.path)
        return held.token

    def _request(
        self, method: str, route: str, body: ArrayBody | BaseModel | None = None, query: Any = None
    ) -> httpx.Response:
        return self._connection.request(
            method,
            f"/v1/studies/{self._credentials.study}{route}",
            body,
            query=query,
            headers=bearer(self._token()),
            repeatable=method != "POST",
        )

    def _read(self, model: type[Model], route: str, query: Any = None) -> Model:
        return model.model_validate_json(self._request("GET", route, query=query).content)
