"""Contributions, as the service checks them and as their receipts record them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import comitia
from tests.studies.cast import IDS, TRUTH, noisy, refusal, stored_files


def test_simultaneous_uploads_leave_one_contribution_an_owner(study, service):
    before = stored_files(service)
    drafts = [(name, study.draft(name, noisy(seed=seed))) for name in "abc" for seed in range(3)]
    with ThreadPoolExecutor(len(drafts)) as pool:
        list(pool.map(lambda each: study[each[0]].contribute(each[1]), drafts))
    assert len(stored_files(service) - before) == 3
    study.coordinator.run(k=3)
    assert all(ari(TRUTH, study[name].result().labels) > 0.95 for name in "abc")


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (lambda ids, codes: (ids, np.arange(len(ids)) // 4), "cell_too_small"),
        (lambda ids, codes: (ids[::-1], codes), "invalid_contribution"),
        (lambda ids, codes: (ids.clip(min=2), codes), "invalid_contribution"),
        (lambda ids, codes: (ids, codes - 1), "invalid_contribution"),
        (lambda ids, codes: (ids, codes[1:]), "invalid_contribution"),
        (lambda ids, codes: (ids[:0], codes[:0]), "invalid_contribution"),
    ],
    ids=["small cell", "unsorted", "repeated", "rows without labels", "cut short", "empty"],
)
def test_the_service_checks_an_upload_from_any_client(study, fault, code):
    def upload(ids, codes):
        body = b"".join(int(id).to_bytes(16) for id in ids) + codes.astype("<i2").tobytes()
        query = {"members": 1, "fingerprint": "0" * 16}
        return study.raw(
            study.file("a")["token"], "PUT", "/contribution", content=body, params=query
        )

    good = np.arange(20), np.arange(20) // 5
    assert upload(*fault(*good)).json()["code"] == code
    assert upload(*good).json()["objects"] == 20


def test_an_owner_may_raise_min_cell_but_not_lower_it(study):
    assert study.draft("a", min_cell=12).disclosure.after.smallest >= 12
    with pytest.raises(comitia.InvalidInput, match="only raise"):
        study.draft("a", min_cell=4)


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: whole[: len(whole) // 2],
        lambda whole: b"",
        lambda whole: bytes(len(whole)),
        lambda whole: whole.replace(b"place", b"plaid"),
        lambda whole: whole.replace((77).to_bytes(4, "little"), (78).to_bytes(4, "little")),
    ],
    ids=["cut short", "empty", "zeros", "a column lost", "a place changed"],
)
def test_a_damaged_receipt_is_refused_and_can_be_written_again(study, damage):
    study.contribute("ab")
    study.coordinator.run(k=3)
    (receipt,) = (study.folder / "a.receipts").iterdir()
    receipt.write_bytes(damage(receipt.read_bytes()))
    assert refusal(study["a"].result).code == "damaged_receipt"
    study.contribute("a")
    assert study["a"].result().ids == IDS.tolist()
    assert study["a"].status().owners[0].uploads == 1
