"""One party's requests to one study, and the file in which that party remembers it."""

import hashlib
import json
import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel

from comitia.client.body import ArrayBody
from comitia.client.connection import Connection, bearer
from comitia.protocol.errors import Conflict, InvalidInput, NotFound
from comitia.protocol.keys import token_digest
from comitia.protocol.studies import COORDINATOR, Event, NewToken, Trail
from comitia.studies.keys.sealing import new_private_key
from comitia.studies.parties.credentials import Credentials, Mark

Model = TypeVar("Model", bound=BaseModel)


class Session:
    def __init__(self, path: Path, credentials: Credentials, connection: Connection) -> None:
        self.path, self.credentials, self.connection = path, credentials, connection
        self._writing = threading.RLock()

    def read(self, model: type[Model], route: str, query: Any = None) -> Model:
        return model.model_validate_json(self.request("GET", route, query=query).content)

    def request(
        self, method: str, route: str, body: ArrayBody | BaseModel | None = None, query: Any = None
    ) -> httpx.Response:
        """Send a request, but only if the audit trail still holds all that this party has seen.

        A shorter trail means that the service was restored from a backup.
        """
        self.trail()
        answer = self.send(method, route, body, query)
        if method != "GET":
            self.trail()
        return answer

    def erase(self, route: str, then: Callable[[], None] = lambda: None) -> None:
        """Send a DELETE even if the trail has lost events, and note it for repeating."""
        self.send("DELETE", route)
        then()
        self.trail(erased=route)

    def send(
        self, method: str, route: str, body: ArrayBody | BaseModel | None = None, query: Any = None
    ) -> httpx.Response:
        """Send a request without checking the trail. A POST gets an idempotency key, so it can be
        retried."""
        once = {"Idempotency-Key": secrets.token_urlsafe(32)} if method == "POST" else {}
        path, headers = f"/v1/studies/{self.credentials.study}{route}", bearer(self.token()) | once
        return self.connection.request(method, path, body, query=query, headers=headers)

    def trail(self, erased: str | None = None) -> list[Event]:
        """Fetch the audit trail, and compare it with what this party saw before.

        If the trail has lost events, any erasure among them is repeated, and an error says so once.
        `erased` is a route that has just been deleted.
        """
        held, events = self.credentials, self._events()
        went_back = not _holds(events, held.seen)
        lost = [route for route, mark in held.erasures.items() if not _holds(events, mark)]
        for route in lost:
            with suppress(NotFound):
                self.send("DELETE", route)
        if lost:
            events = self._events()
        now = _mark(events)
        done = dict.fromkeys([*lost, erased] if erased else lost, now)
        with self._writing:
            self.remember(seen=now, erasures=self.credentials.erasures | done)
        if went_back:
            redone = "What you had withdrawn, revoked or erased has been erased again. "
            raise Conflict(
                "trail_went_back",
                "The study's trail has lost events that you saw before, so the service was put "
                "back to an earlier state, as from a backup. "
                + (redone if done else "")
                + "Others' withdrawals may have been undone, so ask the operator to complete the "
                "restore before anyone goes on. You are told this once.",
            )
        return events

    def token(self) -> str:
        """The party's token. The first call trades the invitation's code for it.

        The token and an owner's keys are made here, and are saved before the service hears of them,
        so that a lost answer cannot lock their holder out.
        """
        with self._writing:
            if self.credentials.token is None:  # Another process may have joined by this very file.
                self.credentials = Credentials.load(self.path)
            if (held := self.credentials).token is None:
                private_key = None if held.party == COORDINATOR else new_private_key()
                self.save(token=secrets.token_urlsafe(32), private_key=private_key)
            held, keys = self.credentials, self.credentials.keys()
            assert held.token is not None
            if held.code:
                public_key = keys.public_key if keys else None
                new = NewToken(digest=token_digest(held.token), public_key=public_key)
                path = f"/v1/studies/{held.study}/token"
                self.connection.request("PUT", path, new, headers=bearer(held.code))
                self.save(code=None)
            return held.token

    def save(self, **changes: Any) -> None:
        """Change the party's file. It is read first, so that another process's changes are kept."""
        with self._writing:
            changed = Credentials.load(self.path).model_copy(update=changes)
            changed.save(self.path)
            self.credentials = changed

    def remember(self, **changes: Any) -> None:
        """Like `save`, but a read-only file must not keep an owner from a result or withdrawal."""
        with self._writing:
            if any(getattr(self.credentials, name) != value for name, value in changes.items()):
                self.credentials = self.credentials.model_copy(update=changes)
                with suppress(OSError, InvalidInput):
                    self.save(**changes)

    def _events(self) -> list[Event]:
        return Trail.model_validate_json(self.send("GET", "/trail").content).events


def _mark(events: list[Event]) -> Mark:
    told = [[e.at.isoformat(), e.who, e.action, e.detail, e.digest] for e in events]
    return Mark(events=len(events), digest=hashlib.sha256(json.dumps(told).encode()).hexdigest())


def _holds(events: list[Event], mark: Mark | None) -> bool:
    return mark is None or _mark(events[: mark.events]) == mark
