"""`cluster` finds the true groups, with k chosen, in each kind of table that people really have."""

import numpy as np
import pytest

import comitia
from tests.preparation import inputs
from tests.preparation.inputs import named, recovers, warning


@pytest.fixture(params=range(2))
def rng(request):
    return np.random.default_rng(request.param)


def cluster(table, **options):
    """The structure test has tests of its own, and would take most of the time here."""
    return comitia.cluster(table, test=False, confidence=False, **options)


@pytest.mark.parametrize("genes", [40, 200])
def test_counts_are_clustered_by_type_and_not_by_depth(rng, genes):
    depths = np.resize([40, 200], 60) if genes == 200 else rng.lognormal(5, 0.7, 60)
    X, truth = inputs.counts(rng, depths, genes=genes)
    assert recovers(cluster(X), truth)


@pytest.mark.parametrize("depths", [(20, 100), (0.2, 1)])
def test_one_type_at_two_depths_has_no_groups(rng, depths):
    X, _ = inputs.counts(rng, np.resize(depths, 80), types=1, genes=400)
    assert comitia.cluster(X, confidence=False, committee={"members": 6}).k == 1


@pytest.mark.parametrize("make", [inputs.spending, inputs.cytometry])
def test_skewed_columns_are_transformed(rng, make):
    X, truth = make(rng)
    assert recovers(cluster(X), truth)


def test_a_feature_in_a_small_unit_counts(rng):
    truth = inputs.blocks(2, 80)
    X = np.c_[rng.normal(100, 12, (160, 6)), rng.normal(0.9 + 1.2 * truth, 0.13)]
    assert recovers(cluster(X), truth)


@pytest.mark.parametrize("width", [4, 150])
def test_a_wild_row_is_named_and_has_no_cluster(rng, width):
    X, truth = inputs.measurements(rng, width=width)
    found = cluster(named(np.r_[X, np.full((1, width), 999_999_999)]))
    assert recovers(found, truth)
    assert np.flatnonzero(found.labels < 0).tolist() == [90]
    assert "'s90'" in warning(found, "wild_rows")


def test_a_mistyped_cell_is_named_and_moves_nothing(rng):
    X, truth = inputs.measurements(rng, width=6)
    X[5, 0] *= 1_000
    found = cluster(named(X))
    assert recovers(found, truth)
    assert "in 'f0' of 's5'" in warning(found, "wild_cells")
    assert all(marker.mean < 30 for profile in found.profiles for marker in profile.markers)


def test_a_far_value_of_a_single_feature_is_named(rng):
    truth = inputs.blocks(3, 30)
    x = rng.normal(10 + 10 * truth)
    x[3] = 400
    found = cluster(named(x))
    assert recovers(found, truth)
    assert "'s3'" in warning(found, "wild_rows")


def test_rows_of_totals_are_named(rng):
    truth = inputs.blocks(2, 20)
    X = (
        np.array([[200, 80, 40], [750, 20, 90]])[truth] + rng.normal(0, [30, 4, 4], (40, 3))
    ).round()
    found = cluster(named(np.vstack([X, X[:20].sum(0), X[20:].sum(0), X.sum(0)])))
    assert recovers(found, truth)
    assert "'s40', 's41', 's42'" in warning(found, "wild_rows")


def test_a_code_among_ratings_is_named(rng):
    X, truth = inputs.ratings(rng)
    found = cluster(np.where(rng.random(X.shape) < 0.04, 99, X))
    assert recovers(found, truth)
    assert "99 in" in warning(found, "wild_cells")


def test_answers_in_words_give_what_numbers_give(rng):
    X, truth = inputs.ratings(rng)
    found = cluster(named(inputs.AGREEMENT[X - 1]))
    assert recovers(found, truth)
    assert np.array_equal(found.labels, cluster(X).labels)


def test_copies_of_rows_do_not_split_groups(rng):
    X, truth = inputs.measurements(rng, size=15)
    assert recovers(cluster(X.repeat(5, axis=0)), truth.repeat(5))


def test_samples_that_lack_an_assay_stay_in_their_groups(rng):
    truth = inputs.blocks(2, 40)
    X = rng.normal(3 * truth[:, None], size=(80, 20))
    X[::2, 10:] = np.nan
    assert recovers(cluster(X), truth)


def test_gaps_are_reported_if_they_have_a_pattern_and_only_then(rng):
    X = rng.normal(25, 1, (40, 30))
    scattered = np.where(rng.random(X.shape) < 0.2, np.nan, X)
    X[20:, :10] = np.where(rng.random((20, 10)) < 0.9, np.nan, X[20:, :10])
    assert "detection limit" in warning(cluster(X), "patterned_gaps")
    assert warning(cluster(scattered), "patterned_gaps") is None


def test_a_numeric_code_can_be_read_as_categories(rng):
    X, truth = inputs.measurements(rng)
    table = named(X).assign(store=rng.choice([101, 205, 340, 870], len(X)))
    assert recovers(cluster(table, categories=["store"]), truth)


def test_the_shift_of_a_known_batch_is_removed(rng):
    X, truth = inputs.measurements(rng, groups=2, width=20)
    runs = np.resize(["mon", "fri"], len(X))
    X[runs == "fri"] += rng.normal(0, 8, 20)
    found = cluster(named(X).assign(run=runs), batch="run")
    assert recovers(found, truth)
    assert np.array_equal(found.labels, cluster(X, batch=runs).labels)


def test_batches_may_have_different_mixtures_of_the_groups(rng):
    X, truth = inputs.measurements(rng, size=40, width=9)
    is_second = rng.random(len(X)) < np.array([0.3, 0.5, 0.7])[truth]
    X[is_second] += rng.normal(0, 8, 9)
    assert recovers(cluster(X, batch=is_second), truth)


def test_an_additive_batch_shift_is_not_taken_for_skew(rng):
    truth, batch = inputs.blocks(2, 30), np.arange(60) % 2
    X = rng.normal(9 * truth[:, None] + np.outer(batch, [30, 0, 0]))
    assert recovers(cluster(named(X).assign(run=batch), batch="run"), truth)


def test_a_wide_table_may_have_many_groups(rng):
    truth = inputs.blocks(25, 12)
    assert recovers(cluster(rng.normal(rng.normal(0, 0.8, (25, 300))[truth])), truth)


@pytest.mark.parametrize("logarithm", [lambda X: X, np.log1p, lambda X: np.log2(1 + X).round(3)])
def test_normalised_counts_are_not_divided_by_depth(rng, logarithm, tmp_path):
    counts = rng.poisson(rng.lognormal(0, 1.5, 800) * np.resize([0.7, 7], (80, 1)))
    X = logarithm(1e4 * counts / counts.sum(axis=1, keepdims=True))
    found = comitia.cluster(X, confidence=False, committee={"members": 6})
    assert found.k == 1
    found.model.save(tmp_path / "model")
    again = (
        comitia.load_model(tmp_path / "model")
        .tables[""]
        .labeller.label(comitia.read_features(X))[0]
    )
    assert (again == found.committee.codes).all()


@pytest.mark.parametrize(("codes", "share"), [([-999, -998, -997], 0.06), ([999], 0.3)])
def test_codes_for_no_value_make_no_group(rng, codes, share):
    truth = inputs.blocks(2, 60)
    X = rng.normal(20 + 9 * truth[:, None], 1, (120, 6))
    coded = rng.permutation(120)[: int(share * 120)]
    X[coded, 0] = np.resize(codes, len(coded))
    found = cluster(X)
    assert recovers(found, truth)
    assert "999" in warning(found, "wild_cells")


def test_codes_among_counts_leave_them_counts(rng):
    X, truth = inputs.counts(rng, np.resize([40, 200], 60))
    assert recovers(cluster(np.where(rng.random(X.shape) < 0.01, -999, X)), truth)


def test_a_row_of_totals_among_counts_is_wild(rng):
    X, _ = inputs.counts(rng, np.resize([40, 200], 60))
    assert np.flatnonzero(cluster(np.vstack([X, X.sum(axis=0)])).labels < 0).tolist() == [60]


def test_a_wide_table_in_many_units_is_standardised(rng):
    truth = inputs.blocks(3, 40)
    X = rng.normal(rng.normal(0, 1.5, (3, 150))[truth] * (np.arange(150) < 50))
    assert recovers(cluster(X * 10 ** rng.uniform(-3, 5, 150)), truth)


def test_small_batches_neither_make_nor_break_groups(rng):
    batch, truth = np.arange(120) // 3, rng.permutation(inputs.blocks(3, 40))
    noise = rng.normal(size=(120, 10))
    assert comitia.cluster(noise, batch=batch, confidence=False).k == 1
    assert recovers(cluster(noise + 8 * np.eye(3, 10)[truth], batch=batch), truth)
