"""An owner's keys, and the linking secret sealed from one owner to another.

docs/study-bytes.md gives the exact bytes.
"""

import hashlib
import secrets
import textwrap
from dataclasses import dataclass, field

from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from comitia.protocol.errors import Conflict
from comitia.protocol.studies import Sealed

KEY_BYTES = 32
CODE_DIGITS = 25
"""83 bits: too many to search for another key with the same code."""

_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.CHACHA20_POLY1305)


def new_private_key() -> str:
    return secrets.token_hex(2 * KEY_BYTES)


def short_code(study: str, owner: str, public_key: str) -> str:
    """What an owner reads out, so that the others know the key to be theirs."""
    named = f"comitia-code-v2:{study}:{owner}:".encode() + bytes.fromhex(public_key)
    number = int.from_bytes(hashlib.sha256(named).digest()) % 10**CODE_DIGITS
    return " ".join(textwrap.wrap(f"{number:0{CODE_DIGITS}}", 5))


@dataclass(frozen=True)
class OwnKeys:
    """An X25519 key to receive with, and an Ed25519 key to sign with.

    HPKE's base mode does not say who sealed a message. Without the signature the service could
    hand every owner a secret of its own making, and their codes would still match.
    """

    study: str
    owner: str
    private_key: str = field(repr=False)

    @property
    def public_key(self) -> str:
        halves = self._receiving.public_key(), self._signing.public_key()
        return "".join(half.public_bytes_raw().hex() for half in halves)

    def seal(self, secret: bytes, fingerprint: str, recipient: str, public_key: str) -> Sealed:
        info, theirs = self._info(self.owner, recipient), bytes.fromhex(public_key)
        try:
            receiving = X25519PublicKey.from_public_bytes(theirs[:KEY_BYTES])
            ciphertext = _SUITE.encrypt(secret, receiving, info)
        except ValueError:
            cause = f"The public key of {recipient} is unusable. They need a new invitation."
            raise Conflict("bad_public_key", cause) from None
        return Sealed(
            sender=self.owner,
            recipient=recipient,
            public_key=public_key,
            fingerprint=fingerprint,
            ciphertext=ciphertext.hex(),
            signature=self._signing.sign(info + theirs + ciphertext).hex(),
        )

    def open(self, copy: Sealed, senders_key: str) -> bytes:
        info, ciphertext = self._info(copy.sender, self.owner), bytes.fromhex(copy.ciphertext)
        signed = info + bytes.fromhex(self.public_key) + ciphertext
        try:
            sender = Ed25519PublicKey.from_public_bytes(bytes.fromhex(senders_key)[KEY_BYTES:])
            sender.verify(bytes.fromhex(copy.signature), signed)
            return _SUITE.decrypt(ciphertext, self._receiving, info)
        except (InvalidSignature, InvalidTag, ValueError):
            raise Conflict(
                "forged_secret",
                f"The linking secret that the service passed on was not sealed for you by "
                f"{copy.sender}, as it claims. Nothing was sent. Tell the other owners.",
            ) from None

    def _info(self, sender: str, recipient: str) -> bytes:
        return f"comitia-seal-v2:{self.study}:{sender}:{recipient}".encode()

    @property
    def _receiving(self) -> X25519PrivateKey:
        return X25519PrivateKey.from_private_bytes(bytes.fromhex(self.private_key)[:KEY_BYTES])

    @property
    def _signing(self) -> Ed25519PrivateKey:
        return Ed25519PrivateKey.from_private_bytes(bytes.fromhex(self.private_key)[KEY_BYTES:])
