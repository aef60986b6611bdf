"""Who holds a study's tokens, and in which role."""

import hmac
import time
from dataclasses import dataclass, field
from typing import Any, Literal

from sqlalchemy import Connection, Row, select, update

from comitia.protocol.errors import Conflict, Forbidden, Unauthorized
from comitia.protocol.keys import token_digest
from comitia.protocol.studies import COORDINATOR, Contribution, FixedTerms, NewToken
from comitia.protocol.upgrades import upgrade_terms
from comitia_service.store import keys
from comitia_service.store.study_tables import parties, studies
from comitia_service.studies import trail

Role = Literal["coordinator", "owner", "any"]


@dataclass(frozen=True)
class Access:
    """A token that was good when it was checked."""

    study_id: str
    name: str
    token: str = field(repr=False)
    terms: FixedTerms
    key_id: str
    expires_at: float
    even_if_stopped: bool

    def renew(self, connection: Connection) -> None:
        """Every change begins with this: the token may have been revoked during an upload."""
        admit(connection, self.study_id, self.token, "any", self.even_if_stopped)


def admit(
    connection: Connection, study_id: str, token: str, role: Role, even_if_stopped: bool = False
) -> Access:
    """It locks the study, so that changes to one study take turns.

    A study stops when its key is revoked. Erasing, and reading the trail, go on `even_if_stopped`.
    """
    study = _lock(connection, study_id)
    party = _holder(connection, study_id, token_digest(token))
    if party is None or party.state != "joined":
        raise refused()
    if role not in ("any", COORDINATOR if party.name == COORDINATOR else "owner"):
        whose = "the coordinator's" if role == COORDINATOR else "an owner's"
        raise Forbidden("wrong_role", f"This needs {whose} token. Use {whose} file.")
    if not even_if_stopped:
        _require_running(connection, study)
    terms = FixedTerms.model_validate(upgrade_terms(study.terms))
    return Access(
        study_id, party.name, token, terms, study.key_id, study.expires_at, even_if_stopped
    )


def trade(connection: Connection, study_id: str, old: str, new: NewToken) -> bool:
    """Swap a code or a token for a new token. False: `old` has been swapped for another before."""
    study, digest = _lock(connection, study_id), token_digest(old)
    if new.digest == digest:
        raise refused()
    if party := _holder(connection, study_id, digest):
        first = party.state == "invited"
        if first:
            _require_running(connection, study)
        public_key = party.public_key or new.public_key
        if new.public_key not in (None, public_key):
            raise Conflict("public_key_fixed", "A new public key needs a new invitation.")
        # The invitation is remembered for good, and the last token for a retry.
        values = {"digest": new.digest, "spent": [*party.spent[:1], digest]}
        change(connection, study_id, party.name, state="joined", public_key=public_key, **values)
        trail.record(connection, study_id, party.name, "joined" if first else "token_replaced")
        return True
    for party in everyone(connection, study_id):
        if any(hmac.compare_digest(digest, spent) for spent in party.spent):
            if hmac.compare_digest(new.digest, party.digest or ""):
                return True
            trail.record(connection, study_id, party.name, "reuse_refused", "from a copy of a file")
            return False
    raise refused()


def everyone(connection: Connection, study_id: str) -> list[Row[Any]]:
    return list(connection.execute(select(parties).where(parties.c.study_id == study_id)))


def find(connection: Connection, study_id: str, name: str) -> Row[Any]:
    return next(party for party in everyone(connection, study_id) if party.name == name)


def contributions(connection: Connection, study_id: str) -> dict[str, tuple[Contribution, str]]:
    """Each owner's contribution and its folder, in the order of their names."""
    return {
        party.name: (Contribution.model_validate(party.contribution), party.folder)
        for party in sorted(everyone(connection, study_id), key=lambda party: party.name)
        if party.folder
    }


def change(connection: Connection, study_id: str, name: str, **values: object) -> None:
    party = (parties.c.study_id == study_id) & (parties.c.name == name)
    connection.execute(update(parties).where(party).values(values))


def refused() -> Unauthorized:
    """The same whether or not the study exists."""
    return Unauthorized(
        "invalid_token",
        "The study's token is missing, unknown or revoked; or the study has been deleted, has "
        "expired or was restored from a backup. Ask the coordinator.",
    )


def _require_running(connection: Connection, study: Row[Any]) -> None:
    if not keys.is_active(connection, study.key_id):
        raise Forbidden(
            "study_stopped",
            "The study has stopped, as the API key that created it was revoked. Owners can still "
            "withdraw, and the coordinator can delete it. Ask the operator.",
        )


def _lock(connection: Connection, study_id: str) -> Row[Any]:
    current = select(studies).where(studies.c.id == study_id, studies.c.expires_at > time.time())
    if study := connection.execute(current.with_for_update()).first():
        return study
    raise refused()


def _holder(connection: Connection, study_id: str, digest: str) -> Row[Any] | None:
    known = everyone(connection, study_id)
    return next((p for p in known if hmac.compare_digest(digest, p.digest or "")), None)
