"""The sweep, and what else an answer may hold."""

import io

import numpy as np
import pytest
from scipy.cluster import hierarchy

from comitia.labelspace.placing import LabelModel
from comitia.protocol.errors import InvalidInput
from comitia.protocol.parameters import ConsensusParameters
from comitia_service.consensus.answer.confidence import ambiguous_pairs
from comitia_service.consensus.methods.registry import METHODS
from comitia_service.consensus.pipeline import find_consensus
from tests.consensus.committees import P, ask, codes, members, noisy, same_partition


@pytest.mark.parametrize("method", [name for name, method in METHODS.items() if method.takes_k])
def test_each_step_is_the_answer_to_a_request_for_that_k(method):
    labels, _truth = noisy([30, 20, 15], 6, flip=0.4)
    asked = {"method": method, "confidence": method in ("auto", "average", "voting")}
    swept = ask(labels, k=3, sweep=[4, 2, 3], **asked)
    assert [step.k for step in swept.summary.sweep] == [2, 3, 4]
    for step in swept.summary.sweep:
        alone = ask(labels, k=step.k, **asked)
        assert np.array_equal(swept.objects.sweep[step.k], alone.objects.labels)
        assert (step.anmi, step.pac) == (pytest.approx(alone.summary.anmi), alone.summary.pac)
        if asked["confidence"]:
            assert step.stability == pytest.approx(alone.objects.confidence.mean(), abs=1e-3)


def test_that_holds_on_a_sample_too_and_pac_is_least_at_the_true_k():
    labels, _truth = noisy([2_000, 1_500, 900], 20, flip=0.5)
    swept = ask(labels, sweep=[2, 3, 6])
    assert not swept.summary.exact
    assert np.array_equal(swept.objects.sweep[6], ask(labels, k=6, confidence=False).objects.labels)
    assert min(swept.summary.sweep, key=lambda step: step.pac).k == 3


def test_pac_is_the_share_of_ambiguous_pairs():
    rng = np.random.default_rng(0)
    redrawn, sizes = noisy([10, 8], 20, flip=0.2)[0], rng.integers(1, 4, size=18)
    every = redrawn.repeat(sizes, axis=0)
    together = (every[:, None] == every).sum(axis=2)[np.triu_indices(len(every), 1)]
    expected = ((together > 2) & (together < 18)).mean()
    assert 0 < expected == pytest.approx(ambiguous_pairs(redrawn, sizes.astype(float), 0))


@pytest.mark.parametrize("seed", range(3))
def test_pac_gives_large_cells_their_weight_wherever_they_come(seed):
    # Thousands of small cells are placed at random. Two large ones come last, and are stable.
    small = np.random.default_rng(seed).integers(2, size=(6_000, 20))
    redrawn = np.vstack([small, np.full((2, 20), [[2], [3]])])
    sizes = np.append(np.ones(6_000), [20_000, 14_000])
    assert ambiguous_pairs(redrawn, sizes, seed) == pytest.approx((6 / 40) ** 2, rel=0.1)


def test_a_sweep_names_its_arbitrary_merges():
    answer = ask(members(*[np.arange(12) // 3] * 3), sweep=[2, 3, 4])
    assert codes(answer) == {"arbitrary_merge"}
    assert "k = 2, 3." in answer.summary.warnings[0].message


def test_coassociation_counts_the_members_that_label_both():
    labels = members([0, 0, 1, -1], [0, 1, 1, -1], [-1, 0, 0, 1])
    found = ask(labels, k=2, weights=[3, 1, 1], include=["coassociation"]).objects.coassociation
    expected = [[1, 0.75, 0, np.nan], [0.75, 1, 0.4, 0], [0, 0.4, 1, 0], [np.nan, 0, 0, 1]]
    assert found == pytest.approx(np.array(expected), nan_ok=True)


@pytest.mark.parametrize("size", [40, 1_500])
def test_the_defaults_tree_leads_from_objects_to_their_groups(size):
    labels, truth = noisy([size] * 3, 25, flip=0.2)
    answer = ask(labels, k=3, include=["tree"], confidence=False)
    tree, leaves = answer.summary.tree, answer.objects.leaves
    assert answer.summary.exact == (size == 40)
    assert np.bincount(leaves).tolist() == tree.sizes
    assert leaves[tree.rows].tolist() == [*range(len(tree.rows))]
    assert same_partition(hierarchy.cut_tree(np.array(tree.merges, float), 3)[leaves, 0], truth)


def test_clusters_keep_earlier_numbers_and_a_new_one_takes_an_unused_number():
    labels = members(*[np.repeat([0, 1, 2], [5, 4, 3])] * 3)
    earlier = np.repeat([7, -1, 2], [5, 4, 3])
    asked = ConsensusParameters(k=3, include=["memberships", "runner_up", "diagnostics"], sweep=[3])
    outcome, file = find_consensus(labels, asked, earlier=earlier, with_model=True), io.BytesIO()
    objects, summary = outcome.answer.objects, outcome.answer.summary
    assert objects.labels.tolist() == objects.sweep[3].tolist() == [7] * 5 + [8] * 4 + [2] * 3
    assert [(c.label, c.size) for c in summary.clusters] == [(2, 3), (7, 5), (8, 4)]
    assert np.array_equal(np.array(summary.numbers)[objects.memberships.argmax(1)], objects.labels)
    assert {*objects.runner_up, *summary.diagnostics.band_clusters} == {2, 7, 8}
    outcome.model.save(file)
    placed = LabelModel.load(io.BytesIO(file.getvalue())).assign(labels)
    assert np.array_equal(placed.labels, objects.labels)


@pytest.mark.parametrize(
    ("rows", "parameters", "words"),
    [
        (1, {"sweep": [7]}, "only 6 objects"),
        (1, {"sweep": [2], "method": "cells"}, "no sweep"),
        (1_000, {"include": ["coassociation"]}, "5,000 objects"),
    ],
)
def test_refusals(rows, parameters, words):
    with pytest.raises(InvalidInput, match=words):
        ask(members(P * rows, P * rows), **parameters)
