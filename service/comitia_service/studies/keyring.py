"""Relays the owners' public keys and their sealed linking secret, which it cannot read."""

from sqlalchemy import Connection

from comitia.protocol.errors import Conflict, InvalidInput
from comitia.protocol.studies import COORDINATOR, Keyring, Sealed
from comitia_service.studies import trail
from comitia_service.studies.access import Access, change, everyone


def read(connection: Connection, owner: Access) -> Keyring:
    owner.renew(connection)
    owners = {party.name: party for party in everyone(connection, owner.study_id)}
    del owners[COORDINATOR]
    return Keyring(
        public_keys={name: party.public_key for name, party in owners.items() if party.public_key},
        holders=sorted(name for name, party in owners.items() if party.sealed),
        own=owners[owner.name].sealed,
    )


def add(connection: Connection, sender: Access, copies: list[Sealed]) -> None:
    """Of two owners who each make a secret at the same moment, the second is refused."""
    sender.terms.require_open()
    ring = read(connection, sender)
    fingerprint = ring.own.fingerprint if ring.own else copies[0].fingerprint
    if any(copy.sender != sender.name for copy in copies):
        raise InvalidInput("invalid_copies", "Each copy must name you as its sender.")
    if (
        (ring.holders and not ring.own)
        or any(copy.fingerprint != fingerprint for copy in copies)
        or any(copy.public_key != ring.public_keys.get(copy.recipient) for copy in copies)
    ):
        raise Conflict(
            "keyring_changed",
            "Another owner has made the linking secret meanwhile, or a public key has changed. "
            "Read the keys again.",
        )
    new = {copy.recipient for copy in copies} - set(ring.holders)
    if not ring.holders and sender.name not in new:
        raise InvalidInput("invalid_copies", "Seal a new secret to yourself too.")
    for copy in copies:
        if copy.recipient in new | {sender.name}:
            change(connection, sender.study_id, copy.recipient, sealed=copy.model_dump())
    if new:
        trail.record(connection, sender.study_id, sender.name, "sealed", ", ".join(sorted(new)))


def forget(connection: Connection, study_id: str, owner: str) -> None:
    """Drop an owner's key, and the copies that only it vouches for.

    Owners seal the secret to themselves before they use it, so no contributor loses theirs.
    """
    change(connection, study_id, owner, public_key=None, sealed=None)
    for party in everyone(connection, study_id):
        if party.sealed and party.sealed["sender"] == owner:
            change(connection, study_id, party.name, sealed=None)
