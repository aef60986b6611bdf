"""How the owners come to share a linking secret that the coordinator and the service never hold."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass

from comitia.protocol.errors import Conflict, Unavailable
from comitia.protocol.messages import Cure
from comitia.protocol.studies import Keyring, SealedCopies
from comitia.studies.keys.pseudonyms import fingerprint, linking_key
from comitia.studies.keys.sealing import KEY_BYTES, OwnKeys, short_code
from comitia.studies.parties.session import Session

ATTEMPTS = 3


@dataclass(frozen=True)
class Roster:
    """Who has joined, as one owner sees it. Print it, and compare the codes with the others."""

    study: str
    owner: str
    invited: list[str]
    public_keys: dict[str, str]
    holders: list[str]
    """The owners who hold the linking secret. There are none until someone contributes."""

    @property
    def codes(self) -> dict[str, str]:
        return {name: short_code(self.study, name, key) for name, key in self.public_keys.items()}

    @property
    def waiting(self) -> list[str]:
        """Those who joined after the secret was made, and have yet to be let in."""
        return [name for name in self.public_keys if self.holders and name not in self.holders]

    def require_admitted(self) -> None:
        if self.owner in self.waiting:
            raise Unavailable(
                "not_admitted",
                f"You joined after the linking secret was made. Ask {' or '.join(self.holders)} to "
                "let you in with `comitia join`, and read them your code: "
                f"{self.codes[self.owner]}. Then try again.",
            )

    def __str__(self) -> str:
        codes, width = self.codes, max(map(len, self.invited))
        lines = ["Owners, and the codes of their keys. Each should read theirs out to the others."]
        for name in self.invited:
            remarks = []
            if name == self.owner:
                remarks.append("you")
            if name in self.holders:
                remarks.append("holds the secret")
            if name in self.waiting:
                remarks.append("waits to be let in")
            line = f"  {name:<{width}}  {codes.get(name, 'has not joined')}  {', '.join(remarks)}"
            lines.append(line.rstrip())
        return "\n".join(lines)


@dataclass(frozen=True)
class KeyAgreement:
    """One owner's side of the agreement, which trusts only keys that the owner could see."""

    session: Session

    def roster(self, accept: Collection[str] = ()) -> Roster:
        """The owners who have joined. A key is remembered when it is first seen.

        A key that has changed since then is refused, unless `accept` names its owner.
        """
        ring, held = self._ring(), self.session.credentials
        keys = {n: ring.public_keys[n] for n in held.terms.owners if n in ring.public_keys}
        roster = Roster(held.study, held.party, held.terms.owners, keys, ring.holders)
        if keys.get(held.party) != self._own.public_key:
            raise Conflict(
                "key_changed",
                "The service shows the other owners a public key in your name that is not yours. "
                "Do not contribute, and tell them.",
            )
        changed = [
            n for n, key in keys.items() if held.peers.get(n, key) != key and n not in accept
        ]
        if changed:
            now = "; ".join(f"{name}, now {roster.codes[name]}" for name in changed)
            raise Conflict(
                "key_changed",
                f"An owner's public key has changed: {now}. That follows a new invitation, or "
                "someone is posing as them. Ask them to read out their code.",
                Cure("If it is the same, to accept it as you join", "accept", changed),
            )
        self.session.remember(peers=held.peers | keys)
        return roster

    def secret(self, seen: Roster | None = None) -> bytes:
        """The secret sealed to this owner. If there is none yet, make it for all who joined."""
        for _ in range(ATTEMPTS - 1):
            try:
                return self._secret(seen)
            except Conflict as error:
                if error.code != "keyring_changed":
                    raise
        return self._secret(seen)

    def admit(self, names: Collection[str], seen: Roster | None = None) -> None:
        roster = seen or self.roster()
        roster.require_admitted()
        if not names or not set(names) <= set(roster.public_keys) or not roster.holders:
            waiting = ", ".join(roster.waiting) or "nobody"
            cause = f"Name owners who wait to be let in. Waiting: {waiting}."
            raise Conflict("not_waiting", cause)
        self._seal(self.secret(roster), {name: roster.public_keys[name] for name in names})

    def _secret(self, seen: Roster | None) -> bytes:
        # The sealed copy is fetched before the roster, so that a fresh roster always lists the
        # copy's sender.
        ring = self._ring()
        roster, me = seen or self.roster(), self._own.owner
        if ring.own is None:
            Roster(roster.study, me, [], roster.public_keys, ring.holders).require_admitted()
            secret = secrets.token_bytes(KEY_BYTES)
            self._seal(secret, roster.public_keys)
            return secret
        if ring.own.sender not in roster.public_keys:
            raise Conflict(
                "keyring_changed",
                f"The linking secret comes from {ring.own.sender}, who joined after you were shown "
                "the codes. Nothing was sent. Try again.",
            )
        secret = self._own.open(ring.own, roster.public_keys[ring.own.sender])
        # A copy is dropped when its sender is revoked, so this owner seals one of their own.
        if ring.own.sender != me:
            self._seal(secret, {me: self._own.public_key})
        return secret

    def _seal(self, secret: bytes, recipients: dict[str, str]) -> None:
        mark = fingerprint(linking_key(secret, self._own.study))
        copies = [self._own.seal(secret, mark, name, key) for name, key in recipients.items()]
        self.session.request("PUT", "/keys", SealedCopies(copies=copies))

    def _ring(self) -> Keyring:
        return self.session.read(Keyring, "/keys")

    @property
    def _own(self) -> OwnKeys:
        keys = self.session.credentials.keys()
        assert keys is not None
        return keys
