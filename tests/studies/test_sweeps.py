"""Several values of k in one run, which together tell no more than `k_max` allows."""

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score as ari

from comitia_service.studies.sweeps import bounded
from tests.studies.cast import TRUTH, refusal


def kinds(*partitions):
    return len(np.unique(np.column_stack(partitions), axis=0))


def test_a_sweep_is_one_run_and_adds_columns_in_the_owners_order(study):
    rows = np.random.default_rng(0).permutation(len(TRUTH))[:70]
    study.contribute("a", rows=rows)
    study.contribute("b")
    found = study.coordinator.run(k=2, sweep=[2, 3]).aggregates
    assert [step.k for step in found.sweep] == [2, 3]
    assert (found.sweep[0].sizes, found.sweep[1].sizes) == (found.sizes, [40, 30, 20])
    table = study["a"].result().to_arrow()
    assert table.column_names[-2:] == ["k2", "k3"]
    assert table["k2"] == table["label"]
    assert ari(TRUTH[rows], table["k3"].to_numpy()) > 0.95
    assert study.coordinator.status().runs_used == 1
    assert "40 / 30 / 20" in study.coordinator.report()


def test_every_k_of_a_sweep_needs_the_overlap(study):
    rows = np.random.default_rng(0).permutation(len(TRUTH))
    study.contribute("a", rows=rows[:60])
    study.contribute("b", rows=rows[30:])
    assert refusal(study.coordinator.run, k=3, sweep=[11]).code == "too_little_overlap"


def test_a_sweep_cannot_be_intersected_into_more_groups_than_k_max(new_study):
    X, study = load_digits().data[:400], new_study("ab", k_max=8)
    for name, half in zip("ab", (X[:, ::2], X[:, 1::2]), strict=True):
        study[name].contribute(study[name].prepare(features=half, ids=range(400), members=8))
    study.coordinator.run(k=8, sweep=list(range(2, 9)), method="ivc")
    result = study["a"].result()
    assert kinds(result.labels, *(step.labels for step in result.sweep)) == 8
    assert "sweep_coarsened" in [warning.code for warning in result.warnings]


@pytest.mark.parametrize("seed", range(10))
def test_only_rare_groups_change_and_only_as_far_as_they_must(seed):
    rng = np.random.default_rng(seed)
    finest = rng.integers(8, size=2_000)
    nested = {2: finest // 4, 4: finest // 2, 8: finest}
    sweep = {
        k: np.where(rng.random(2_000) < 0.01, rng.integers(k, size=2_000), at)
        for k, at in nested.items()
    }
    labels = sweep[4]
    loose = bounded(labels, sweep, kinds(*sweep.values()))
    assert all(np.array_equal(loose[k], sweep[k]) for k in sweep)
    tight = bounded(labels, sweep, 8)
    assert kinds(labels, *tight.values()) == 8
    assert np.array_equal(tight[4], labels)
    assert all(np.mean(tight[k] == nested[k]) > 0.97 for k in sweep)
