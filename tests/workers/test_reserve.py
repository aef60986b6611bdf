"""The reserve worker stays free for brief tasks, whatever the size of the long ones."""

import json

import pytest

from comitia.protocol.requests import CSV, JSON, NPY
from comitia_service.workers.body import Body
from tests.calls import CONSENSUS, document, ended, noisy, npy, post
from tests.servers import Service

WRITERS = {
    NPY: npy,
    CSV: lambda labels: "\n".join(",".join(map(str, row)) for row in labels.tolist()).encode(),
    JSON: lambda labels: json.dumps({"labels": labels.tolist()}, separators=(",", ":")).encode(),
}


@pytest.mark.parametrize("media_type", WRITERS)
@pytest.mark.parametrize(("shape", "brief"), [((2000, 1000), False), ((100_000, 20), True)])
def test_of_two_bodies_of_one_size_only_the_narrow_is_brief(tmp_path, media_type, shape, brief):
    (tmp_path / "body").write_bytes(WRITERS[media_type](noisy(*shape)))
    body = Body(tmp_path / "body", media_type, [])
    assert (body.small, body.brief) == (True, brief)


def test_a_task_that_only_looked_brief_gives_way_and_still_succeeds(tmp_path, faults):
    gate, content = faults.gate(), npy(noisy(500))
    with (
        Service(tmp_path, env=faults.env, brief_seconds=0.2) as service,
        service.client(service.keys("create", "other")) as other,
    ):
        jobs = {
            http: post(http, "/v1/jobs", content, seed=gate).headers["Location"]
            for http in (service.http, other)
        }
        faults.worker(gate, 2)
        assert service.http.post("/v1/consensus", json=document()).json()["labels"] == CONSENSUS
        assert len(faults.entries(gate)) == 2
        faults.open(gate)
        for http, job in jobs.items():
            state = ended(http, job)
            assert (state["state"], state["attempts"]) == ("succeeded", 1)
        assert len(faults.entries(gate)) == 3
