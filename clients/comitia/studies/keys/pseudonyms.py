"""Keyed pseudonyms for ids, which link one study's owners. docs/study-bytes.md gives the bytes."""

import hashlib
import hmac
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from comitia.protocol.errors import InvalidInput
from comitia.protocol.studies import PSEUDONYM, PSEUDONYM_BYTES

SHORTEST_SECRET = 16


def checked_secret(secret: bytes) -> bytes:
    if len(secret) < SHORTEST_SECRET:
        raise InvalidInput(
            "weak_secret",
            f"A linking secret needs at least {SHORTEST_SECRET} bytes, since whoever guesses it "
            "can test ids. Make one with: openssl rand -hex 32",
        )
    return secret


def linking_key(secret: bytes, scope: str) -> bytes:
    """The key of one `scope`: a study's id. scrypt makes each guess at a weak secret costly."""
    salt = f"comitia-study-v1:{scope}".encode()
    return hashlib.scrypt(checked_secret(secret), salt=salt, n=2**14, r=8, p=1, dklen=32)


def fingerprint(key: bytes) -> str:
    """A short digest by which owners can tell that they hold the same key, without revealing it."""
    return hmac.digest(key, b"fingerprint", "sha256")[:8].hex()


def pseudonymise(spellings: Iterable[str], key: bytes) -> NDArray[np.bytes_]:
    """One pseudonym for each spelling of an id, in the same order."""
    digests = (hmac.digest(key, text.encode(), "sha256")[:PSEUDONYM_BYTES] for text in spellings)
    return np.fromiter(digests, PSEUDONYM)


def reference_order(count: int, key: bytes) -> NDArray[np.intp]:
    """A secret order for the reference rows.

    The operator may have the public rows, but without their order cannot tell which labels are
    whose.
    """
    return np.argsort(pseudonymise((f"reference:{row}" for row in range(count)), key))
