"""Withdrawal, deletion, expiry and restarts."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import comitia
from tests.servers import Service, eventually
from tests.studies.cast import IDS, TRUTH, Cast, alter_store, noisy, stored_files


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
