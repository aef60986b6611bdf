"""The coordinator's report of a run."""

import html
import re

import numpy as np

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
    assert [row[:2] for row in cells(page)[1:4]] == [["0", "40"], ["1", "30"], ["2", "20"]]
    assert ["b", "75", "70+", "1.5", f"{found.agreement['b']:.2f}"] in cells(page)
    assert ["c", "left out: no better than chance"] in cells(page)
    assert ["d", "had no contribution"] in cells(page)
    assert "<script" not in page
    assert "3 clusters in &lt;script&gt;" in page
    assert "patient" not in page
    assert "2 clusters in" in study.coordinator.report()
    assert study.coordinator.status().runs_used == 2
