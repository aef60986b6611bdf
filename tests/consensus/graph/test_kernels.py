"""Each kernel beside a plain reference."""

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.stats import entropy

from comitia.labelspace.committee import Committee
from comitia_service.consensus.graph import mixture
from comitia_service.consensus.graph.connectivity import coarsen, components
from comitia_service.consensus.graph.reliability import uncertainty
from tests.consensus.committees import noisy, pieces, same_partition


def with_gaps(seed):
    labels, truth = noisy([30, 20], 5, flip=0.5, seed=seed)
    labels[:, 1:][np.random.default_rng(seed).random((50, 4)) < 0.3] = -1
    return labels, truth


@pytest.mark.parametrize("seed", range(3))
def test_components_agree_with_scipy(seed):
    committee = Committee.from_labels(
        np.random.default_rng(seed).integers(-200, 300, size=(300, 2))
    )
    rows = committee.one_hot()
    assert same_partition(components(committee), connected_components(rows @ rows.T)[1])


def test_coarsening_joins_only_what_members_join():
    labels, truth = pieces(2_000, 4, 5)
    committee = Committee.from_labels(labels)
    groups = coarsen(committee, committee.cluster_weights, 50)
    assert groups.max() + 1 == len(set(zip(groups, truth, strict=True))) == 50


@pytest.mark.parametrize("seed", range(3))
def test_uncertainty_counts_only_the_labels_given(seed):
    labels, _truth = with_gaps(seed)
    committee, expected = Committee.from_labels(labels), []
    for inside in committee.one_hot().toarray().T > 0:
        counts = [np.bincount(column[column >= 0]) for column in labels[inside].T]
        bits = sum(count.sum() * entropy(count, base=2) for count in counts if count.sum())
        expected.append(bits / sum(count.sum() for count in counts))
    assert uncertainty(committee, committee) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_a_round_of_em_judges_each_object_by_the_others(seed):
    labels, start = with_gaps(seed)

    def chance(row, cluster):
        others = labels[(start == cluster) & (np.arange(50) != row)]
        found = len(others) + 1
        for own, theirs, all_of in zip(labels[row], others.T, labels.T, strict=True):
            if own >= 0:
                share = (all_of == own).sum() / (all_of >= 0).sum()
                found *= ((theirs == own).sum() + share) / ((theirs >= 0).sum() + 1)
        return found

    model = mixture.Mixture.of(Committee.from_labels(labels))
    moved, _likelihood = model.refine(start.astype(np.int32), 2, rounds=1)
    assert moved.tolist() == [int(chance(row, 1) > chance(row, 0)) for row in range(50)]
