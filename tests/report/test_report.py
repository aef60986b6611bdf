import os
import shutil
import subprocess

import numpy as np
import pytest

from comitia.report.html import render_report
from tests.consensus.committees import P, ask, members, noisy

HOSTILE = '<script>document.title = "ran"</script>'


def summary_of(objects, **parameters):
    labels, _truth = noisy([objects // 2, objects // 3, objects // 6], 8, flip=0.4)
    return ask(labels, include=["diagnostics"], **parameters).summary


def test_the_heat_map_is_the_mean_coassociation_of_its_bands():
    labels = members(*[[0] * 96 + [1] * 96] * 3, [0] * 48 + [1] * 144)
    found = ask(labels, k=2, include=["diagnostics"]).summary.diagnostics
    assert found.band_clusters == [0, 0, 1]
    assert found.band_shares == [0.25, 0.25, 0.5]
    assert np.diag(found.coassociation).tolist() == [1, 1, 1]
    assert found.coassociation[0][1] == 0.75
    assert sorted(found.coassociation[2][:2]) == [0, 0.25]


def test_diagnostics_count_every_object_and_name_the_least_certain():
    answer = ask(noisy([60, 40], 6, flip=0.6)[0], k=2, include=["diagnostics", "runner_up"])
    found, objects = answer.summary.diagnostics, answer.objects
    assert (
        np.sum(found.confidence_histograms, axis=1).tolist() == np.bincount(objects.labels).tolist()
    )
    assert [item.confidence for item in found.least_certain] == pytest.approx(
        np.sort(objects.confidence)[:20], abs=1e-4
    )
    assert all(item.runner_up == objects.runner_up[item.row] for item in found.least_certain)


def test_the_page_does_not_grow_with_the_objects():
    small, large = (len(render_report(summary_of(objects))) for objects in (600, 60_000))
    assert large < 1.3 * small


def test_says_in_words_when_agreement_is_chance():
    labels = np.random.default_rng(0).integers(4, size=(300, 8))
    assert "no better than chance</h1>" in render_report(ask(labels, k=3).summary)


@pytest.mark.parametrize("parameters", [{"k": 1}, {"confidence": False}, {"method": "cells"}])
def test_renders_whatever_the_answer_holds(parameters):
    summary = ask(members(P, P), include=["diagnostics"], **parameters).summary
    assert f"<h1>{summary.k} cluster" in render_report(summary)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_names_stay_text_in_a_browser(tmp_path):
    summary = summary_of(300)
    summary.members[0].name = HOSTILE
    page = tmp_path / "report.html"
    page.write_text(render_report(summary, [HOSTILE] * 300), encoding="utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync"
    flags += " --disable-background-networking --disable-component-update --dump-dom"
    flags += " --no-sandbox" if os.geteuid() == 0 else ""
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path}/profile", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert "<title>Comitia: 3 clusters" in dom
    assert "<script" not in dom
    assert dom.count("&lt;script&gt;") == 21
