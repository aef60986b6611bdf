"""One committee in every form that people have it gives the clean CSV's result."""

import json
import re
import sys

import numpy as np
import pandas as pd
import pytest

import comitia
from comitia.cli.main import main
from comitia.protocol.requests import CSV, JSON, XLSX
from tests.calls import noisy, post, refusal

MEMBERS = ["km", "hc", "pam", "som"]
FRAME = pd.DataFrame(
    noisy(40, 4, 3), pd.Index([f"s{row:02}" for row in range(40)], name="sample"), MEMBERS
).astype("Int64")
FRAME.iloc[[3, 17], 1] = FRAME.iloc[[0, 30], 2] = None
LONG = FRAME.reset_index().melt("sample", var_name="method", value_name="cluster").dropna()
RECORDS = [row.dropna().astype(int).to_dict() | {"_row": id} for id, row in FRAME.iterrows()]


def one_file_each(folder):
    paths = [folder / member / "clusters.csv" for member in MEMBERS]
    for at, (path, member) in enumerate(zip(paths, MEMBERS, strict=True)):
        path.parent.mkdir()
        labels = FRAME[member].dropna()
        (labels.sample(frac=1, random_state=at) if at else labels).to_csv(path, header=at % 2 == 0)
    return paths


def saved(name, write):
    def save(folder):
        write(folder / name)
        return [folder / name]

    return save


FORMS = {
    "files": (one_file_each, None),
    "long": (saved("a.csv", lambda path: LONG.to_csv(path, index=False)), CSV),
    "long with row numbers": (saved("a.csv", LONG.to_csv), CSV),
    "long workbook": (saved("a.xlsx", LONG.to_excel), XLSX),
    "workbook": (saved("a.xlsx", FRAME.to_excel), XLSX),
    "records": (saved("a.json", lambda path: path.write_text(json.dumps(RECORDS))), JSON),
}


@pytest.fixture(scope="module")
def client(service):
    with comitia.Client(service.url, service.key) as client:
        yield client


@pytest.fixture(scope="module")
def clean(client):
    return client.consensus(FRAME.to_csv().encode(), k=3)


@pytest.fixture
def command(service, capfd, monkeypatch):
    def run(*words):
        monkeypatch.setenv("COMITIA_API_KEY", service.key)
        monkeypatch.setattr("signal.signal", lambda *_: None)
        monkeypatch.setattr(sys, "argv", ["comitia", *map(str, words), "--url", service.url])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capfd.readouterr()

    return run


def same(answer, clean):
    return (
        (answer["ids"], answer["labels"]) == (clean.ids, clean.labels.tolist())
        and answer["confidence"] == pytest.approx(clean.confidence, abs=1e-3)
        and [member["name"] for member in answer["members"]] == MEMBERS
    )


def as_answer(result):
    arrays = {"labels": result.labels.tolist(), "confidence": result.confidence.tolist()}
    return result.summary.model_dump() | arrays | {"ids": result.ids}


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_by_command_python_and_http(form, tmp_path, command, client, service, clean):
    write, media_type = FORMS[form]
    paths = write(tmp_path)
    assert same(json.loads(command("consensus", *paths, "-k", 3, "--json")[1]), clean)
    assert same(as_answer(client.consensus(paths if paths[1:] else paths[0], k=3)), clean)
    if media_type:
        answer = post(service.http, "/v1/consensus", paths[0].read_bytes(), media_type, k=3)
        assert same(answer.json(), clean)


@pytest.mark.parametrize(
    "source",
    [
        LONG,
        [FRAME[member].dropna() for member in MEMBERS],
        {member: FRAME[member].dropna().to_dict() for member in MEMBERS},
    ],
    ids=["long", "series", "mappings"],
)
def test_a_form_in_memory(source, client, clean):
    assert same(as_answer(client.consensus(source, k=3)), clean)


def test_records_in_a_document_with_whole_numbers_as_floats(service, clean):
    document = {"labels": [row | {"qc": True} for row in RECORDS], "k": 3.0, "exclude": ["qc"]}
    assert same(service.http.post("/v1/consensus", json=document).json(), clean)
    assert refusal(service.http.post("/v1/consensus", json=document | {"k": 3.5}))[0] == 422


def test_the_command_says_how_many_ids_matched_and_overwrites_no_input(tmp_path, command):
    paths = one_file_each(tmp_path)
    assert "36 are in every file" in command("consensus", *paths)[2]
    assert command("consensus", *paths, "-o", paths[2])[0] == 2


def test_a_job_assigns_from_several_files_in_any_order(tmp_path, client, clean):
    paths = one_file_each(tmp_path)
    with client.submit(paths, k=3) as job:
        placed, expected = job.assign(paths[::-1]), job.assign(FRAME)
    assert dict(zip(placed.ids, placed.labels, strict=True)) == dict(
        zip(clean.ids, expected.labels, strict=True)
    )


def test_a_job_leaves_the_limits_of_new_rows_to_the_service(client):
    wide = np.zeros((1, 2_001), np.int8)
    with client.submit(FRAME, k=3) as job:
        job.wait()
        with pytest.raises(comitia.InvalidInput) as caught:
            job.assign(wide)
    assert caught.value.code == "members_differ"


@pytest.mark.parametrize(
    "index",
    [FRAME.index.rename("id"), pd.RangeIndex(140, 100, -1), pd.Index([7] * 40)],
    ids=["text", "numbers", "repeated"],
)
def test_the_result_keeps_the_index_of_a_frame(client, clean, index):
    frame = FRAME.set_axis(index)
    frame["c"] = client.consensus(frame, k=3).to_frame()["label"]
    assert frame["c"].tolist() == clean.labels.tolist()


def test_the_index_follows_the_rows_that_were_chosen(client):
    frame = FRAME.assign(site=["x", "y"] * 20)
    result = client.consensus(frame, k=3, table=comitia.TableOptions(where=["site=y"]))
    assert result.to_frame().index.equals(FRAME.index[1::2])


def test_a_series_is_scored_and_aligned_by_id(client, clean):
    labels = clean.to_frame().set_index("id")["label"].iloc[::-1]
    assert client.scores(FRAME, labels).partitions[0].anmi == pytest.approx(clean.anmi)
    assert client.consensus(FRAME, k=3, align=2 - labels).labels.tolist() == list(2 - clean.labels)


def test_the_service_lists_every_fault_but_no_value(service):
    table = "id,a,b,bmi\nw,x,p,1.25\nx,UNK,q,2\ny,x,NOLBL,3\nz,x,p,4\n"
    response = post(service.http, "/v1/consensus", table, CSV)
    assert all(name in response.json()["detail"] for name in ("'a'", "'b'", "exclude=bmi"))
    assert not re.search(r"UNK|NOLBL|1\.25", response.text)


def test_what_jsonlite_sends_is_read_rightly_or_refused(service):
    records = [{"a": 1, "c": 1}, {"b": 0, "c": 1}, {"a": 2, "c": 2}, {"b": 2, "c": 2}]

    def send(**options):
        return service.http.post("/v1/consensus", json={"labels": records, "k": 2, **options})

    assert "order of the members" in send(weights=[5, 1, 1]).json()["detail"]
    a, b, _ = send(weights=[5, 1, 1], columns=["a", "b", "c"]).json()["members"]
    assert (a["name"], a["weight"]) == ("a", pytest.approx(5 * b["weight"], abs=1e-4))
    assert send(exclude="a", missing=0).json()["n_labels"] == [1, 1, 1, 2]
