"""The page: what it lists, and how it behaves in a real browser."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest

from comitia.findings.profiles import Marker, Profile
from comitia.protocol.messages import Notice
from comitia.report.context import FromFeatures, StructureTest
from comitia.report.html import render_report
from tests.consensus.committees import P, ask, members, noisy

HOSTILE = '</title></svg><script>document.title = "ran"</script>\x07'
LONG = "SpatialDE_pool_UMAP_spatial_" * 4


def drawn(labels, **parameters):
    return ask(labels, include=["diagnostics"], **parameters)


def text_of(page):
    return " ".join(re.sub(r"<[^>]*>", " ", page.split("</head>")[1]).split())


def section(page, heading):
    return page.split(f"<h2>{heading}</h2>")[1].split("</section>")[0]


def test_the_page_does_not_grow_with_the_objects():
    committees = (noisy([n // 2, n // 3, n // 6], 8, flip=0.4)[0] for n in (3_000, 60_000))
    small, large = (len(render_report(drawn(each, k=3).summary)) for each in committees)
    assert large < 1.3 * small < 2_000_000


@pytest.mark.parametrize("parameters", [{"k": 1}, {"confidence": False}, {"method": "cells"}, {}])
@pytest.mark.parametrize("labels", [members(P, P), members(P), [[3]], members(P, [-1] * 6)])
def test_renders_whatever_the_answer_holds(labels, parameters):
    summary = drawn(labels, **parameters).summary
    page = render_report(summary)
    assert f"<h1>{summary.k} cluster" in page
    assert not re.search(r'"-?(nan|inf)"|\bNone\b|\b1 (member|object|cluster|clustering)s', page)


@pytest.mark.parametrize(("k", "listed"), [(60, 60), (100, 80)])
def test_the_weak_clusters_are_shown_however_many_there_are(k, listed):
    truth = np.repeat(np.arange(k), [8] * (k - 10) + [4] * 10)
    labels = members(*[truth] * 6)
    # All members but the first label the ten small groups at random.
    for member in range(1, 6):
        shuffled = np.random.default_rng(member).integers(k - 10, k, 40)
        labels[truth >= k - 10, member] = shuffled
    summary = drawn(labels, k=k).summary
    weak = [at for at, cluster in enumerate(summary.clusters) if cluster.stability < 0.65]
    page = render_report(summary)
    table = section(page, "Clusters")
    assert len(weak) > 5
    assert f"{k} clusters, {len(weak)} of them unstable" in page
    assert (table.count("<tr><td>"), table.count(">unstable ")) == (listed, len(weak))
    assert len({*summary.diagnostics.band_clusters, *weak}) == listed
    assert (f"{listed} of the {k} clusters" in table) == (listed < k)
    assert (f"Only {listed} of the {k} clusters" in page) == (listed < k)


def test_the_least_certain_are_unsure_counted_and_named_as_in_the_result():
    answer = drawn(noisy([200, 200], 6, flip=0.7)[0], k=2)
    confidence = answer.objects.confidence
    listed = section(render_report(answer.summary), "Least certain objects")
    assert f"for {np.sum(confidence < 0.7)} of the 400 objects" in listed
    assert "Listed are the 20 least certain" in listed
    ids = list(map(int, re.findall(r'class="name">(\d+)<', listed)))
    assert confidence[ids] == pytest.approx(np.sort(confidence)[:20])

    sure = render_report(drawn(noisy([50, 50], 20, flip=0.2)[0], k=2).summary)
    assert "<td" not in section(sure, "Least certain objects")


def test_without_diagnostics_the_objects_give_what_they_can():
    answer = ask(noisy([30, 30, 30], 6, flip=0.5)[0], k=3, sweep=[2])
    page = render_report(answer.summary, objects=answer.objects)
    assert re.findall(r'download="(.*?)"', page) == ["sweep.svg"]
    assert "Least certain objects" in page
    assert 'ask with include=["diagnostics"]' in text_of(page)


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    """A report with every part, and with awkward names wherever a user's text can be."""
    labels = noisy([80, 60, 40], 30, flip=0.8)[0]
    labels[:9, 0], labels[:, 1] = -1, np.arange(180) % 7
    summary = drawn(labels, sweep=[2, 4, 30]).summary
    for at, member in enumerate(summary.members):
        member.name = (HOSTILE, LONG, "leiden_0.8")[at % 3]
    summary.warnings.append(Notice.of("named", "About {members}.", members=[LONG, HOSTILE]))
    markers = [Marker(name, 123_456.7, 0.001, 1.5) for name in (HOSTILE, LONG)]
    local = FromFeatures(
        StructureTest(0.01, True),
        [HOSTILE],
        [Profile(0, 80, markers, [LONG, HOSTILE])],
        n_features=2,
    )
    path = tmp_path_factory.mktemp("report") / "report.html"
    path.write_text(render_report(summary, [HOSTILE, LONG] * 90, local, source=HOSTILE), "utf-8")
    return path.as_uri()


def test_fits_a_phone_and_keeps_names_as_text(page, full):
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(full)
    page.click("summary")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    widths = page.eval_on_selector_all(".name", "cells => cells.map(cell => cell.offsetWidth)")
    assert len(widths) > 32
    assert min(widths) > 100
    assert (page.locator("script").count(), fetched) == (0, [full])
    for heading in ("Members", "Least certain objects", "What sets the clusters apart"):
        assert HOSTILE in page.text_content(f"section:has(h2:text-is('{heading}'))")


def test_each_figure_is_saved_as_an_svg_without_scripts(browser, full):
    with browser.new_context(java_script_enabled=False) as context:
        page, saved = context.new_page(), {}
        page.goto(full)
        for link in page.locator("figure a").all():
            with page.expect_download() as download:
                link.click()
            saved[download.value.suggested_filename] = ElementTree.parse(download.value.path())
    assert [name.removesuffix(".svg") for name in saved] == [
        *("map", "consensus-matrix", "sweep", "choice-of-k", "members")
    ]
    assert {tree.getroot().tag for tree in saved.values()} == {"{http://www.w3.org/2000/svg}svg"}


def test_follows_the_dark_theme_on_screen_and_prints_in_colour_on_white(page, full):
    def style(selector, name):
        return page.eval_on_selector(selector, f"element => getComputedStyle(element).{name}")

    page.goto(full)
    light = style("body", "backgroundColor"), style("svg text", "fill")
    page.emulate_media(color_scheme="dark")
    assert style("body", "backgroundColor") != light[0]
    assert style("svg text", "fill") == style("body", "color") != light[1]
    page.emulate_media(media="print")
    assert (style("body", "backgroundColor"), style("svg text", "fill")) == light
    assert style(".dot", "printColorAdjust") == "exact"
    assert style("section:has(figure)", "breakInside") == "avoid"
