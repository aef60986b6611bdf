"""The manual's examples run as written, and its tables and links match the product."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from comitia.labelspace.arrays import Labels
from comitia.labelspace.committee import Committee
from comitia.protocol.tables import TableOptions
from comitia_service.consensus.graph.partitions import seed_clusters
from comitia_service.consensus.methods.options import Options
from comitia_service.consensus.methods.registry import METHODS, PASSES, Method, describe
from tests.consensus.committees import P, ask, members
from tests.findings.cohort import cohort
from tests.manual import DOCS, blocks


@pytest.fixture
def _at_the_service(service, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COMITIA_URL", service.url)
    monkeypatch.setenv("COMITIA_API_KEY", service.key)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


def run_shell(page):
    subprocess.run(["bash", "-eo", "pipefail", "-c", "".join(blocks(page, "sh"))], check=True)


@pytest.mark.usefixtures("_at_the_service")
@pytest.mark.parametrize(
    "page",
    [
        "quickstart.md",
        "clustering.md",
        "methods.md",
        "tables.md",
        "committees.md",
        "preparation.md",
        "structure-test.md",
        "reports.md",
    ],
)
def test_python_examples(page):
    exec(compile("".join(blocks(page, "python")), page, "exec"), {})


def test_the_readme_finds_groups_in_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cohort()[0].to_csv("features.csv", index=False)
    names = {}
    exec(blocks("../README.md", "python")[0], names)
    assert names["found"].k == 3


@pytest.mark.usefixtures("_at_the_service")
def test_the_command_line_page():
    run_shell("command-line.md")
    assert len(Path("result.csv").read_text().splitlines()) == 179
    assert '"method":"greedy"' in Path("answer.json").read_text()


@pytest.mark.usefixtures("_at_the_service")
def test_the_clustering_page_places_rows_where_it_found_them():
    run_shell("clustering.md")
    found, placed = (pd.read_csv(name) for name in ("groups.csv", "placed.csv"))
    assert found["label"].nunique() > 1
    assert placed["label"].equals(found["label"])


def test_the_cohort_page_goes_from_matrices_to_figures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    run_shell("cohort.md")
    names = {}
    exec(blocks("cohort.md", "python")[0], names)
    assert pd.read_csv("subtypes.csv")["label"].tolist() == names["found"].labels.tolist()
    assert pd.read_csv("validated.csv")["label"].tolist() == names["placed"].labels.tolist()
    assert pd.read_csv("markers.csv").shape == (3 * 240, 6)
    figures = re.findall(r'download="(.*?)\.svg"', Path("report.html").read_text("utf-8"))
    assert {"heat-map", "survival", "annotation-1"} <= set(figures)


@pytest.mark.usefixtures("_at_the_service")
def test_the_quickstart():
    run_shell("quickstart.md")
    rows = Path("result.csv").read_text().splitlines()[1:]
    assert [row.split(",")[1] for row in rows] == list("0001122")


def test_a_method_is_added_as_the_architecture_page_says(monkeypatch):
    known = Committee, Method, Options, seed_clusters, np.random.Generator
    names = {item.__name__: item for item in known} | {"Labels": Labels, "PASSES": PASSES}
    exec(blocks("architecture.md", "python")[0], names)
    monkeypatch.setitem(METHODS, "nearest_seed", names["entry"])
    assert describe().methods[-1].cost == "O(n B k)"
    labels = members(P, P, [0, 0, 1, 2, 2, 2])
    assert ask(labels, k=2, method="nearest_seed").objects.labels.tolist() == P


def test_every_table_option_is_documented():
    page = (DOCS / "tables.md").read_text("utf-8")
    assert [name for name in TableOptions.model_fields if f"`{name}`" not in page] == []


@pytest.mark.parametrize("method", describe().methods, ids=lambda method: method.name)
def test_the_table_of_methods_matches_the_registry(method):
    table = (DOCS / "methods.md").read_text("utf-8").split("## The methods")[1].split("\n## ")[0]
    rows = [line.split("|")[1:-1] for line in table.splitlines() if line.startswith("| `")]
    ((_, _, options, exact),) = (row for row in rows if f"`{method.name}`" in row[0])
    assert set(re.findall(r"`(\w+)`", options)) == set(method.options["properties"])
    if method.name not in ("cells", "best"):
        assert exact.strip() == f"{method.exact_cells:,} / {method.max_exact_cells:,}"


@pytest.mark.parametrize(
    "page", [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
