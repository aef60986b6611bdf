"""The manual's examples in R, through reticulate and over HTTP."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.manual import blocks
from tests.servers import PATIENCE, environment


def run_r(script, folder, *packages):
    loads = ["Rscript", "-e", "; ".join(f"library({name})" for name in packages)]
    if not shutil.which("Rscript") or subprocess.run(loads, capture_output=True).returncode:
        pytest.skip(f"R with {' and '.join(packages)} is not installed")
    (folder / "script.R").write_text(script)
    env = environment({"RETICULATE_PYTHON": sys.executable})
    done = subprocess.run(
        ["Rscript", "script.R"],
        cwd=folder,
        env=env,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_the_page_for_r_does_the_whole_job(tmp_path):
    show = "cat(jsonlite::toJSON(list(groups, subtypes, placed, agreed), dataframe = 'columns'))"
    script = "".join(blocks("r.md", "r")) + show
    last = run_r(script, tmp_path, "reticulate", "jsonlite")[-1]
    groups, subtypes, placed, agreed = json.loads(last)

    assert groups["id"] == agreed["id"] == [f"flower{number}" for number in range(1, 151)]
    for result in (groups, agreed):
        assert len(set(result["label"][:50])) == 1
        assert result["label"][0] not in result["label"][50:]
    assert subtypes["id"][0] == "sample1"
    assert subtypes["label"] == [0] * 15 + [1] * 15
    assert placed["label"] == [groups["label"][0], groups["label"][149]]
    assert "</html>" in (tmp_path / "report.html").read_text()


def test_the_http_recipes_send_only_codes_and_put_the_ids_back(service, tmp_path):
    show = 'cat(consensus$id, consensus$label, consensus$n_labels, "\\n")\n'
    script = "".join(block + show for block in blocks("http.md", "r"))
    script += 'cat(typeof(codes), is.null(dimnames(codes)), "\\n")'
    lines = run_r(script.replace("http://localhost:8000", service.url), tmp_path, "httr2")
    answer = "1 2 3 4 5 0 0 0 1 1 3 3 2 3 3"
    assert [line.strip() for line in lines] == [answer, answer, "integer TRUE"]
