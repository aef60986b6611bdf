"""Annotations and survival: the statistics, the matching of rows, and the refusals."""

import json
import subprocess
import sys
from base64 import b64decode
from re import findall
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import comitia
from comitia.findings.survival import compare_survival
from comitia.tables.annotations.variables import FollowUp, Variable

COUNT = 60
TRUTH = np.arange(COUNT) % 3
IDS = [f"s{row}" for row in range(COUNT)]
LABELS = pd.DataFrame({"sample": IDS, "a": TRUTH, "b": TRUTH})


def clinical():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "sample": IDS,
            "stage": np.array(["I", "II", "III"])[np.where(rng.random(COUNT) < 0.7, TRUTH, 0)],
            "age": rng.normal(60 + 8 * TRUTH, 5).round(),
            "smoker": rng.integers(2, size=COUNT),
            "days": rng.exponential(100 * (1 + 2 * TRUTH)).round(),
            "died": (rng.random(COUNT) < 0.8).astype(int),
        }
    )
    table.loc[:4, "age"] = np.nan
    return table


def compared(table, **more):
    return comitia.consensus(LABELS, k=3, annotations=table, **more)


def test_each_kind_of_variable_gets_its_usual_test():
    table = clinical()
    found = compared(table.sample(frac=1, random_state=0), survival=("days", "died"))
    stage, age, smoker = found.annotations
    counts = pd.crosstab(TRUTH, table["stage"]).to_numpy()
    chi_squared = stats.chi2_contingency(counts)
    assert (stage.test, stage.p_value) == ("chi-squared", pytest.approx(chi_squared.pvalue))
    assert stage.effect == pytest.approx((chi_squared.statistic / COUNT / 2) ** 0.5)
    ages = [table["age"][group == TRUTH].dropna() for group in range(3)]
    assert (age.test, age.objects) == ("kruskal-wallis", COUNT - 5)
    assert age.p_value == pytest.approx(stats.kruskal(*ages).pvalue)
    assert smoker.categories == ["0", "1"]
    assert smoker.p_adjusted == smoker.p_value
    assert min(stage.p_adjusted, age.p_adjusted) > 1.4 * min(stage.p_value, age.p_value)
    assert found.survival.p_value < 0.01


def test_a_rare_category_in_a_tiny_cluster_is_not_a_finding():
    labels = {"a": [0] * 58 + [1] * 2}
    found = comitia.consensus(labels, k=2, annotations={"rare": ["no"] * 57 + ["yes", "no", "yes"]})
    (rare,) = found.annotations
    # The chance that a cluster of two has either of the two is 1 - (58 * 57) / (60 * 59).
    assert rare.p_permuted == pytest.approx(0.066, abs=0.01)


def test_survival_agrees_with_scipy_on_two_groups_with_ties():
    table, groups = clinical(), (TRUTH > 0).astype(np.int32)
    times, events = (table["days"] // 20).to_numpy(float), table["died"].to_numpy(float)
    found = compare_survival(FollowUp(Variable("t", times), Variable("e", events)), groups)
    samples = [
        stats.CensoredData.right_censored(times[groups == group], events[groups == group] == 0)
        for group in (0, 1)
    ]
    assert found.p_value == pytest.approx(stats.logrank(*samples).pvalue)
    for curve, sample in zip(found.curves, samples, strict=True):
        assert curve.survival == pytest.approx(stats.ecdf(sample).sf.evaluate(curve.times))
        assert curve.at_risk[0] == len(sample)


def test_a_file_as_people_save_it_gives_the_same_tests(tmp_path):
    table = clinical()
    table.insert(0, "patient", [f"P{row}" for row in range(COUNT)])
    table["stage"] = [word.lower() if row % 2 else word for row, word in enumerate(table["stage"])]
    table["site"] = "Oslo"
    path = tmp_path / "clinical.csv"
    path.write_text(
        "Cohort of 2026\n\n" + table.to_csv(sep=";", decimal=",", index=False) + ";;;;;;;\n"
    )
    found, clean = compared(path), compared(clinical())
    assert [each.p_value for each in found.annotations] == [e.p_value for e in clean.annotations]
    assert "'site'" in found.warnings[-1].message


def test_columns_of_the_input_are_set_aside_and_change_nothing():
    features = pd.DataFrame(np.random.default_rng(0).normal(8 * np.eye(3)[TRUTH])).add_prefix("x")
    quick = {"k": 3, "test": False, "committee": {"members": 8}}
    both = features.join(clinical()[["stage", "days", "died"]])
    found = comitia.cluster(both, annotate="stage", survival=("days", "died"), **quick)
    assert found.committee.features == ["x0", "x1", "x2"]
    assert np.array_equal(found.committee.codes, comitia.cluster(features, **quick).committee.codes)
    assert [each.name for each in found.annotations] == ["stage"]

    result = comitia.consensus(LABELS.assign(stage=both["stage"]), k=3, annotate=["stage"])
    assert [member.name for member in result.summary.members] == ["a", "b"]
    assert result.annotations[0].p_value == pytest.approx(found.annotations[0].p_value)


def changed(column, value, row=2):
    table = clinical().astype({column: object})
    table.loc[row, column] = value
    return table


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (changed("days", -3), "Row 3 of column 'days', '-3', is a negative time"),
        (changed("died", 2), "Row 3 of column 'died', '2', is not an event"),
        (changed("died", "dead"), "'dead', is not an event"),
        (changed("sample", "s1"), "Give each object its own id"),
        (clinical().assign(sample=[each.upper() for each in IDS]), "Compare 's0' .* with 'S0'"),
        (clinical().drop(columns="sample"), "No column holds the objects' ids"),
        (clinical().drop(columns="died"), "no such column as 'died'"),
        (clinical().eval("days = days.where(died == 1)"), "'died' is 0, only 0 have a time"),
    ],
)
def test_refusals_name_the_cause(table, words):
    with pytest.raises(comitia.InvalidInput, match=words):
        compared(table, survival=("days", "died"))


def test_times_may_be_in_two_columns_and_some_objects_may_have_no_row():
    table = clinical()
    split = table.assign(days=table["days"].where(table["died"] == 1), seen=table["days"])
    found = compared(split[5:], survival="days+seen,died")
    assert found.survival.p_value == compared(table[5:], survival="days,died").survival.p_value
    assert "5 of the 60 objects" in found.warnings[-2].message


def test_row_numbers_are_not_taken_for_ids_that_are_numbers_too():
    labels = LABELS.assign(sample=range(1, COUNT + 1))
    table = clinical().assign(sample=labels["sample"]).sample(frac=1, random_state=0)
    table.insert(0, "row", range(1, COUNT + 1))
    found = comitia.consensus(labels, k=3, annotations=table, annotate="age")
    assert (
        found.annotations[0].p_value == compared(clinical(), annotate="age").annotations[0].p_value
    )
    with pytest.raises(comitia.InvalidInput, match="'row', 'number' could each be"):
        comitia.consensus(labels, k=3, annotations=table.rename(columns={"sample": "number"}))


def test_every_figure_stands_alone_and_keeps_text_as_text():
    name = '<b>&\x01"x'
    features = pd.DataFrame(np.random.default_rng(0).normal(8 * np.eye(3)[TRUTH]), IDS)
    table = clinical().rename(columns={"stage": name, "days": f"{name}t"}).replace("II", name)
    found = comitia.cluster(
        features.add_prefix(name), k=3, test=False, annotations=table, survival=(f"{name}t", "died")
    )
    page = found.report()
    assert "<b>&" not in page
    files = dict(findall(r'download="(.*?)\.svg" href="data:image/svg\+xml;base64,(.*?)"', page))
    assert {"heat-map", "survival", "annotation-1", "annotation-3"} <= files.keys()
    texts = {
        key: list(ElementTree.fromstring(b64decode(svg)).itertext()) for key, svg in files.items()
    }
    assert '<b>&"x0' in texts["heat-map"]
    assert texts["survival"].count("20") == 3, "each cluster starts with 20 objects at risk"


def test_the_consensus_command_gives_them_as_json(tmp_path):
    LABELS.to_csv(tmp_path / "labels.csv", index=False)
    clinical().to_csv(tmp_path / "clinical.csv", index=False)
    words = (
        "consensus labels.csv --annotations clinical.csv --annotate age --survival days,died --json"
    )
    done = subprocess.run(
        [sys.executable, "-m", "comitia", *words.split()],
        cwd=tmp_path,
        capture_output=True,
        check=True,
    )
    answer = json.loads(done.stdout)
    assert [each["name"] for each in answer["annotations"]] == ["age"]
    assert answer["survival"]["p_value"] < 0.01
