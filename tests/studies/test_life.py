"""Invitations, uploads, withdrawal, deletion, expiry and restarts."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import comitia
from tests.client.relay import BUSY, Relay
from tests.servers import Service, eventually
from tests.studies.cast import IDS, TRUTH, Cast, alter_store, noisy, refusal, stored_files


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


def test_lost_answers_neither_lock_an_owner_out_nor_count_twice(service, new_study):
    with Relay(service) as relay:
        study = new_study(url=relay.url, joined="")
        relay.faults = [None]
        parcel = study["a"].pack(study.draft("a"))
        before = stored_files(service)
        with Spoiling(relay, b"/contribution?", None):
            study["a"].send(parcel)
        assert relay.sent.count(b"/token ") == relay.sent.count(b"/contribution?") == 2
        assert study.actions()[1:] == [("a", "joined"), ("a", "sealed"), ("a", "contributed")]
        assert len(stored_files(service) - before) == study["a"].status().owners[0].uploads == 1


class Spoiling(list):
    """As a relay's faults: spoils the first answer after `marker` has been sent."""

    def __init__(self, relay, marker, fault):
        super().__init__([fault])
        self.relay, self.marker = relay, marker

    def __bool__(self):
        return len(self) > 0 and self.marker in self.relay.sent

    def __enter__(self):
        self.relay.faults = self

    def __exit__(self, *_):
        assert len(self) == 0


@pytest.mark.parametrize("fault", [None, BUSY], ids=["no answer", "503 after the commit"])
def test_a_repeated_request_makes_one_study_and_one_run(service, new_study, fault):
    with Relay(service) as relay, comitia.Client(service.url, service.key) as client:
        before = len(client.studies())
        with Spoiling(relay, b"POST /v1/studies ", fault):
            study = new_study(url=relay.url)
        assert relay.sent.count(b"POST /v1/studies ") == 2
        assert len(client.studies()) == before + 1
        study.contribute("ab")
        with Spoiling(relay, b"/runs ", fault):
            assert study.coordinator.run(k=3).number == 1
        assert relay.sent.count(b"/runs ") == 2
        assert study.coordinator.status().runs_used == 1


def test_copies_of_a_request_that_arrive_together_make_one_run(study, service):
    study.contribute("ab")
    before, token = stored_files(service), study.file("coordinator")["token"]
    headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": "once"}

    def start(k):
        return study.http.post(
            f"/v1/studies/{study.id}/runs", json={"k": k}, headers=headers
        ).json()

    with ThreadPoolExecutor() as pool:
        assert [run["number"] for run in pool.map(start, [3] * 3)] == [1] * 3
    assert start(2)["code"] == "idempotency_key_reused"
    study.coordinator.erase_run(1)
    eventually(lambda: stored_files(service) == before)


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


def test_a_run_keeps_its_inputs_when_one_is_replaced_but_not_when_it_is_withdrawn(study, service):
    study.contribute("bc")
    study.coordinator.run(k=3)
    before = stored_files(service)
    study.contribute("a")
    study.coordinator.run(k=3)
    study.contribute("a", rows=slice(10, None))
    assert study["a"].result().ids == IDS.tolist()
    study["a"].withdraw()
    assert study.coordinator.status().runs == [1]
    assert stored_files(service) == before
    assert not (study.folder / "a.receipts").exists()
    assert study["b"].result().owners == ["b", "c"]


def slow_study(cast):
    truth = np.arange(6_000) % 10
    for seed, name in enumerate("ab"):
        cast.contribute(name, noisy(truth, 60, seed), ids=range(len(truth)))
    return truth


def test_a_withdrawal_during_a_run_stops_it_and_leaves_nothing(new_study, service):
    study, before = new_study(min_cell=1), stored_files(service)
    slow_study(study)
    number = study.coordinator.start(method="best").number
    token = study.file("coordinator")["token"]
    eventually(lambda: study.raw(token, "GET", f"/runs/{number}").json()["state"] == "running")
    study["a"].withdraw()
    with pytest.raises(comitia.NotFound, match="withdraws"):
        study.coordinator.wait(number)
    with pytest.raises(comitia.NotFound):
        study["b"].result()
    assert len(stored_files(service) - before) == 1


def test_a_withdrawal_that_races_the_start_of_a_run_wins(new_study, service):
    study = new_study(max_uploads=4)
    study.contribute("bc")
    before, draft = stored_files(service), study.draft("a")

    def start():
        with suppress(comitia.Conflict):
            run = study.coordinator.start(k=3)
            if "a" not in run.owners:
                study.coordinator.erase_run(run.number)

    for _ in range(4):
        study["a"].contribute(draft)
        with ThreadPoolExecutor() as pool:
            starting = pool.submit(start)
            study["a"].withdraw()
            starting.result()
        assert study.coordinator.status().runs == []
        assert stored_files(service) == before


@pytest.mark.parametrize("ending", ["deleted", "expired"])
def test_nothing_is_left_of_a_study_that_has_ended(new_study, service, ending):
    before = stored_files(service)
    study = new_study()
    study.contribute("ab")
    study.coordinator.run(k=3)
    database = service.data_dir / "comitia.sqlite"
    assert study.id.encode() in database.read_bytes()
    if ending == "deleted":
        study.coordinator.delete()
    else:
        alter_store(service, "UPDATE studies SET expires_at = 0 WHERE id = ?", study.id)
        eventually(lambda: stored_files(service) == before)
    with pytest.raises(comitia.Unauthorized):
        study["a"].result()
    assert stored_files(service) == before
    assert study.id.encode() not in database.read_bytes()


def test_a_study_goes_on_after_the_service_is_killed(tmp_path):
    with Service(tmp_path, lease_seconds=2) as service, Cast(service, tmp_path / "study") as study:
        truth = slow_study(study)
        number = study.coordinator.start(k=10).number
        service.kill()
        service.start()
        assert study.coordinator.wait(number).aggregates.k == 10
        assert ari(truth, study["a"].result().labels) == 1
        study.contribute("c", noisy(truth), ids=range(len(truth)))
        assert study.coordinator.run(k=10).owners == ["a", "b", "c"]


def test_a_study_runs_across_replicas_on_postgresql_s3_and_dask(cluster, tmp_path):
    with Cast(cluster.service, tmp_path) as study:
        with ThreadPoolExecutor() as pool:
            list(pool.map(study.contribute, "abc"))
        study.coordinator.run(k=3)
        with comitia.Owner(tmp_path / "a.json", cluster.replicas[-1].url) as elsewhere:
            assert ari(TRUTH, elsewhere.result().labels) > 0.95
            elsewhere.withdraw()
        assert study.coordinator.status().runs == []
        study.coordinator.delete()
        assert study.client.studies() == []
