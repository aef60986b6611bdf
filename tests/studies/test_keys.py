"""The owners agree their linking secret, in any order, and notice anyone who steps in between."""

import json
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations
from threading import Barrier

import pytest

import comitia
from comitia.studies.keys.pseudonyms import fingerprint, linking_key
from comitia.studies.keys.sealing import OwnKeys, new_private_key
from tests.servers import Service
from tests.studies.cast import IDS, Cast, alter_store, noisy, refusal

ORDERS = [
    steps
    for steps in permutations(["a joins", "b joins", "a sends", "b sends"])
    if steps[0].startswith("a") and steps.index("a joins") < steps.index("a sends")
]


def all_link(study):
    sent = [owner.contribution for owner in study.coordinator.status().owners]
    overlaps = study.coordinator.overlaps()
    return len({each.fingerprint for each in sent}) == 1 and overlaps[0].shared == len(IDS)


def set_party(study, name, column, value):
    statement = f"UPDATE study_parties SET {column} = ? WHERE study_id = ? AND name = ?"
    alter_store(study.service, statement, value, study.id, name)


@pytest.mark.parametrize("steps", ORDERS, ids=", ".join)
def test_joining_and_contributing_work_in_any_order(new_study, steps):
    study, present, first = new_study("ab", joined=""), set(), None
    for name, action in map(str.split, steps):
        present.add(name)
        if action == "joins":
            study[name].join()
            continue
        if first is None:
            first, sealed_to = name, set(present)
        elif name not in sealed_to:
            late = refusal(study.contribute, name)
            assert (late.code, f"Ask {first}" in late.detail) == ("not_admitted", True)
            study[first].admit(name)
        study.contribute(name)
    assert all_link(study)
    assert study["a"].join().codes == study["b"].join().codes


def test_any_holder_can_let_a_latecomer_in_even_before_contributing(new_study):
    study = new_study(joined="ab")
    study.contribute("a")
    assert refusal(study["b"].admit, "c").code == "not_waiting"
    assert "Ask a or b" in refusal(study.contribute, "c").detail
    assert refusal(study["c"].admit, "c").code == "not_admitted"
    study["b"].admit("c")
    study.contribute("cb")
    assert all_link(study)
    assert ("b", "sealed") in study.actions()


def test_owners_who_each_make_a_secret_at_the_same_moment_end_up_with_one(study, monkeypatch):
    drafts = {name: study.draft(name) for name in "abc"}
    together, seal, made = Barrier(3), OwnKeys.seal, set()

    def seal_together(keys, secret, *rest):
        if secret not in made:
            made.add(secret)
            together.wait()
        return seal(keys, secret, *rest)

    monkeypatch.setattr(OwnKeys, "seal", seal_together)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda name: study[name].contribute(drafts[name]), "abc"))
    assert len(made) == 3
    assert all_link(study)


def test_joining_goes_on_across_restarts(tmp_path):
    with Service(tmp_path) as service, Cast(service, tmp_path / "study", joined="ab") as study:
        study.contribute("a")
        study["c"].join()
        service.kill()
        service.start()
        study.owners = {name: study.owner(study[name].path) for name in "abc"}
        study["b"].admit("c")
        study.contribute("bc")
        assert all_link(study)


def test_a_swapped_public_key_shows_in_the_codes_and_then_stops_the_client(new_study):
    study = new_study(joined="b")
    told_by_b, genuine = study["b"].join().codes["b"], study["b"].join().public_keys["b"]
    set_party(study, "b", "public_key", OwnKeys(study.id, "b", new_private_key()).public_key)
    assert study["a"].join().codes["b"] != told_by_b
    assert "not yours" in refusal(study["b"].join).detail

    set_party(study, "b", "public_key", genuine)
    changed = refusal(study.contribute, "a")
    assert (changed.code, told_by_b in changed.detail) == ("key_changed", True)
    assert ("a", "sealed") not in study.actions()
    assert study["a"].join(accept=["b"]).codes["b"] == told_by_b


@pytest.mark.parametrize("forgery", ["made by another key", "meant for another owner"])
def test_a_secret_that_its_sender_did_not_seal_for_this_owner_is_refused(study, forgery):
    study.contribute("a")
    if forgery == "made by another key":
        impostor = OwnKeys(study.id, "a", new_private_key())
        copy = impostor.seal(bytes(32), "0" * 16, "b", study["b"].join().public_keys["b"])
        copy = copy.model_dump()
    else:
        copy = study.raw(study.file("c")["token"], "GET", "/keys").json()["own"]
    set_party(study, "b", "sealed", json.dumps(copy))
    assert refusal(study.contribute, "b").code == "forged_secret"
    assert study["b"].status().owners[1].contribution is None


def test_only_the_keys_that_an_owner_was_shown_are_trusted(new_study):
    study = new_study(joined="ab")
    shown_to_a, shown_to_b = study["a"].join(), study["b"].join()
    study["c"].join()
    study["a"].contribute(study.draft("a"), shown_to_a)
    assert study["c"].join().waiting == ["c"]

    study.coordinator.revoke("a")
    study.contribute("c")
    assert "after you were shown" in refusal(study["b"].pack, study.draft("b"), shown_to_b).detail


def test_the_secret_outlives_its_maker_once_anyone_else_has_used_it(study):
    study.contribute("ab")
    secret = study.secret("b")
    study.coordinator.revoke("a")
    roster = study.invite_again("a")
    assert (roster.holders, roster.waiting) == (["b"], ["a", "c"])
    study["b"].admit("a", "c", roster=study["b"].join(accept="a"))
    assert study.secret("a") == study.secret("c") == secret


def test_the_service_keeps_the_first_secret_and_the_first_public_key(new_study):
    study = new_study(joined="ab")
    study.contribute("a")
    keys, token = study["c"].join().public_keys, study.file("c")["token"]
    own = OwnKeys(study.id, "c", study.file("c")["private_key"])
    copies = [own.seal(bytes(32), "0" * 16, name, key).model_dump() for name, key in keys.items()]
    assert study.raw(token, "PUT", "/keys", json={"copies": copies}).status_code == 409
    new = {"digest": "0" * 64, "public_key": keys["a"]}
    assert study.raw(token, "PUT", "/token", json=new).json()["code"] == "public_key_fixed"


@pytest.mark.parametrize("change", [{"format": 1}, {"format": 4}, {"terms": []}], ids=str)
def test_an_invitation_whose_format_does_not_fit_its_terms_is_refused(study, change):
    (study.folder / "a.json").write_text(json.dumps(study.file("a") | change))
    assert refusal(comitia.Owner, study.folder / "a.json").code == "invalid_invitation"


def test_a_secret_that_is_slipped_into_an_invitation_is_not_used(study):
    slipped = "0" * 64
    (study.folder / "a.json").write_text(json.dumps(study.file("a") | {"secret": slipped}))
    owner = study.owner(study.folder / "a.json")
    sent = owner.contribute(owner.prepare(labels=noisy(), ids=IDS))
    assert sent.fingerprint == fingerprint(linking_key(study.secret("a"), study.id))
    assert study.secret("a") != slipped.encode()


def test_an_agreed_secret_may_be_text_or_bytes(study):
    text = "a secret that the owners agreed on"
    parcels = [study["a"].pack(study.draft("a", secret=each)) for each in (text, text.encode())]
    assert parcels[0].upload == parcels[1].upload
