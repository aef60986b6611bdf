"""The features decide among the numbers of clusters that the labels find plausible."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score

import comitia
from comitia.findings.splits import largest_k_apart


def codes(found):
    return [warning.code for warning in found.warnings]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("size", [15, 400])
def test_a_cut_through_a_group_does_not_stand(seed, size):
    truth = np.repeat(np.arange(3), size)
    points = (
        10 * np.eye(3)[truth] + np.random.default_rng(seed).normal(size=(3 * size, 3))
    ).astype("f4")
    halved = np.where((truth == 0) & (points[:, 1] > 0), 3, truth)
    assert (
        largest_k_apart(
            [(points, np.arange(len(points)))], {2: truth.clip(max=1), 3: truth, 4: halved}
        )
        == 3
    )
    assert largest_k_apart([(points, np.arange(len(points)))], {4: halved}) is None


def test_rings_are_apart_although_their_means_coincide():
    points, truth = make_circles(400, noise=0.03, factor=0.4, random_state=0)
    sides = (points[:, 0] > 0).astype(int)
    assert (
        largest_k_apart([(points.astype("f4"), np.arange(400))], {2: truth, 4: 2 * truth + sides})
        == 2
    )


@pytest.mark.parametrize("groups", [3, 6])
def test_groups_on_one_feature_are_all_found_and_left_whole(groups):
    truth = np.repeat(np.arange(groups), 60)
    found = comitia.cluster(
        10.0 * truth[:, None] + np.random.default_rng(0).normal(size=(len(truth), 1))
    )
    assert found.k == len(set(zip(truth, found.labels, strict=True))) == groups
    assert found.summary.provenance.asked.k is None
    assert found.summary.k_choice is not None


def test_clusters_that_touch_come_with_a_doubt():
    found = comitia.cluster(np.random.default_rng(0).normal(size=(300, 2)), test=False)
    assert codes(found).count("k_uncertain") == 1
    assert "continuum" in found.warnings[-1].message


def test_batches_in_another_order_are_refused():
    table = pd.DataFrame(
        np.random.default_rng(0).normal(size=(20, 2)), [f"s{i}" for i in range(20)]
    )
    with pytest.raises(comitia.InvalidInput, match="order"):
        comitia.cluster(table, batch=pd.Series(["a", "b"] * 10, table.index)[::-1])


@pytest.mark.parametrize(("groups", "size", "width"), [(6, 8, 2), (12, 25, 1)])
def test_many_small_clear_groups_are_found(groups, size, width):
    truth = np.arange(groups).repeat(size)
    centres = np.column_stack([30 * truth, 30 * (truth % 2)])[:, :width]
    found = comitia.cluster(np.random.default_rng(0).normal(centres))
    assert adjusted_rand_score(truth, found.labels) == 1
