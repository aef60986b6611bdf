"""Invitations, tokens and the files that hold them."""

import json
import re
import shutil
from pathlib import Path

import pytest
from sklearn.metrics import adjusted_rand_score as ari

import comitia
from tests.client.relay import Relay
from tests.studies.cast import IDS, TRUTH, Cast, noisy, refusal, stored_files


def test_an_invitation_works_once_and_a_second_use_is_on_the_trail(new_study, tmp_path):
    study = new_study(joined="")
    copy = shutil.copy(study.folder / "a.json", tmp_path)
    code = study.file("a")["code"]
    study.contribute("a")
    assert "code" not in study.file("a")
    assert {path.stat().st_mode & 0o777 for path in study.folder.glob("*.json")} == {0o600}
    for _ in range(2):
        with pytest.raises(comitia.Unauthorized, match="already been used"):
            study.owner(copy).status()
    assert study.raw(code, "GET").status_code == 401
    assert [(event.who, event.action) for event in study["b"].trail()] == [
        ("coordinator", "created"),
        ("a", "joined"),
        ("a", "sealed"),
        ("a", "contributed"),
        ("a", "reuse_refused"),
        ("b", "joined"),
    ]


def test_two_users_of_the_same_file_are_one_owner(new_study):
    study = new_study(joined="")
    study.owner(study.folder / "a.json").status()
    study["a"].status()
    assert study.actions()[1:] == [("a", "joined")]


def test_a_replaced_token_stops_working(study, tmp_path):
    copy = shutil.copy(study.folder / "coordinator.json", tmp_path)
    study.coordinator.replace_token()
    with comitia.Coordinator(copy) as old, pytest.raises(comitia.Unauthorized):
        old.status()
    assert study.actions()[-1] == ("coordinator", "token_replaced")


def test_a_new_invitation_erases_only_that_owners_part_and_inherits_nothing(study, service):
    study.contribute("abc")
    study.coordinator.run(k=3)
    before, results = stored_files(service), study["b"].result().to_arrow()
    with pytest.raises(comitia.Conflict, match="Revoke"):
        study.coordinator.invite("a", study.folder / "second.json")
    study.coordinator.revoke("a")
    study.invite_again("a")

    assert study["b"].result().to_arrow() == results
    assert [name for _, name in before - stored_files(service)] == ["contribution.v1"]
    emptied = [name for at, name in stored_files(service) if not Path(at, name).stat().st_size]
    assert sorted(emptied) == ["model.v1", "names-0.v1"]
    assert study["a"].status().owners[0].contribution is None
    assert study["a"].overlaps() == []
    assert refusal(study["a"].result).code == "no_such_run"

    study["b"].admit("a", roster=study["b"].join(accept=["a"]))
    study.contribute("a")
    assert study.coordinator.run(k=3).owners == ["a", "b", "c"]
    assert ari(TRUTH, study["a"].result().labels) > 0.95
    study["a"].withdraw()
    assert study.coordinator.status().runs == []


def test_revoking_a_key_stops_its_studies_but_not_erasure(service, tmp_path):
    with Cast(service, tmp_path, key=service.keys("create", "leaver").split()[-1]) as study:
        study.contribute("ab")
        study.coordinator.run(k=3)
        draft = study.draft("c")
        (key_id,) = re.findall(r"(\w+) +leaver", service.keys("list"))
        service.keys("revoke", key_id)
        for call in (
            study.coordinator.run,
            study["a"].result,
            lambda: study["c"].contribute(draft),
        ):
            assert refusal(call).code == "study_stopped"
        study["a"].withdraw()
        assert study.actions()[-1] == ("a", "withdrew")
        service.keys("renew", key_id)
        assert study.coordinator.status().runs == []
        service.keys("revoke", key_id)
        study.coordinator.delete()
        assert refusal(study["b"].trail).code == "invalid_token"


def test_a_moved_url_is_saved_only_if_the_study_is_there(service, study):
    path = study.folder / "a.json"
    with comitia.Owner(path, f"{service.url}/elsewhere") as lost:
        assert refusal(lost.save_url).status == 404
    assert study.file("a")["url"] == service.url
    with Relay(service) as relay, comitia.Owner(path, relay.url) as moved:
        moved.save_url()
        relay.sent.clear()
        assert study.owner(path).status().id.encode() in relay.sent


def test_creating_never_overwrites_another_studys_files(study):
    with pytest.raises(comitia.Conflict, match="exists"):
        study.client.create_study("again", ["x", "y"], study.folder)


@pytest.mark.parametrize("owners", [["a", "A"], ["a", "coordinator"], ["a", "../b"], ["a"], "ab"])
def test_unusable_owner_names_are_refused(study, tmp_path, owners):
    with pytest.raises(comitia.InvalidInput):
        study.client.create_study("bad", owners, tmp_path)


def test_an_invitation_with_altered_terms_is_refused(study):
    altered = study.file("a")
    altered["terms"]["k_max"] = 3
    (study.folder / "a.json").write_text(json.dumps(altered))
    with pytest.raises(comitia.Conflict, match="different terms"):
        study.owner(study.folder / "a.json").prepare(labels=noisy(), ids=IDS)
