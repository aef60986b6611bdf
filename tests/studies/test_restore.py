"""A backup is put back: as the manual says, and with no care at all."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from sklearn.metrics import adjusted_rand_score as ari

import comitia
from tests.clusters import new_database
from tests.manual import blocks
from tests.servers import Service, eventually
from tests.studies.cast import TRUTH, Cast, refusal


def life_after_the_backup(study):
    study["c"].withdraw()
    study.coordinator.revoke("d")


def test_clients_notice_a_careless_restore_and_erase_again(tmp_path):
    with Service(tmp_path) as service, Cast(service, tmp_path / "study", "abcd") as study:
        study.contribute("abcd")
        study.coordinator.run(k=3)
        shutil.copytree(service.data_dir, tmp_path / "backup", ignore=lambda *_: ["scratch"])
        life_after_the_backup(study)
        service.stop()
        shutil.rmtree(service.data_dir)
        shutil.copytree(tmp_path / "backup", service.data_dir)
        service.start()

        for _ in range(3):  # The trail grows as long as it was, but is not the same.
            study["a"].replace_token()
            study["b"].replace_token()
        assert refusal(study.coordinator.run, k=3).code == "trail_went_back"
        assert refusal(study["d"].status).code == "invalid_token"
        withdrawn = study.owner(study["c"].path)
        assert "erased again" in refusal(withdrawn.status).detail
        assert withdrawn.status().runs == []
        assert study.actions()[-1] == ("c", "withdrew")
        assert study.coordinator.run(k=3).owners == ["a", "b"]


@pytest.mark.parametrize("store", ["a data folder", "PostgreSQL"])
def test_the_manuals_restore_ends_old_tokens_and_lets_the_study_go_on(store, request, tmp_path):
    def shell(script):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        command = ["bash", "-eo", "pipefail", "-c", script]
        done = subprocess.run(
            command, cwd=tmp_path, env=service.env | {"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    *procedures, finish, resume = blocks("backups.md", "sh")
    with ExitStack() as stack:
        (back_up, restore), shared = procedures[:2], {}
        if store == "PostgreSQL":
            url = stack.enter_context(new_database(request.getfixturevalue("postgres")))
            if not shutil.which("pg_dump"):
                pytest.skip("pg_dump is not installed")
            shared = {"database_url": url, "blob_url": tmp_path / "blobs"}
            back_up, restore = procedures[2:]
        service = stack.enter_context(Service(tmp_path, api_key=None, **shared))
        study = stack.enter_context(
            Cast(service, tmp_path / "study", "abcd", max_uploads=1, max_runs=1)
        )
        study.contribute("abcd")
        study.coordinator.run(k=3)
        shell(back_up)
        life_after_the_backup(study)
        service.stop()
        shell(restore)
        old_key, service.key = service.key, shell(finish).split()[-1]
        service.start()

        for party in (study.coordinator, *study.owners.values()):
            assert refusal(party.status).code == "invalid_token"
        assert refusal(study.client.studies).code == "invalid_key"
        stranger = service.keys("create", "stranger").split()[-1]
        for key, status in [(old_key, 401), (stranger, 404)]:
            with comitia.Client(service.url, key) as client:
                assert refusal(client.resume_study, study.coordinator.path).status == status
        if not shared:
            eventually(lambda: not list(service.data_dir.glob("blobs/*/contribution.v1")))

        shell(f"export COMITIA_URL={service.url} COMITIA_API_KEY={service.key}\n{resume}")
        study.coordinator = stack.enter_context(comitia.Coordinator(study.coordinator.path))
        assert ("(operator)", "restored") in study.actions()
        study.owners["a"] = study.owner(tmp_path / "a-again.json")
        study["a"].join()
        study.invite_again("b")
        study.contribute("ab")
        assert study.coordinator.run(k=3).owners == ["a", "b"]
        assert ari(TRUTH, study["a"].result().labels) > 0.95
        with comitia.Client(service.url, service.key) as client:
            assert refusal(client.resume_study, study.coordinator.path).code == "not_restored"
        assert study.coordinator.status().runs == [2]
