"""Invitations, coordinators' files, receipts and models of earlier releases still work."""

import json
import tarfile
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import comitia
from comitia.protocol.studies import MAX_UPLOADS
from tests.servers import Service
from tests.store.owner_sample import OWNER_SAMPLES, calls, features, rows
from tests.store.sample import KEY
from tests.studies.cast import IDS, TRUTH, noisy

FOUND = {path.name.removesuffix(".tar.xz") for path in OWNER_SAMPLES.glob("*.xz")}


@pytest.fixture(scope="module", params=sorted({"0.1.0", *FOUND}))
def release(request, tmp_path_factory):
    data = tmp_path_factory.mktemp("release") / "data"
    with tarfile.open(OWNER_SAMPLES / f"{request.param}.tar.xz") as archive:
        archive.extractall(data, filter="data")
    contents = json.loads((data / "contents.json").read_text())
    with Service(data.parent, api_key=KEY) as service:
        yield SimpleNamespace(url=service.url, home=data / "home", contents=contents)


def test_a_job_receipt_gives_back_ids_and_names_and_codes_new_rows(release, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(release.home / "state"))
    with comitia.Client(release.url, KEY) as client:
        job = client.job(release.contents["job"])
        result = job.result()
        assert rows(result) == release.contents["result"]
        assert [warning.message for warning in result.warnings] == release.contents["warnings"]
        assert "'coin'" in result.warnings[-1].message
        assert rows(job.assign(calls(1))) == release.contents["assigned"]


@pytest.mark.parametrize(
    ("study", "data"),
    [
        ("by-id", {"labels": noisy(seed=3), "ids": IDS}),
        ("by-reference", {"features": features(3), "members": 10}),
        ("by-common-committee", {"features": features(3)}),
        ("by-schema", {"features": features(3)}),
    ],
)
def test_a_study_gives_its_old_result_and_goes_on_to_a_new_run(release, study, data):
    if study not in release.contents:
        pytest.skip("that release had no such study")
    with ExitStack() as stack:
        a, c, coordinator = (
            stack.enter_context(role(release.home / study / f"{name}.json", release.url))
            for role, name in [
                (comitia.Owner, "a"),
                (comitia.Owner, "c"),
                (comitia.Coordinator, "coordinator"),
            ]
        )
        assert rows(a.result()) == release.contents[study]
        if c.join():
            a.admit("c")
        c.contribute(c.prepare(**data))
        assert coordinator.run(k=3).owners == ["a", "b", "c"]
        assert np.mean(a.result().labels == release.contents[study]["label"]) > 0.9
        assert min(adjusted_rand_score(TRUTH, own.result().labels) for own in (a, c)) > 0.85
        assert rows(a.result(1)) == release.contents[study]


def test_a_saved_model_places_rows_as_it_did(release):
    if "placed" not in release.contents:
        pytest.skip("that release saved no model")
    model = comitia.load_model(release.home / "cohort.model")
    placed, expected = rows(model.assign(features(1))), release.contents["placed"]
    assert placed.pop("confidence") == pytest.approx(expected.pop("confidence"), abs=1e-3)
    assert placed == expected


def test_a_study_keeps_its_own_terms(release):
    path = release.home / "by-id/b.json"
    written = json.loads(path.read_text())
    with comitia.Owner(path, release.url) as owner:
        study = owner.status()
        assert study.terms.model_dump(exclude_none=True) == written["terms"]
        assert (study.runs_used, study.owners[1].uploads) == (len(study.runs), 1)
        if study.terms.version == 1:
            assert "from its coordinator" in str(owner.prepare(labels=noisy(), ids=IDS).disclosure)
            for seed in range(MAX_UPLOADS + 1):
                owner.contribute(owner.prepare(labels=noisy()[seed:], ids=IDS[seed:]))
            assert owner.status().owners[1].uploads > MAX_UPLOADS
    # An earlier client can still read the file.
    assert all(json.loads(path.read_text())[name] == written[name] for name in ("format", "terms"))
