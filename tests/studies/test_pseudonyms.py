"""Ids, pseudonyms and sealed secrets, byte for byte as the manual gives them."""

import hashlib
import re
from pathlib import Path

import pyarrow as pa
import pytest
from cryptography.hazmat.primitives import hashes, hmac
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.kdf.hkdf import HKDFExpand
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from comitia import InvalidInput
from comitia.protocol.studies import Sealed
from comitia.studies.by_rows.ids import spell
from comitia.studies.keys.pseudonyms import fingerprint, linking_key, pseudonymise
from comitia.studies.keys.sealing import OwnKeys, short_code

SECRET, STUDY = b"0123456789abcdef0123456789abcdef", "study-1"
KEY = linking_key(SECRET, STUDY)
MANUAL = (Path(__file__).parents[2] / "docs/study-bytes.md").read_text()


def spelt(*ids, fold_case=True):
    return spell(pa.array(ids), fold_case=fold_case)[0].to_pylist()


def mac(key, message):
    made = hmac.HMAC(key, hashes.SHA256())
    made.update(message)
    return made.finalize()


def documented(name):
    return re.search(rf"^\| {name} \|.*`([\w ]+)` \|$", MANUAL, re.M)[1]


def test_the_documented_vectors_hold_here_and_in_another_library():
    key = Scrypt(b"comitia-study-v1:study-1", 32, 16384, 8, 1).derive(SECRET)
    assert key == KEY == bytes.fromhex(documented("key"))
    assert documented("fingerprint") == fingerprint(key)
    vectors = re.findall(r"\| id `(.+?)`.*\| `(\w+)` \| `(\w{32})` \|", MANUAL)
    assert len(vectors) >= 3
    for text, normalised, expected in vectors:
        assert mac(key, b"id:" + bytes.fromhex(normalised))[:16].hex() == expected
        assert pseudonymise(spelt(text), KEY).tobytes().hex() == expected
    order = sorted(range(5), key=lambda row: mac(key, b"reference:%d" % row))
    assert documented("order of five reference rows") == " ".join(map(str, order))


def open_by_rfc_9180(private, ciphertext, info):
    """Base mode with DHKEM(X25519), HKDF-SHA256 and ChaCha20-Poly1305, step by step."""

    def extract(suite, salt, label, material):
        return mac(salt or bytes(32), b"HPKE-v1" + suite + label + material)

    def expand(suite, key, label, context, length):
        labelled = length.to_bytes(2) + b"HPKE-v1" + suite + label + context
        return HKDFExpand(hashes.SHA256(), length, labelled).derive(key)

    kem, suite = b"KEM\x00\x20", b"HPKE\x00\x20\x00\x01\x00\x03"
    sent, own = ciphertext[:32], private.public_key().public_bytes_raw()
    agreed = extract(
        kem, b"", b"eae_prk", private.exchange(X25519PublicKey.from_public_bytes(sent))
    )
    secret = extract(suite, expand(kem, agreed, b"shared_secret", sent + own, 32), b"secret", b"")
    context = b"\0" + extract(suite, b"", b"psk_id_hash", b"")
    context += extract(suite, b"", b"info_hash", info)
    key, nonce = (
        expand(suite, secret, *each)
        for each in [(b"key", context, 32), (b"base_nonce", context, 12)]
    )
    return ChaCha20Poly1305(key).decrypt(nonce, ciphertext[32:], b"")


def test_the_documented_sealed_copy_holds_here_and_by_the_rfc():
    a, b = (
        OwnKeys(STUDY, "a", bytes(range(64)).hex()),
        OwnKeys(STUDY, "b", bytes(range(64, 128)).hex()),
    )
    receiving = X25519PrivateKey.from_private_bytes(bytes(range(64, 96)))
    signing = Ed25519PrivateKey.from_private_bytes(bytes(range(32, 64)))
    public, info = bytes.fromhex(documented("b's public key")), b"comitia-seal-v2:study-1:a:b"
    assert public.hex() == b.public_key
    assert public[:32] == receiving.public_key().public_bytes_raw()
    number = int(hashlib.sha256(b"comitia-code-v2:study-1:b:" + public).hexdigest(), 16)
    assert documented("b's code") == short_code(STUDY, "b", b.public_key)
    assert documented("b's code").replace(" ", "") == str(number)[-25:]

    fresh = a.seal(SECRET, fingerprint(KEY), "b", b.public_key)
    given = Sealed(**dict(fresh) | {name: documented(name) for name in ("ciphertext", "signature")})
    for copy in (fresh, given):
        ciphertext = bytes.fromhex(copy.ciphertext)
        assert signing.sign(info + public + ciphertext).hex() == copy.signature
        assert open_by_rfc_9180(receiving, ciphertext, info) == b.open(copy, a.public_key) == SECRET


def test_case_padding_and_unicode_form_do_not_matter():
    spellings = ["Zo\u00eb-1", " zoe\u0308-1\t", "ZO\u00cb-1\u00a0"]
    assert len({spelt(text)[0] for text in spellings}) == 1
    assert len(set(spelt(*spellings, fold_case=False))) == 3


def test_what_a_spreadsheet_does_to_a_whole_number_does_not_matter():
    spellings = ["00123", "123", "123.0", "123.00"]
    assert {spelt(text)[0] for text in spellings} == {"id:123"}
    assert spelt("000") == spelt("0.0") == ["id:0"]


def test_other_ids_stay_as_they_are():
    ids = ["a-1", "a.1", "a01", "1.5", "1.50", "1.000", "1e3", "12e4", "-01", "\u0661"]
    assert spelt(*ids) == [f"id:{id}" for id in ids]


def test_an_owners_objects_are_never_merged_nor_linked_by_a_guess():
    first, second, third = spelt("01", "1", "02")
    assert len({first, second, *spelt("1")}) == 3
    assert [third] == spelt("2")


@pytest.mark.parametrize("id", ["1.23457E+11", "1,23457E+11", "1e+05", "4.5e11"])
def test_an_id_in_scientific_notation_is_refused_without_being_repeated(id):
    with pytest.raises(InvalidInput, match=r"object 2 .* scientific") as refused:
        spelt("a", id)
    assert id.lower() not in refused.value.detail.lower()


def test_pseudonyms_are_bound_to_the_study_and_the_secret():
    keys = [KEY, linking_key(SECRET, "study-2"), linking_key(SECRET + b"!", STUDY)]
    assert len({pseudonymise(["id:a"], key)[0] for key in keys}) == 3


def test_ids_that_would_become_one_are_refused_with_their_places():
    with pytest.raises(InvalidInput, match=r"objects 1 and 3 .* fold_case=False"):
        spelt("ab", "c", "AB")


def test_a_short_secret_is_refused():
    with pytest.raises(InvalidInput, match="16 bytes"):
        linking_key(b"password", STUDY)
