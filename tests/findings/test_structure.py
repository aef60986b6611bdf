import numpy as np
import pandas as pd
import pytest

import comitia
from tests.findings import clouds
from tests.findings.structure_claims import claims_groups, evidence


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("cloud", clouds.CLOUDS)
def test_a_cloud_without_groups_is_seldom_called_grouped(cloud, rng):
    sizes = [(60, 2), (60, 12), (150, 4), (60, 300)]
    assert sum(claims_groups(cloud(*size, rng)) for size in sizes) <= 1


def test_a_long_bent_cloud_of_many_rows_has_no_groups(rng):
    x = rng.normal(size=1_000)
    assert not claims_groups(np.column_stack([x, rng.normal(x**2, 0.3)]))


@pytest.mark.parametrize("size", [(60, 1), (60, 2), (120, 300)])
def test_two_groups_six_deviations_apart_are_found(size, rng):
    X = rng.normal(size=size)
    X[::2] += 6 / size[1] ** 0.5
    assert claims_groups(X)


@pytest.mark.parametrize("shape", clouds.SHAPES)
def test_curved_and_small_groups_are_found(shape, rng):
    assert claims_groups(shape(400, rng))


@pytest.mark.parametrize(("rows", "groups"), [(12, 2), (18, 3), (45, 5)])
def test_groups_are_found_in_a_small_wide_table(rows, groups, rng):
    centres = rng.normal(size=(groups, 500))
    assert claims_groups(rng.normal(centres[np.arange(rows) % groups]))


def three_groups(rng):
    return rng.normal(6 * np.eye(3, 6).repeat(30, axis=0) + 6 * np.eye(3, 6, 3).repeat(30, axis=0))


@pytest.mark.parametrize(
    "disguise",
    [
        lambda X, rng: X.repeat(5, axis=0),
        lambda X, rng: rng.normal(X.repeat(3, axis=0), 0.05),
        lambda X, rng: np.where(rng.random(X.shape) < 0.25, np.nan, X),
        lambda X, rng: np.digitize(X, [0, 2, 4, 6]),
        lambda X, rng: pd.DataFrame(np.where(np.tile(X, 2) > 3, "red", "green")),
    ],
    ids=["duplicates", "replicates", "gaps", "ordinal answers", "categories"],
)
def test_real_groups_survive_what_the_test_discounts(disguise, rng):
    assert claims_groups(disguise(three_groups(rng), rng))


def test_a_few_distinct_rows_with_many_copies_are_groups(rng):
    assert claims_groups(rng.normal(size=(3, 5)).repeat(30, axis=0))


def test_replicates_are_named_in_a_warning(rng):
    X = rng.normal(rng.normal(size=(40, 5)).repeat(3, axis=0), 0.03)
    found = comitia.cluster(X)
    assert found.k == 1
    (warning,) = (each for each in found.warnings if each.code == "replicates")
    assert "120 rows" in warning.message
    assert "40 tight sets" in warning.message


def test_groups_are_not_taken_for_replicates(rng):
    assert not evidence(three_groups(rng)).notices


def test_the_seed_decides_the_p_value(rng):
    X = clouds.heavy_gaps(40, 4, rng)
    assert evidence(X, seed=3) == evidence(X, seed=3)


@pytest.mark.parametrize(
    "X",
    [
        np.arange(10.0)[:, None],
        np.outer(np.arange(30.0), [1, 2, 3]),
        np.eye(12),
        np.arange(40)[:, None] % 2,
        np.arange(30.0)[:, None].repeat(2, axis=0),
    ],
    ids=["ten rows", "a line", "equal distances", "two values", "pairs"],
)
def test_a_degenerate_table_has_no_groups(X):
    assert not claims_groups(X)


@pytest.mark.parametrize("size", [(400, 25), (100, 500)])
def test_mildly_skewed_features_with_a_common_factor_have_no_groups(size, rng):
    rows, width = size
    tables = [np.exp(0.6 * clouds.along(rng.normal(size=rows), width, rng)) for _ in range(3)]
    assert not any(claims_groups(X) for X in tables)
