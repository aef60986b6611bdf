"""The default preparation and the structure test, without the committee that follows them."""

import numpy as np

import comitia
from comitia.findings.structure import SIGNIFICANCE_LEVEL, look_for_groups
from comitia.preparation.default import PreparationOptions, prepare


def sample_of(features, seed=0):
    table = comitia.read_features(features)
    rng = np.random.default_rng(seed)
    return prepare(table, PreparationOptions(), rng, several_views=False).sample


def evidence(features, seed=0):
    return look_for_groups(sample_of(features, seed), seed, progress=False)


def claims_groups(features, seed=0):
    return evidence(features, seed).p_value <= SIGNIFICANCE_LEVEL
