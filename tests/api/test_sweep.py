"""A sweep, the co-association matrix and alignment, through each way in."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import comitia
from tests.servers import environment

LABELS = np.repeat([[0, 0, 0], [1, 1, 1], [1, 2, 2]], [3, 4, 2], axis=0)
BY_SIZE = [1] * 3 + [0] * 4 + [2] * 2
EARLIER = [0] * 3 + [2] * 4 + [1] * 2
FRAME = pd.DataFrame(LABELS, pd.Index([f"s{row}" for row in range(9)], name="id"), list("abc"))


def test_over_http(service):
    asked = {"labels": LABELS.tolist(), "k": 3, "sweep": [2, 3], "include": ["coassociation"]}
    answer = service.http.post("/v1/consensus", json=asked).json()
    assert [list(step) for step in answer["sweep"]] == [
        ["k", "anmi", "stability", "pac", "labels"]
    ] * 2
    assert [step["labels"] for step in answer["sweep"]] == [[1] * 3 + [0] * 6, BY_SIZE]
    assert answer["coassociation"][3][8] == 0.3333
    assert (
        service.http.post("/v1/consensus", json=asked | {"align": EARLIER}).json()["labels"]
        == EARLIER
    )

    text = {"Content-Type": "text/csv", "Accept": "text/csv"}
    body = FRAME.assign(before=EARLIER).to_csv()
    table = service.http.post(
        "/v1/consensus?k=3&sweep=2,3&align=before", content=body, headers=text
    )
    assert table.text.splitlines()[0] == "id,label,confidence,n_labels,k2,k3"
    assert [int(line.split(",")[1]) for line in table.text.splitlines()[1:]] == EARLIER


@pytest.mark.parametrize("earlier", [[0], [None] * 9, ["x"] * 9])
def test_earlier_labels_that_cannot_serve_are_refused(service, earlier):
    answer = service.http.post("/v1/consensus", json={"labels": LABELS.tolist(), "align": earlier})
    assert (answer.status_code, answer.json()["option"]) == (422, "align")


def test_in_python_and_as_a_job(service):
    with comitia.Client(service.url, service.key) as client:
        first = client.consensus(FRAME, k=3, align=EARLIER, include=["coassociation"])
        assert first.coassociation.shape == (9, 9)
        with client.submit(FRAME[::-1][1:], k=3, sweep=range(2, 4), align=first) as job:
            second = job.result()
            assert second.labels.tolist() == second.sweep[1].labels.tolist() == EARLIER[::-1][1:]
            assert list(second.to_frame())[-2:] == ["k2", "k3"]
            assert job.assign(FRAME).labels.tolist() == EARLIER


def test_on_the_command_line(service, tmp_path):
    FRAME.to_csv(tmp_path / "labels.csv")
    FRAME.assign(label=EARLIER)[["label"]][::-1].to_csv(tmp_path / "earlier.csv")
    command = "consensus labels.csv -k 3 --sweep 2-3 --align earlier.csv --json"
    done = subprocess.run(
        [sys.executable, "-m", "comitia", *command.split(), "--url", service.url],
        cwd=tmp_path,
        env=environment(api_key=service.key),
        capture_output=True,
        check=True,
    )
    answer = json.loads(done.stdout)
    assert answer["labels"] == answer["sweep"][1]["labels"] == EARLIER
    assert b"k = 2: ANMI" in done.stderr
