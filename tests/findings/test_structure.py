import numpy as np
import pytest
from sklearn.datasets import make_circles, make_moons

import comitia
from comitia.findings.structure import p_value
from comitia.preparation.decisions import decide


def grouped(X):
    table = comitia.read_features(X)
    scaling = decide(table, np.random.default_rng(0), None, None, None).scaling
    return p_value(table.values, scaling, 0, progress=False) <= 0.05


CLOUDS = {
    "one long cloud": lambda rng, size: rng.normal(size=size) + 3 * rng.normal(size=(size[0], 1)),
    "flat": lambda rng, size: rng.random(size),
    "heavy tails": lambda rng, size: rng.standard_t(3, size),
    "skewed": lambda rng, size: rng.lognormal(size=size),
    "answers from 1 to 4": lambda rng, size: rng.integers(1, 5, size),
    "unrelated categories": lambda rng, size: rng.choice(["x", "y"], size),
}


def test_clouds_without_groups_are_seldom_called_grouped():
    rng = np.random.default_rng(0)
    claims = [
        kind
        for kind, make in CLOUDS.items()
        for size in [(60, 2), (200, 8)]
        if grouped(make(rng, size))
    ]
    assert len(claims) <= 1, claims


@pytest.mark.parametrize("size", [(60, 2), (120, 300)])
def test_two_groups_six_deviations_apart_are_found(size):
    X = np.random.default_rng(0).normal(size=size)
    X[::2] += 6 / size[1] ** 0.5
    assert grouped(X)


@pytest.mark.parametrize("make", [make_moons, lambda *a, **k: make_circles(*a, factor=0.4, **k)])
def test_curved_groups_are_found(make):
    assert grouped(make(300, noise=0.05, random_state=0)[0])


def test_a_small_distant_group_is_found():
    X = np.random.default_rng(0).normal(size=(1_000, 4))
    X[:30, 0] += 9
    assert grouped(X)
