"""Each step does what it says, leaves alone what it should, and can be overruled."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse

import comitia
from comitia.preparation.default import PreparationOptions, prepare
from comitia.preparation.imputation import Imputer
from comitia.preparation.kinds import kind_of_values
from comitia.preparation.ordinal import score_answers
from tests.preparation import inputs
from tests.preparation.inputs import named


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def prepared(X, table=None, **options):
    data = comitia.read_features(X, table)
    return prepare(data, PreparationOptions(**options), np.random.default_rng(0))


def said(X, table=None, **options):
    return " ".join(prepared(X, table, **options).decisions)


def test_kinds_of_values_are_told_apart(rng):
    counts = inputs.counts(rng, np.full(40, 50))[0].astype(float)
    assert kind_of_values(counts) == "counts"
    assert kind_of_values(rng.lognormal(0, 2, 200) * rng.lognormal(size=(40, 200))) == "intensities"
    logarithms, genotypes = np.log1p(counts), rng.binomial(2, rng.random(200), (40, 200))
    heavy_tailed, rounded = rng.standard_t(2, (40, 200)), rng.normal(50, 9, (40, 200)).round()
    a_few_large = rng.normal(size=(40, 200)) + np.repeat([900, 0], [5, 195])
    for X in (logarithms, genotypes, heavy_tailed, rounded, a_few_large, counts[:, :10]):
        assert kind_of_values(X.astype(float)) == "measurements"


def test_low_counts_keep_no_trace_of_depth(rng):
    depths = np.resize([0.1, 0.6], 200)
    sample = prepared(inputs.counts(rng, depths, types=1, genes=600)[0]).sample
    shallow = depths[sample.positions] < 0.3
    difference = sample.values[shallow].mean(axis=0) - sample.values[~shallow].mean(axis=0)
    assert abs(difference.mean()) < 0.02


def test_an_empty_library_is_wild(rng):
    X, _ = inputs.counts(rng, np.full(30, 50))
    X[4] = 0
    assert comitia.make_committee(X, members=2).wild.rows.tolist() == [4]


@pytest.mark.parametrize("seed", range(5))
def test_tails_and_small_groups_are_not_wild(seed):
    rng = np.random.default_rng(seed)
    rare_group = rng.normal(size=(300, 4)) + 50 * (np.arange(300) < 8)[:, None]
    for X in (rng.normal(size=(30, 5)), rng.lognormal(0, 1.5, (300, 4)), rare_group):
        assert "wild" not in said(X)


def test_a_column_that_only_its_groups_make_skewed_is_left_alone(rng):
    X = rng.normal(np.repeat([0, 10, 25], [160, 25, 15])[:, None], size=(200, 2))
    assert "arcsinh" not in said(X)


def test_imputation_is_near_the_best_possible(rng):
    X = rng.normal(size=(400, 2)) @ rng.normal(0, 2, (2, 12)) + rng.normal(size=(400, 12))
    gaps = rng.random(X.shape) < 0.3
    filled = np.where(gaps, np.nan, X)
    Imputer.fit(filled).fill(filled)
    assert np.array_equal(filled[~gaps], X[~gaps])
    # The noise has a standard deviation of 1, and the features have more than twice that.
    assert (filled - X)[gaps].std() < 1.35


@pytest.mark.parametrize(
    ("answers", "scores"),
    [
        (["agree", "disagree", "neither agree nor disagree", "strongly agree"], [1, -1, 0, 2]),
        (["somewhat satisfied", "very dissatisfied", "very satisfied"], [1, -2, 2]),
        (["always", "don't know", "never", "sometimes"], [2, np.nan, 0, 1]),
        (["high", "low", "medium"], [2, 0, 1]),
        (["agree", "disagree", "north"], None),
    ],
)
def test_ordinal_answers_are_scored(answers, scores):
    np.testing.assert_equal(score_answers(answers), scores and np.array(scores))


def test_each_step_can_be_overruled(rng):
    counts = inputs.counts(rng, np.full(30, 50))[0]
    assert "total" in said(counts)
    assert "total" not in said(counts, normalize=False)
    assert "arcsinh" not in said(counts, log=False)
    assert "log(1 + x)" in said(counts, log=True)
    assert "same spread" in said(counts, standardize=True)
    assert "Selected the 60 most variable" in said(counts, max_features=60)
    assert "each with 3 principal" in said(counts, components=3)
    assert "principal" not in said(counts, components=0)

    X = inputs.measurements(rng)[0]
    X[0, 0] = 1e6
    assert "total" in said(X, normalize=True)
    assert "arcsinh" in said(X - 20, log=True)
    assert "wild" not in said(X, find_wild=False)
    assert "columns' means" in said(X, impute="mean")
    words = named(inputs.AGREEMENT[inputs.ratings(rng)[0] - 1])
    assert "Scored" not in said(words, {"categories": "f*"})


def test_selection_keeps_what_varies_whatever_a_wild_row_holds(rng):
    X = rng.normal(rng.normal(0, 5, 300), np.where(np.arange(300) < 20, 3, 1), (60, 300))
    X[7] = 1e9
    assert prepared(X, max_features=20).preparation.features.tolist() == list(range(20))


def test_a_sparse_table_is_prepared_as_a_dense_one_and_neither_is_changed(rng):
    X = inputs.counts(rng, rng.lognormal(size=40))[0].astype(float)
    before, sparse = X.copy(), scipy.sparse.csr_array(X)
    codes = [
        comitia.make_committee(each, members=6, max_features=120).codes for each in (X, sparse)
    ]
    assert np.array_equal(*codes)
    assert np.array_equal(X, before)
    assert np.array_equal(sparse.toarray(), before)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_very_wide_table_is_never_copied_whole(rng, is_sparse):
    shape = 500, 40_000
    X = scipy.sparse.random_array(shape, density=0.01, rng=rng) if is_sparse else rng.random(shape)
    table = comitia.read_features(X)
    tracemalloc.start()
    try:
        comitia.make_committee(table, members=3, max_features=500)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * np.prod(shape) / 2


@pytest.mark.parametrize("generator", [None, "kmeans"])
@pytest.mark.parametrize(("size", "code"), [(1e200, "large"), (1e-200, "small")])
def test_values_that_cannot_be_squared_are_refused_by_name(rng, generator, size, code):
    table = named(rng.normal(size=(20, 3)) * [1, size, 1])
    with pytest.raises(comitia.InvalidInput, match="'f1'") as refusal:
        comitia.make_committee(table, generator)
    assert (refusal.value.code, refusal.value.column) == (f"feature_too_{code}", "f1")


@pytest.mark.parametrize("unit", [1e-140, 1e140])
def test_any_usable_unit_gives_the_same_preparation(rng, unit):
    for X in (inputs.spending(rng)[0], inputs.measurements(rng)[0]):
        assert prepared(X * unit).sample.values == pytest.approx(
            prepared(X).sample.values, abs=1e-3
        )
