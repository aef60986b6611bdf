"""Invitations, coordinators' files, receipts and models of earlier releases still work."""

import json
import tarfile
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import comitia
from tests.servers import Service
from tests.store.owner_sample import OWNER_SAMPLES, calls, features, rows
from tests.store.sample import KEY
from tests.studies.cast import IDS, TRUTH, noisy, refusal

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
def test_a_study_gives_its_old_result_and_goes_on_unless_it_is_read_only(release, study, data):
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
        if a.terms.is_read_only:
            return
        c.join()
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
    assert written["terms"].items() <= study.terms.model_dump().items()
    assert (study.runs_used, study.owners[1].uploads) == (len(study.runs), 1)
    assert json.loads(path.read_text())["format"] == written["format"]
    assert "secret" not in json.loads(path.read_text())


def test_a_study_whose_coordinator_had_the_secret_takes_nothing_new(release):
    folder = release.home / "by-id"
    with (
        comitia.Owner(folder / "a.json", release.url) as owner,
        comitia.Coordinator(folder / "coordinator.json", release.url) as coordinator,
    ):
        if not owner.terms.is_read_only:
            pytest.skip("the owners of that release made the secret")
        refusals = [
            refusal(owner.prepare, labels=noisy(), ids=IDS),
            refusal(coordinator.run, k=3),
            refusal(coordinator.invite, "c", folder / "again.json"),
        ]
        assert {each.code for each in refusals} == {"study_read_only"}
        assert "Create a new study" in str(refusals[0])
        # The client of that release would not ask first, so the service must refuse by itself.
        held = json.loads((folder / "a.json").read_text())
        sent = httpx.put(
            f"{release.url}/v1/studies/{held['study']}/contribution",
            params={"members": 1, "fingerprint": "0" * 16},
            headers={"Authorization": f"Bearer {held['token']}"},
            content=bytes(18),
        )
        assert (sent.status_code, sent.json()["code"]) == (409, "study_read_only")
        assert "3 clusters" in coordinator.report()
        owner.withdraw()
        assert coordinator.status().runs == []
