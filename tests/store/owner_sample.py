"""Writes what this release leaves on owners' machines, with its store, for later releases to open.

python -m tests.store.owner_sample
"""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import comitia
from comitia.version import VERSION
from tests.servers import Service
from tests.store.sample import KEY, SAMPLES, pack
from tests.studies.cast import IDS, TRUTH, Cast, noisy

OWNER_SAMPLES = SAMPLES / "owners"


def calls(seed):
    """Named members with text labels, one of them at chance."""
    labels = np.c_[noisy(seed=seed), np.random.default_rng(seed + 50).integers(3, size=len(IDS))]
    names = [*(f"caller {number}" for number in range(8)), "coin"]
    return pd.DataFrame(np.array(["T", "B", "NK"])[labels], pd.Index(IDS, name="id"), names)


def features(seed):
    return 8 * np.eye(3)[TRUTH] + np.random.default_rng(seed).normal(size=(len(TRUTH), 3))


def rows(labelled):
    return labelled.to_arrow().to_pydict()


def fill(service, folder):
    with comitia.Client(service.url, KEY) as client:
        job = client.submit(calls(0), k=3)
        result = job.result()
        model = client.cluster(features(0), k=3, committee={"members": 10}).model
        model.save(folder / "cohort.model")
        contents = {
            "placed": rows(model.assign(features(1))),
            "job": job.id,
            "result": rows(result),
            "warnings": [warning.message for warning in result.warnings],
            "assigned": rows(job.assign(calls(1))),
        }
    # In each study, owner c has not used their invitation.
    with Cast(service, folder / "by-id", joined="ab") as cast:
        cast.contribute("ab")
        cast.coordinator.run(k=3)
        contents["by-id"] = rows(cast["a"].result())
    for study, link, recipe in [
        ("by-reference", {"reference": features(0)}, {"members": 10}),
        ("by-common-committee", {"reference": features(0)}, {}),
        ("by-schema", {"schema": comitia.make_schema(features(0))}, {}),
    ]:
        with Cast(service, folder / study, joined="ab", **link) as cast:
            for name in "ab":
                cast[name].contribute(cast[name].prepare(features=features(ord(name)), **recipe))
            cast.coordinator.run(k=3)
            contents[study] = rows(cast["a"].result())
    return contents


def main():
    with tempfile.TemporaryDirectory() as name:
        home = Path(name) / "home"
        os.environ["XDG_STATE_HOME"] = str(home / "state")
        with Service(name, api_key=KEY) as service:
            contents = fill(service, home)
        pack(service, contents, OWNER_SAMPLES / f"{VERSION}.tar.xz", home)


if __name__ == "__main__":
    main()
