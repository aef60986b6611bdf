"""Lost answers and repeated requests."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import comitia
from tests.client.relay import BUSY, Relay
from tests.servers import eventually
from tests.studies.cast import stored_files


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
