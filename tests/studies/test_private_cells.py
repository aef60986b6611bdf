"""The mechanism by itself: its sensitivity, its accounting, and an attack on it.

The noise cannot be seeded. Each bound here fails by chance less than once in 1,000 runs.
"""

import numpy as np
import pytest
from scipy import stats

from comitia.protocol.studies import DELTA
from comitia.studies.by_schema.locating import locate
from comitia.studies.by_schema.noise import SENSITIVITY, Noise
from comitia.studies.by_schema.partitions import Partitions
from comitia.studies.by_schema.private_cells import tally
from tests.studies.privacy_audit import epsilon_found, halved


@pytest.mark.parametrize("width", [1, 2, 7, 300])
def test_one_object_changes_a_round_by_at_most_the_sensitivity(width):
    rng = np.random.default_rng(width)
    for _ in range(25):
        points = (rng.normal(size=(40, width)) * rng.lognormal(0, 2, (40, 1))).astype(np.float32)
        places, radius = rng.normal(size=(rng.integers(1, 9), width)), rng.lognormal()
        without = np.delete(points, rng.integers(40), axis=0)
        change = tally(points, places, radius) - tally(without, places, radius)
        assert np.count_nonzero(change.any(axis=1)) == 1
        assert np.square(change).sum() <= SENSITIVITY**2


@pytest.mark.parametrize(("epsilon", "uploads"), [(1.0, 1), (8.0, 1), (8.0, 3)])
def test_the_accounting_agrees_with_the_exact_curve_of_the_gaussian(epsilon, uploads):
    noise = Noise.for_epsilon(epsilon)
    mu = np.sqrt(uploads * sum((SENSITIVITY / scale) ** 2 for scale in noise.scales))

    def delta_at(level):  # Balle and Wang 2018, Theorem 8.
        return stats.norm.cdf(mu / 2 - level / mu) - np.exp(level) * stats.norm.cdf(
            -mu / 2 - level / mu
        )

    stated = noise.epsilon(uploads)
    assert delta_at(stated) <= DELTA < delta_at(0.9 * stated)
    assert uploads > 1 or stated == pytest.approx(epsilon)


def test_an_attack_finds_no_more_than_epsilon_unless_the_noise_is_halved():
    noise = Noise.for_epsilon(8.0)
    assert epsilon_found(noise, 100) <= 8 < epsilon_found(halved(noise), 300)


def test_a_cell_is_located_from_its_labels_alone():
    points = np.random.default_rng(0).normal(size=(20, 6)).astype(np.float32)
    partitions = Partitions(b"seed", points[:0])
    assert np.abs(locate(partitions, partitions.label(points)) - points).max() < 0.1
