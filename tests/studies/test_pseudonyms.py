import re
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import hashes, hmac
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from comitia import InvalidInput
from comitia.studies.pseudonyms import fingerprint, linking_key, pseudonymise, sorting_order

SECRET, STUDY = b"0123456789abcdef0123456789abcdef", "study-1"
KEY = linking_key(SECRET, STUDY)
MANUAL = (Path(__file__).parents[2] / "docs/privacy.md").read_text()


def test_the_documented_vectors_hold_here_and_in_another_library():
    key = Scrypt(b"comitia-study-v1:study-1", 32, 16384, 8, 1).derive(SECRET)
    assert key == KEY
    assert f"`{key.hex()}`" in MANUAL
    assert f"`{fingerprint(key)}`" in MANUAL
    vectors = re.findall(r"\| id `(.+?)`.*\| `(\w+)` \| `(\w{32})` \|", MANUAL)
    assert len(vectors) >= 3
    for text, normalised, expected in vectors:
        mac = hmac.HMAC(key, hashes.SHA256())
        mac.update(b"id:" + bytes.fromhex(normalised))
        assert mac.finalize()[:16].hex() == expected
        assert pseudonymise([text], KEY).tobytes().hex() == expected


def test_case_padding_and_unicode_form_do_not_matter():
    spellings = ["Zo\u00eb-1", " zoe\u0308-1\t", "ZO\u00cb-1\u00a0"]
    assert len(set(pseudonymise(spellings, KEY))) == 1
    assert len(set(pseudonymise(spellings, KEY, fold_case=False))) == 3


def test_leading_zeros_and_punctuation_do():
    assert len(set(pseudonymise(["01", "1", "a-1", "a.1"], KEY))) == 4


def test_pseudonyms_are_bound_to_the_study_and_the_secret():
    keys = [KEY, linking_key(SECRET, "study-2"), linking_key(SECRET + b"!", STUDY)]
    assert len({pseudonymise(["a"], key)[0] for key in keys}) == 3


def test_ids_that_would_become_one_are_refused_with_their_places():
    with pytest.raises(InvalidInput, match=r"objects 1 and 3 .* fold_case=False"):
        sorting_order(pseudonymise(["ab", "c", "AB"], KEY))


def test_a_short_secret_is_refused():
    with pytest.raises(InvalidInput, match="16 bytes"):
        linking_key(b"password", STUDY)
