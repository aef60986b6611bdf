"""The commands of jobs and studies, and the pages that teach them."""

import csv
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.metrics import adjusted_rand_score as ari
from typer.testing import CliRunner

import comitia
from comitia.cli.main import app
from tests.manual import examples
from tests.studies.cast import IDS, noisy


@pytest.fixture(autouse=True)
def _at_the_service(service, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COMITIA_URL", service.url)
    monkeypatch.setenv("COMITIA_API_KEY", service.key)
    rows = [["id", *"pqrstuvw"], *([id, *row] for id, row in zip(IDS, noisy(), strict=True))]
    Path("labels.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))


def run(line, typed="", code=0):
    done = CliRunner().invoke(app, shlex.split(line)[1:], typed, catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done


def follow(page, **names):
    """Run a page's Python and its commands, in order."""
    for language, text in examples(page):
        if language == "python":
            exec(text, names)
        elif language == "sh":
            for line in text.splitlines():
                run(line)
    return names


def test_the_page_on_different_objects_works_as_written(service):
    follow("schemas.md", url=service.url)
    west = list(csv.DictReader(Path("west-clusters.csv").read_text().splitlines()))
    assert len(west) == 190
    assert "What sets the clusters apart" in Path("west.html").read_text("utf-8")
    placed = comitia.load_model("west.model").assign(load_breast_cancer().data[1::3])
    assert placed.labels.tolist() == [int(row["label"]) for row in west]


def test_the_tutorial_works_as_written(service):
    follow("studies.md", url=service.url)
    rows = list(csv.DictReader(Path("a-clusters.csv").read_text().splitlines()))
    assert list(rows[0]) == ["id", "label", "confidence", "n_labels", "k2", "k3", "k4", "k5"]
    assert "3 clusters in wines" in Path("study.html").read_text("utf-8")
    assert "alcohol" in Path("a.html").read_text("utf-8")
    assert Path("a-placed.csv").read_text().count("wine-") == 178
    assert [row["id"] for row in rows] == [f"wine-{row}" for row in range(178)]
    assert ari(load_wine().target, [row["label"] for row in rows]) > 0.5


def test_the_privacy_pages_audit_works_as_written(capsys):
    follow("privacy.md")
    assert "178 objects" in capsys.readouterr().out


def test_the_client_page_works_as_written():
    assert follow("client.md")["frame"]["id"].tolist() == [f"s{n}" for n in range(1, 7)]


@pytest.mark.parametrize("typed", ["", "n\n"])
def test_an_owner_sees_the_audit_and_nothing_leaves_without_a_yes(study, typed):
    command = f"comitia contribute {study.folder}/a.json --labels labels.csv"
    shown = run(command, typed, code=1).stderr
    assert shown.index("min_cell 5") < shown.index("What leaves") < shown.index("Send this")
    assert study.coordinator.status().owners[0].state == "joined"
    run(command, "y\n")
    assert study.coordinator.status().owners[0].state == "contributed"


def test_a_latecomer_exits_with_3_until_a_holder_has_said_yes(new_study):
    study = new_study(joined="")
    contribute = f"comitia contribute {study.folder}/{{}}.json --labels labels.csv --yes"
    run(contribute.format("a"))
    command = [Path(sys.executable).with_name("comitia"), *contribute.format("b").split()[1:]]
    late = subprocess.run(command, capture_output=True, text=True)
    assert (late.returncode, "Ask a to let you in" in late.stderr) == (3, True)
    assert "To let in b" in run(contribute.format("a")).stderr
    shown = run(f"comitia join {study.folder}/a.json", "n\n")
    assert study["b"].join().codes["b"] in shown.stdout
    assert study["b"].join().waiting == ["b"]
    run(f"comitia join {study.folder}/a.json", "y\n")
    run(contribute.format("b"))
    assert study.coordinator.run(k=3).owners == ["a", "b"]


def test_creating_a_study_says_whom_the_secret_does_not_stop():
    done = run("comitia study create x --owners a,b --out s")
    assert "an owner who also runs the service" in done.stderr
    run(f"comitia study delete {done.stdout.strip()} --yes")


def test_a_token_goes_to_the_invitations_service_whatever_the_environment_says(study, monkeypatch):
    monkeypatch.setenv("COMITIA_URL", "not a url")
    status = json.loads(run(f"comitia study status {study.folder}/a.json --json").stdout)
    assert status["id"] == study.id


def test_a_reference_study_by_commands():
    flowers, kinds = load_iris(return_X_y=True)
    for start, name in enumerate(["public", "a", "b"]):
        rows = [f"{n},{','.join(map(str, row))}" for n, row in enumerate(flowers[start::3])]
        Path(f"{name}.csv").write_text("\n".join(["id,w,x,y,z", *rows]))
    id = run(
        "comitia study create i --owners a,b --out s --reference public.csv --id-column id "
        "--epsilon none"
    ).stdout.strip()
    run("comitia join s/b.json")
    for name in "ab":
        run(
            f"comitia contribute s/{name}.json --features {name}.csv --id-column id --members 20 -y"
        )
    assert json.loads(run("comitia study run s/coordinator.json -k 2 --json").stdout)["number"] == 1
    found = [row["label"] for row in csv.DictReader(run("comitia result s/b.json").stdout.split())]
    assert ari(kinds[2::3] > 0, found) > 0.9
    run("comitia study revoke s/coordinator.json a --yes")
    run("comitia study invite s/coordinator.json a --out again.json")
    run("comitia study replace-token again.json")
    run("comitia study erase-run s/coordinator.json 1 --yes")
    run(f"comitia study move again.json {os.environ['COMITIA_URL']}")
    assert "token_replaced" in run("comitia study trail s/b.json").stdout
    assert id in run("comitia study list").stdout
    run(f"comitia study delete {id} --yes")
    assert id not in run("comitia study list").stdout


def test_a_job_by_commands():
    id = run("comitia job submit labels.csv -k 3").stdout.strip()
    result = run(f"comitia job result {id} --report report.html").stdout
    assert result == run("comitia consensus labels.csv -k 3").stdout
    placed = run(f"comitia job assign {id} labels.csv").stdout
    assert [row.split(",")[:2] for row in placed.split()] == [
        row.split(",")[:2] for row in result.split()
    ]
    assert json.loads(run(f"comitia job status {id} --json").stdout)["state"] == "succeeded"
    assert id in run("comitia job list").stdout
    run(f"comitia job erase {id}")
    assert id not in run("comitia job list").stdout


def test_stored_work_is_never_given_to_a_private_service(monkeypatch):
    monkeypatch.delenv("COMITIA_URL")
    with pytest.raises(comitia.InvalidInput, match="comitia-service serve"):
        run("comitia study create x --owners a,b --out s")


def test_the_demo_needs_no_set_up_and_shows_a_gain(monkeypatch):
    monkeypatch.delenv("COMITIA_URL")
    table = subprocess.check_output([Path(sys.executable).with_name("comitia"), "demo"], text=True)
    rows = [list(map(float, line.split()[1:])) for line in table.splitlines()[-3:]]
    assert all(max(members, alone) < joint for members, alone, joint in rows)
