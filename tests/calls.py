"""Inputs and HTTP calls that the service's tests share."""

import io
import os
import subprocess
import sys

import numpy as np

from comitia.protocol.requests import NPY
from tests.servers import PATIENCE, eventually

# Strehl and Ghosh (2002), table 1.
LABELS = [
    [1, 2, 1, 1],
    [1, 2, 1, 2],
    [1, 2, 2, None],
    [2, 3, 2, 1],
    [2, 3, 3, 2],
    [3, 1, 3, None],
    [3, 1, 3, None],
]
CONSENSUS = [0, 0, 0, 1, 1, 2, 2]


def document(**fields):
    return {"labels": LABELS, "k": 3, **fields}


def noisy(objects, members=12, groups=4, seed=0):
    """Members that each get a fifth of the objects wrong."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(groups, size=(objects, 1), dtype=np.int8)
    guesses = rng.integers(groups, size=(objects, members), dtype=np.int8)
    return np.where(rng.random(guesses.shape, np.float32) < 0.2, guesses, truth)


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def post(http, route, content, media_type=NPY, accept="*/*", **query):
    headers = {"Content-Type": media_type, "Accept": accept}
    return http.post(route, content=content, params=query, headers=headers)


def submit(http, **fields):
    """The route of a new job on the small example."""
    return http.post("/v1/jobs", json=document(**fields)).raise_for_status().headers["Location"]


def ended(http, job, seconds=PATIENCE):
    def final():
        found = http.get(job, params={"wait": 5}).raise_for_status().json()
        return found["finished_at"] and found

    return eventually(final, seconds)


def result(http, job):
    assert ended(http, job)["error"] is None
    return http.get(f"{job}/result").raise_for_status().json()


def refusal(response):
    """The status and code of a well-formed problem."""
    assert response.headers["Content-Type"] == "application/problem+json"
    problem = response.json()
    assert problem["status"] == response.status_code
    assert problem["title"]
    assert problem["detail"]
    return response.status_code, problem["code"]


def leftovers(folder):
    """Blobs and temporary files in a data folder."""
    found = [*folder.glob("blobs/*"), *folder.glob("comitia-scratch/tmp*")]
    return [path for path in found if path.name != "identity"]


def run_program(service, *arguments):
    """What `comitia` prints as a process of its own, and the modules that it imports."""
    command = [sys.executable, "-X", "importtime", "-m", "comitia", *arguments]
    env = os.environ | {"COMITIA_URL": service.url, "COMITIA_API_KEY": service.key}
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
