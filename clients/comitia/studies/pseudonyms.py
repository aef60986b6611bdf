"""Ids -> keyed pseudonyms that link one study's owners. docs/privacy.md gives the exact bytes."""

import hashlib
import hmac
import unicodedata
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure
from comitia.protocol.studies import PSEUDONYM, PSEUDONYM_BYTES

SHORTEST_SECRET = 16


def linking_key(secret: bytes, scope: str) -> bytes:
    """The key of one `scope`: a study's id. scrypt makes each guess at a weak secret costly."""
    if len(secret) < SHORTEST_SECRET:
        raise InvalidInput(
            "weak_secret",
            f"A linking secret needs at least {SHORTEST_SECRET} bytes, since whoever guesses it "
            "can test ids. Make one with: openssl rand -hex 32",
        )
    salt = f"comitia-study-v1:{scope}".encode()
    return hashlib.scrypt(secret, salt=salt, n=2**14, r=8, p=1, dklen=32)


def fingerprint(key: bytes) -> str:
    """Equal for equal keys, and of no use in making a pseudonym."""
    return hmac.digest(key, b"fingerprint", "sha256")[:8].hex()


def normalise(text: str, fold_case: bool = True) -> str:
    """One spelling for the ways in which owners write the same id. Leading zeros stay."""
    text = unicodedata.normalize("NFC", text.strip())
    # Folding can leave a letter decomposed.
    return unicodedata.normalize("NFC", text.casefold()) if fold_case else text


def pseudonymise(ids: Iterable[str], key: bytes, fold_case: bool = True) -> NDArray[np.bytes_]:
    """One pseudonym an id, in the same order."""
    messages = (b"id:" + normalise(text, fold_case).encode() for text in ids)
    digests = (hmac.digest(key, message, "sha256")[:PSEUDONYM_BYTES] for message in messages)
    return np.fromiter(digests, PSEUDONYM)


def sorting_order(pseudonyms: NDArray[np.bytes_]) -> NDArray[np.intp]:
    """The order in which rows are sent, which hides their order in the owner's file."""
    order = np.argsort(pseudonyms, kind="stable")
    ordered = pseudonyms[order]
    repeats = np.flatnonzero(ordered[1:] == ordered[:-1])
    if len(repeats):
        first, second = order[repeats[0] : repeats[0] + 2] + 1
        raise InvalidInput(
            "duplicate_id",
            f"The ids of objects {first:,} and {second:,} differ only in case, padding or Unicode "
            "form, so the study would take them for one. Correct them.",
            Cure("To create a study in which case tells ids apart", "fold_case", False),
        )
    return order
