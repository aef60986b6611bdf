import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.metrics import adjusted_rand_score as ari

import comitia
from tests.consensus.committees import same_partition
from tests.findings.cohort import cohort


def codes(result):
    return {warning.code for warning in result.warnings}


@pytest.fixture(scope="module")
def found(client):
    return client.cluster(cohort()[0], sweep=[2, 3])


def test_a_table_as_people_keep_it_needs_no_option(found):
    assert same_partition(found.labels, cohort()[1])
    assert (found.p_value, found.ids[0], codes(found)) == (
        0.01,
        "p0-0",
        {"imputed", "constant_features"},
    )
    assert "'batch'" in found.warnings[1].message
    assert found.committee.decisions == [
        "Read 'site', 'smoker' as categories.",
        "Filled the gaps by regression on the other features.",
        "Gave each feature the same spread.",
    ]
    assert len(found.committee.members) == 50


def test_profiles_agree_with_pandas(found):
    table = cohort()[0].set_index("patient")
    heavy = found.profiles[found.labels[1]]
    inside, marker = found.labels == heavy.label, heavy.features[0]
    means = table["mass"][inside].mean(), table["mass"][~inside].mean()
    assert (marker.feature, heavy.size) == ("mass", 50)
    assert (marker.mean, marker.elsewhere) == pytest.approx(means)
    assert marker.effect == pytest.approx((means[0] - means[1]) / table["mass"].std(ddof=0))
    assert (table.loc[heavy.typical, "mass"] - means[0]).abs().max() < 250
    assert f">mass averages {marker.mean:,.0f}, against" in found.report()


def test_the_report_has_the_doubt_about_rows_that_are_mostly_gaps(client):
    X = np.random.default_rng(0).normal(size=(60, 6)) + 9 * (np.arange(60) % 2)[:, None]
    X[7, 1:] = np.nan
    found = client.cluster(X, k=2, test=False, committee={"members": 8})
    means = [found.confidence[found.labels == label].mean() for label in (0, 1)]
    assert [each.stability for each in found.summary.clusters] == pytest.approx(means, abs=1e-3)
    assert found.summary.diagnostics.least_certain[0].row == 7
    assert "(members = 8)" in found.report()


def test_one_cloud_is_one_cluster_unless_k_is_given(client):
    X = np.random.default_rng(0).normal(size=(200, 5)) * [4, 1, 1, 1, 1]
    alone, divided = client.cluster(X), client.cluster(X, k=3)
    assert (alone.k, divided.k) == (1, 3)
    assert "no_structure" in codes(alone) & codes(divided)
    closest = client.cluster(X, test=False, confidence=False)
    assert f"k = {closest.k} came closest" in alone.warnings[0].message
    assert "no evidence of groups" in divided.report()
    assert "not tested for structure" in closest.report()
    assert "It was asked for" in divided.report()
    assert "left undivided" in alone.report()
    assert "<figure" not in alone.report()
    assert "k = 1," not in alone.report()


@pytest.mark.parametrize("seed", range(4))
def test_two_distant_lineages_of_two_subtypes_part_at_two(client, seed):
    subtype = np.arange(200) % 4
    X = np.random.default_rng(seed).normal(size=(200, 3 + 5 * seed))
    X[:, 0] += 100 * (subtype // 2)
    X[:, 1] += 10 * (subtype % 2)
    two, four = client.cluster(X, sweep=[2, 4], test=False, confidence=False).sweep
    assert same_partition(two.labels, subtype // 2)
    assert same_partition(four.labels, subtype)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_counts_of_many_genes_are_logged_and_reduced_but_not_standardised(client, form):
    rng, truth = np.random.default_rng(0), np.arange(90) % 3
    levels = rng.lognormal(0, 2, 800) * np.where(rng.random((3, 800)) < 0.05, 6, 1)
    found = client.cluster(form(rng.poisson(levels[truth] * rng.lognormal(0, 0.5, (90, 800)))), k=3)
    assert ari(truth, found.labels) > 0.95
    steps = [words.split()[0] for words in found.committee.decisions]
    assert steps == ["Divided", "Took", "Removed", "Kept", "Reduced"]


def test_the_decisions_can_be_overruled():
    made = comitia.make_committee(cohort()[0], standardize=False, log=True, components=2, members=5)
    steps = [words.split()[0] for words in made.decisions]
    assert steps == ["Read", "Took", "Filled", "Kept", "Reduced"]
    assert made.labeller.preparation.scaling.axes.shape[1] == 2


def test_a_row_that_is_mostly_gaps_is_not_certain(client):
    table = cohort()[0]
    table.loc[0, ["mass", "marker", "length", "site", "batch"]] = np.nan
    confidence = client.cluster(table, k=3, test=False).confidence
    assert confidence[0] < 0.6 < 0.9 < np.median(confidence)


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        (
            lambda t: t.assign(note=[f"{d} days" for d in range(150)]),
            "text_feature",
            "'note'",
        ),
        (lambda t: t.assign(dose=["<5", *map(str, np.arange(149) / 2)]), "text_feature", "Row 1 "),
        (lambda t: t[["patient", "batch"]].assign(site="x"), "constant_features", "same"),
        (lambda t: t[:9], "too_few_objects", "at least 10 rows"),
    ],
)
def test_what_cannot_be_clustered_is_named(client, change, code, words):
    with pytest.raises(comitia.InvalidInput, match=words) as refusal:
        client.cluster(change(cohort()[0]))
    assert refusal.value.code == code


def test_a_job_refuses_the_labels_of_a_committee_made_afresh(client):
    old, new = (pd.DataFrame(cohort(300, seed)[0]) for seed in (0, 1))
    committee = comitia.make_committee(old)
    with client.submit(committee, k=3) as job:
        assert same_partition(job.assign(committee.label(new)).labels, cohort(300)[1])
        for row in range(20):
            assert job.assign(committee.label(new[row : row + 1])).labels[0] >= 0
        with pytest.raises(comitia.InvalidInput, match="cannot have come from its committee"):
            job.assign(comitia.make_committee(old, seed=1))
