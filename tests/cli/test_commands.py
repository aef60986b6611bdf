"""`consensus`, `committee`, `scores` and `methods`, against a real service."""

import csv
import io
import json
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from comitia.cli.main import main
from comitia.committees.registry import GENERATORS
from tests.servers import free_port
from tests.tables.samples import CLEAN, CONSENSUS, IDS, REFUSED, SAVED, encode

STREHL = "a,b,c,d\n1,2,1,1\n1,2,1,2\n1,2,2,\n2,3,2,1\n2,3,3,2\n3,1,3,\n3,1,3,\n"


@pytest.fixture
def comitia(service, tmp_path, monkeypatch, capfd):
    """Runs a command line in a folder of its own, after writing `given` to in.csv."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COMITIA_URL", service.url)
    monkeypatch.setenv("COMITIA_API_KEY", service.key)
    handler = signal.getsignal(signal.SIGTERM)

    def run(line, given=None):
        if given is not None:
            Path("in.csv").write_bytes(encode(given))
        monkeypatch.setattr(sys, "argv", ["comitia", *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capfd.readouterr()
        rows = list(csv.DictReader(io.StringIO(out)))
        return SimpleNamespace(code=ended.value.code, out=out, err=err, rows=rows)

    yield run
    signal.signal(signal.SIGTERM, handler)


@pytest.mark.parametrize("form", SAVED)
def test_every_saved_form_gives_the_same_consensus_by_command_and_by_http(comitia, service, form):
    done = comitia("consensus in.csv -k 2", SAVED[form])
    assert [(row["id"], int(row["label"])) for row in done.rows] == [
        *zip(IDS, CONSENSUS, strict=True)
    ]
    answer = service.http.post(
        "/v1/consensus?k=2", content=encode(SAVED[form]), headers={"Content-Type": "text/csv"}
    ).json()
    assert (answer["ids"], answer["labels"]) == (IDS, CONSENSUS)


@pytest.mark.parametrize("case", REFUSED)
def test_a_doubtful_table_is_refused_alike_by_command_and_by_http(comitia, service, case):
    text, code, mentions = REFUSED[case]
    # Nothing listens at this address, so only a refusal before sending gives exit code 2.
    done = comitia(f"consensus in.csv --url http://127.0.0.1:{free_port()}", text)
    assert (done.code, done.out, len(done.err.splitlines())) == (2, "", 1)
    assert all(mention in done.err for mention in mentions)
    answer = service.http.post(
        "/v1/consensus", content=encode(text), headers={"Content-Type": "text/csv"}
    )
    assert (answer.status_code, answer.json()["code"]) == (422, code)


def test_data_goes_to_stdout_and_the_summary_to_stderr(comitia):
    done = comitia("consensus in.csv -k 3", STREHL)
    assert done.code == 0
    assert done.out.startswith("id,label,confidence")
    assert [row["label"] for row in done.rows] == list("0001122")
    for part in ("7 rows", "'a', 'b', 'c', 'd'", "3 clusters", "(ANMI): 0.72"):
        assert part in done.err


def test_json_holds_the_whole_answer_or_with_an_output_file_the_summary(comitia):
    answer = json.loads(comitia("consensus in.csv -k 2 --json", CLEAN).out)
    assert (answer["ids"], answer["labels"]) == (IDS, CONSENSUS)
    assert [member["name"] for member in answer["members"]] == ["km", "hc", "kind"]
    summary = json.loads(comitia("consensus in.csv -k 2 --json -o out.parquet").out)
    assert (summary["k"], "labels" in summary) == (2, False)
    assert pd.read_parquet("out.parquet")["label"].tolist() == CONSENSUS


def test_consensus_parameters_reach_the_service(comitia):
    line = "--method greedy --option lambda=0.5 --weights 1,1,2,0 --seed 7 --no-confidence --exact"
    answer = json.loads(comitia(f"consensus in.csv --json --k-max 3 {line}", STREHL).out)
    assert (answer["method"], answer["confidence"], answer["exact"]) == ("greedy", None, True)
    assert (answer["provenance"]["seed"], answer["provenance"]["options"]["lambda"]) == (7, 0.5)
    assert answer["members"][3]["weight"] == 0
    rows = comitia("consensus in.csv -k 2 --prune 0.2 --include runner_up,memberships").rows
    assert {"runner_up", "pruned", "membership_1"} <= rows[0].keys()


def test_the_options_that_refusals_name_do_cure_them(comitia):
    text = "1;2\nBasal;basal;UNK;Her2;Her2\n0;0;0;1;1\n2,5;3;4;5;6\n"
    line = "--encoding utf-16 --skip-rows 1 --transpose --case fold --missing UNK --exclude 2"
    done = comitia(f"consensus in.csv -k 2 --no-header --no-ids {line}", text.encode("utf-16"))
    assert [(row["label"], row["n_labels"]) for row in done.rows] == [
        *[("0", "2")] * 2,
        ("0", "1"),
        *[("1", "2")] * 2,
    ]


def test_formulas_markup_and_control_codes_stay_text(comitia):
    text = "id,<script>,[red]\x1b[2J\n=1+1,0,0\n<script>,0,1\nc,1,1\nd,1,1\n"
    done = comitia("consensus in.csv -k 2 --report report.html", text)
    assert [row["id"] for row in done.rows][:2] == ["'=1+1", "<script>"]
    assert "[red]" in done.err
    assert "\x1b" not in done.err
    page = Path("report.html").read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert "in.csv" in page


@pytest.mark.parametrize(
    ("line", "code", "mention"),
    [
        ("consensus absent.csv", 2, "absent.csv"),
        ("consensus in.csv -k 0", 2, "`k`"),
        ("consensus in.csv --method best-guess", 2, "auto"),
        ("consensus in.csv --weights one", 2, "--weights"),
        ("consensus in.csv --where km", 2, "COLUMN=VALUE"),
        ("consensus in.csv -o in.csv", 2, "overwrite"),
        ("consensus in.csv -o absent/out.csv", 2, "folder"),
        ("consensus in.csv -o out.xls", 2, ".parquet"),
        ("consensus in.csv --url http://127.0.0.1:{port}", 3, "running"),
        ("committee in.csv --exclude knid", 2, "'knid'"),
        ("committee in.csv --exclude kind --member-k few", 2, "10-20"),
        ("methods best-guess", 2, "auto"),
    ],
)
def test_a_mistake_gets_a_message_and_an_exit_code(comitia, line, code, mention):
    done = comitia(line.format(port=free_port()), CLEAN)
    assert (done.code, done.out) == (code, "")
    assert mention in done.err.splitlines()[-1]
    assert Path("in.csv").read_bytes() == encode(CLEAN)


@pytest.mark.parametrize("generator", GENERATORS)
def test_features_become_a_committee_and_then_their_groups(comitia, generator):
    X, truth = make_blobs(90, centers=[[0, 0], [9, 9], [18, -9]], random_state=0)
    frame = pd.DataFrame(X, columns=["x", "y"]).rename(index="s{}".format)
    line = f"committee in.csv --generator {generator} -o labels.csv --json"
    made = comitia(line, frame.to_csv(sep=";", decimal=","))
    assert json.loads(made.out)["features"] == ["x", "y"]
    rows = comitia("consensus labels.csv -k 3").rows
    assert [row["id"] for row in rows] == list(frame.index)
    assert adjusted_rand_score(truth, [row["label"] for row in rows]) == 1


def test_help_names_every_generator(comitia):
    words = comitia("committee --help").out.replace("-\n", "-").replace(" ", "")
    assert all(name in words for name in GENERATORS)


def test_scores_of_a_saved_result_and_of_a_column(comitia):
    comitia("consensus in.csv -k 3 -o result.csv", STREHL)
    (scored,) = json.loads(comitia("scores in.csv --result result.csv --json").out)["partitions"]
    assert scored["anmi"] == pytest.approx(0.7178, abs=5e-5)
    lines = comitia("scores in.csv --partition c --truth a").out.splitlines()
    assert lines[-1].split()[0] == "c"
    assert float(lines[-1].split()[-1]) == pytest.approx(2 / 7, abs=1e-4)


def test_methods_are_listed_and_described(comitia, service):
    names = [method["name"] for method in service.http.get("/v1/methods").json()["methods"]]
    assert [line.split()[0] for line in comitia("methods").out.splitlines()] == names
    assert "--option lambda=" in comitia("methods greedy").out


def test_with_no_url_the_command_computes_by_itself():
    command = [sys.executable, "-m", "comitia", "consensus", "-", "-k", "3", "--json"]
    done = subprocess.run(command, input=STREHL, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["labels"] == [0, 0, 0, 1, 1, 2, 2]


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "comitia", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "pydantic", "httpx", "numba", "sklearn", "pyarrow", "fastapi"}


def test_help_lists_by_topic_only_the_options_that_apply(comitia):
    features, labels = (comitia(f"{name} --help").out for name in ("cluster", "consensus"))
    assert features.index("Reading the table:") < features.index("--obsm")
    assert features.index("Making the committee:") < features.index("--members")
    assert ("--case" in features, "--case" in labels, "--obsm" in labels) == (False, True, False)


def test_an_audit_takes_a_share_of_the_features(comitia):
    pd.DataFrame(make_blobs(60, 4, random_state=0)[0], columns=[*"abcd"]).to_csv("in.csv")
    done = comitia("audit --features in.csv --feature-share 0.5 --members 4 --json")
    assert (done.code, json.loads(done.out)["members"]) == (0, 4)


def test_cluster_takes_categories_and_a_batch_and_names_a_wild_cell(comitia):
    X, truth = make_blobs(60, centers=[[0, 0, 0], [9, 9, 9]], random_state=0)
    table = pd.DataFrame(X).add_prefix("f").assign(store=[101, 205, 870] * 20, run=["a", "b"] * 30)
    table.loc[table["run"] == "b", "f0"] += 30
    table.loc[4, "f1"] = 9_999
    table.to_csv("in.csv", index=False)
    done = comitia("cluster in.csv --categories store --batch run --no-test --model m")
    assert adjusted_rand_score(truth, [row["label"] for row in done.rows]) == 1
    said = " ".join(done.err.split())
    assert "Read 'store' as categories." in said
    assert "9999 in 'f1' of row 5. To take all values as they are, pass --no-find-wild." in said
    placed = comitia("assign m in.csv")
    assert [row["label"] for row in placed.rows] == [row["label"] for row in done.rows]
