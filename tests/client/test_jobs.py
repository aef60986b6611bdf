import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import comitia
from comitia.client.jobs import UnsavedReceipt
from comitia.client.receipts import Receipt, receipts_folder
from tests.servers import environment

LABELS = pd.DataFrame(
    {"a": list("xxxyy"), "b": list("pppqq"), "c": list("uuvvv")}, index=list("ABCDE")
)


def test_a_later_client_picks_a_job_up_by_its_receipt(client, service):
    job = client.submit(LABELS, k=2)
    assert (receipts_folder() / f"{job.id}.arrow").stat().st_mode & 0o777 == 0o600
    with comitia.Client(service.url, service.key) as later, later.job(job.id) as again:
        result = again.result()
        assert (result.ids, result.labels.tolist()) == (list("ABCDE"), [0, 0, 0, 1, 1])
        assert np.array_equal(result.confidence, client.consensus(LABELS, k=2).confidence)
        new = pd.DataFrame(
            {"c": ["v", "u", "?!"], "b": ["q", "p", "?!"], "a": ["y", "x", "?!"]}, index=list("FGH")
        )
        placed = again.assign(new)
        assert (placed.ids, placed.labels.tolist()) == (list("FGH"), [1, 0, -1])
    assert not (receipts_folder() / f"{job.id}.arrow").exists()
    with pytest.raises(comitia.NotFound):
        job.status()


def test_without_its_receipt_a_result_says_so_and_nothing_is_assigned(client):
    with client.submit(LABELS, k=2) as job:
        (receipts_folder() / f"{job.id}.arrow").unlink()
        result = client.job(job.id).result()
        assert (result.ids, result.warnings[0].code) == (None, "no_receipt")
        with pytest.raises(comitia.NotFound, match="receipt"):
            client.job(job.id).assign(LABELS)


def test_a_receipt_that_is_cut_short_costs_the_names_and_nothing_else(client):
    job = client.submit(LABELS, k=2)
    path = receipts_folder() / f"{job.id}.arrow"
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(comitia.InvalidInput, match="damaged"):
            Receipt.load(path)
    result = client.job(job.id).result()
    assert (result.ids, result.labels.tolist()) == (None, [0, 0, 0, 1, 1])
    assert "damaged" in result.warnings[0].message
    client.job(job.id).erase()
    assert not path.exists()


def test_a_job_whose_receipt_cannot_be_saved_is_not_lost(client, service, tmp_path, monkeypatch):
    table = tmp_path / "labels.csv"
    LABELS.to_csv(table)
    monkeypatch.setenv("XDG_STATE_HOME", str(table))  # Not even root can make a folder in a file.
    with pytest.warns(UnsavedReceipt), client.submit(LABELS, k=2) as job:
        assert job.result().ids == list("ABCDE")
    done = subprocess.run(
        [sys.executable, "-m", "comitia", "job", "submit", table],
        env=environment(url=service.url, api_key=service.key),
        capture_output=True,
        text=True,
        check=True,
    )
    assert "XDG_STATE_HOME" in done.stderr
    with client.job(done.stdout.strip()) as job:
        assert len(job.result().labels) == 5


def test_an_erasure_whose_answer_was_lost_has_succeeded(relayed, relay):
    job = relayed.submit(LABELS)
    relay.faults = [None]
    job.erase()
    assert relay.sent.count(b"DELETE") == 2
    with pytest.raises(comitia.NotFound):
        job.erase()


def test_a_submission_whose_answer_was_lost_makes_one_job(relayed, relay):
    before = {job.id for job in relayed.jobs()}
    relay.faults = [None]
    with relayed.submit(LABELS) as job:
        assert relay.sent.count(b"POST /v1/jobs") == 2
        assert {job.id for job in relayed.jobs()} - before == {job.id}


def test_a_failed_job_raises_its_error(client):
    unlinked = [[0, None], [1, None], [None, 0], [None, 1]]
    with pytest.raises(comitia.InvalidInput) as direct:
        client.consensus(unlinked, k=2)
    with client.submit(unlinked, k=2) as job, pytest.raises(comitia.InvalidInput) as stored:
        job.result()
    assert stored.value.code == direct.value.code


def test_ctrl_c_while_waiting_cancels(client):
    def interrupt(stage, share):
        raise KeyboardInterrupt

    slow = np.random.default_rng(0).integers(50, size=(12_000, 200), dtype=np.int8)
    with client.submit(slow, method="best", exact=True) as job:
        with pytest.raises(KeyboardInterrupt):
            job.result(interrupt)
        assert job.status().state == "cancelled"
        with pytest.raises(comitia.Conflict, match="cancelled"):
            job.result()


def test_an_id_cannot_name_another_route_or_file(client):
    with pytest.raises(comitia.InvalidInput):
        client.job("../studies")
