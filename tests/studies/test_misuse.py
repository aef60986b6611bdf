"""What a curious party, or a careless one, gets from a study with every default.

Each test uses the documented client, on a service that this module has to itself.
"""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, make_blobs
from sklearn.linear_model import Ridge
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import r2_score
from sklearn.preprocessing import OneHotEncoder

from comitia.studies.keys.pseudonyms import linking_key, pseudonymise
from tests.servers import Service
from tests.studies.cast import IDS, TRUTH, noisy, refusal, stored_files

WDBC, DIAGNOSES = load_breast_cancer(return_X_y=True)
RECORDS = np.random.default_rng(0).choice(np.arange(100_000, 103_000), len(WDBC), replace=False)


@pytest.fixture(scope="module")
def service(tmp_path_factory, _own_home, faults):
    with Service(tmp_path_factory.mktemp("misuse"), env=faults.env) as service:
        yield service


def send(owner, features, ids=None):
    return owner.contribute(owner.prepare(features=features, ids=ids, members=10))


def stored_contributions(service):
    return [path.read_bytes() for path in service.data_dir.glob("blobs/*/contribution.v1")]


def texts(value):
    if isinstance(value, dict):
        return [text for each in value.values() for text in texts(each)]
    return [value] if isinstance(value, str) else []


def test_a_coordinator_who_runs_the_service_recovers_no_record_number(new_study, service):
    study = new_study("ab", joined="")
    known = [text for name in ("coordinator", "a", "b") for text in texts(study.file(name))]
    for owner in study.owners.values():
        owner.join()
    send(study["a"], WDBC[:, :15], RECORDS)
    send(study["b"], WDBC[:, 15:], RECORDS)
    study.coordinator.run(k=2)
    known += texts(study.file("coordinator"))
    stored = b"".join(stored_contributions(service))

    def recovered(secret):
        guesses = pseudonymise((f"id:{n}" for n in RECORDS), linking_key(secret, study.id))
        return sum(guess.tobytes() in stored for guess in guesses.view("V16"))

    assert sum(recovered(text.encode()) for text in set(known) if len(text) >= 16) == 0
    assert recovered(study.secret("a")) == len(RECORDS)


@pytest.mark.parametrize("invented", ["at random", "from the ids"])
def test_an_owner_with_invented_features_learns_nothing_of_who_the_patients_are(study, invented):
    guesses = np.arange(100_000, 103_000)
    features = np.random.default_rng(1).normal(size=(len(guesses), 3))
    features[:, 0] += guesses / 100 * (invented == "from the ids")
    send(study["a"], WDBC[:300, :15], RECORDS[:300])
    send(study["c"], features, guesses)
    assert refusal(study.coordinator.run, k=2).code == "owners_disagree"
    send(study["b"], WDBC[:300, 15:], RECORDS[:300])
    assert study.coordinator.run(k=2).left_out == ["c"]
    assert refusal(study["c"].result).code == "not_in_run"
    assert study["c"].overlaps() == []
    assert [event.detail for event in study["c"].trail() if event.action == "run_refused"] == [""]


def test_uploading_again_and_again_answers_no_question(study):
    study.contribute("a")
    study.contribute("b", rows=slice(0, 69))
    assert study["b"].overlaps() == []
    study.coordinator.run(k=3)
    told = study["b"].overlaps()
    for guess in (IDS[69], "nobody"):
        study.contribute("b", rows=slice(0, 70), ids=[*IDS[:69], guess])
        assert study["b"].overlaps() == told
    study["b"].withdraw()
    study.coordinator.revoke("b")
    study.invite_again("b")
    study["a"].admit("b", roster=study["a"].join(accept="b"))
    assert refusal(study.contribute, "b").code == "uploads_used"
    assert told[0].shared == 60


def test_hospitals_that_each_number_their_patients_from_1_are_not_merged(new_study):
    study = new_study("abcde")
    parts = np.array_split(np.random.default_rng(0).permutation(WDBC), 5)
    for owner, own in zip(study.owners.values(), parts, strict=True):
        draft = owner.prepare(features=own, ids=range(1, len(own) + 1), members=10)
        assert "ids just count your rows" in str(draft.disclosure)
        owner.contribute(draft)
    assert "ids may not mean the same objects" in refusal(study.coordinator.run, k=2).detail
    assert refusal(study["a"].result).code == "no_such_run"


def test_an_owner_whose_features_are_noise_is_left_out(study):
    noise = np.random.default_rng(0).normal(size=(len(WDBC), 10))
    for name, features in zip("abc", (WDBC[:, :15], noise, WDBC[:, 15:]), strict=True):
        send(study[name], features, RECORDS)
    run = study.coordinator.run(k=2)
    assert (run.owners, run.left_out) == (["a", "c"], ["b"])
    assert "owners_left_out" in [warning.code for warning in run.aggregates.warnings]
    assert refusal(study["b"].result).code == "not_in_run"


def test_ids_link_as_spreadsheets_leave_them_or_are_refused_unsent(study, service, tmp_path):
    def table(name, ids):
        pd.DataFrame(noisy(seed=ord(name)), pd.Index(ids, name="id")).add_prefix("m").to_csv(path)
        return study[name].prepare(labels=path)

    path, numbers = tmp_path / "labels.csv", 7 + 13 * np.arange(len(IDS))
    before = stored_files(service)
    assert refusal(table, "a", ["1.23457E+11", *numbers[1:]]).code == "rounded_id"
    assert stored_files(service) == before
    for name, form in zip("abc", ["{:05}", "{}", "{}.0"], strict=True):
        study[name].contribute(table(name, [form.format(number) for number in numbers]))
    found = study.coordinator.run(k=3).aggregates
    assert (sum(found.sizes), found.warnings) == (len(IDS), [])
    assert [study[name].result().ids[0] for name in "abc"] == ["00007", "7", "7.0"]


def test_runs_cannot_be_repeated_until_they_add_up(study):
    study.contribute("ab")
    for seed in range(study.coordinator.terms.max_runs):
        study.coordinator.erase_run(study.coordinator.run(k=2 + seed, seed=seed).number)
    assert refusal(study.coordinator.run, k=3).code == "runs_used"
    assert study.coordinator.terms.max_runs <= 3


def test_a_reference_set_tells_the_operator_no_more_than_the_audit_says(new_study, service):
    X = np.random.default_rng(0).permutation(WDBC)
    public, own = X[:200], X[200:]
    study = new_study("ab", reference=public, epsilon=None)
    draft = study["a"].prepare(features=own, members=20)
    parcel = study["a"].pack(draft)
    study["a"].send(parcel)
    (stored,) = stored_contributions(service)
    codes = np.frombuffer(stored, "<i2", offset=16 * len(own)).reshape(len(X), -1)
    onehot = OneHotEncoder().fit_transform(codes)

    def recovered(reference_rows):
        guesses = Ridge(3).fit(onehot[len(own) :], reference_rows).predict(onehot[: len(own)])
        return r2_score(own, guesses[parcel.receipt.places])

    assert recovered(public) < 0.05
    key = linking_key(study.secret("a"), study.id)
    order = np.argsort(pseudonymise((f"reference:{row}" for row in range(200)), key))
    assert 0.4 < recovered(public[order]) <= draft.disclosure.recovery.mean + 0.01


def test_reordered_columns_are_matched_by_name_and_refused_without_names(new_study):
    X, truth = make_blobs(300, 6, centers=3, random_state=0)
    frame = pd.DataFrame(X).add_prefix("x")
    study = new_study("ab", reference=frame[:60], epsilon=None)
    assert refusal(send, study["b"], X[180:, ::-1]).code == "columns_differ"
    send(study["a"], X[60:180])
    send(study["b"], frame.iloc[180:, ::-1])
    study.coordinator.run(k=3)
    assert ari(truth[60:], np.concatenate([study[name].result().labels for name in "ab"])) > 0.9


def test_revoking_an_owner_stops_a_run_that_holds_their_labels(study, faults):
    study.contribute("ab")
    study.coordinator.start(k=3, seed=faults.gate())
    study.coordinator.revoke("a")
    left = study.coordinator.status()
    assert (left.runs, left.runs_used) == ([], 0)


def test_one_lost_invitation_costs_the_others_nothing(study):
    study.contribute("abc")
    study.coordinator.run(k=3)
    study.coordinator.revoke("c")
    study.invite_again("c")
    assert min(ari(TRUTH, study[name].result().labels) for name in "ab") > 0.95


def test_a_study_does_not_run_once_its_key_is_revoked(study, service, faults):
    study.contribute("ab")
    under_way = study.coordinator.start(k=3, seed=faults.gate())
    service.keys("revoke", "first")
    try:
        assert refusal(study.coordinator.run, k=3).code == "study_stopped"
    finally:
        service.key = service.keys("renew", "first")
    assert refusal(study.coordinator.wait, under_way.number).code == "run_cancelled"
    study.coordinator.delete()
