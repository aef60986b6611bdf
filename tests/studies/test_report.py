"""The coordinator's report of a run."""

import html
import re

import numpy as np

from comitia.studies.parties.report import render_study_report
from tests.studies.cast import OBJECTS, refusal


def cells(page):
    rows = re.findall(r"<tr>(.*?)</tr>", page, re.S)
    return [[html.unescape(cell) for cell in re.findall(r"<td[^>]*>([^<]*)", row)] for row in rows]


def test_the_report_gives_a_runs_aggregates_and_keeps_names_as_text(new_study):
    study = new_study("abcd", title="<script>alert(1)</script>")
    assert refusal(study.coordinator.report).code == "no_such_run"
    study.contribute("a")
    study.contribute("b", rows=slice(15, None))
    study.contribute("c", np.random.default_rng(0).integers(3, size=(OBJECTS, 4)))
    found = study.coordinator.run(k=3, weights={"b": 1.5}).aggregates
    study.contribute("b")
    study.coordinator.run(k=2)

    page = study.coordinator.report(1)
    drawn = re.findall(r"<text[^>]*>([^<]*)", page)
    assert drawn == ["Cluster 0", "40", "Cluster 1", "30", "Cluster 2", "20"]
    assert "It was asked for" in page
    assert ["b", "75", "70+", "1.5", f"{found.agreement['b']:.2f}"] in cells(page)
    assert ["c", "left out: no better than chance"] in cells(page)
    assert ["d", "had no contribution"] in cells(page)
    assert "<script" not in page
    assert "3 clusters in &lt;script&gt;" in page
    assert "patient" not in page
    assert "2 clusters in" in study.coordinator.report()
    assert study.coordinator.status().runs_used == 2


def test_each_party_is_shown_only_what_the_run_told_them(new_study):
    study = new_study("abc")
    study.contribute("ab")
    study.contribute("c", rows=slice(60))
    run = study.coordinator.run(k=3, sweep=[2, 3])
    page = study["c"].result().report()
    assert "The study found 3 clusters. You have 60 objects in 2 of them: 20 to 40" in page
    assert re.findall(r"k = 3, cluster \d: (\d+)", page) == ["40", "20"]
    assert re.findall(r'download="(.*?)"', page) == ["sweep.svg"]
    assert "It was asked for" not in page

    run.aggregates.sizes[1:] = None, None
    page = render_study_report(study.coordinator.status(), run)
    assert re.findall(r"<text[^>]*>([^<]*)", page)[1::2] == ["40", "withheld", "withheld"]
    assert page.count('width="0"') == 2
