"""The default preparation and the structure test, without the committee that follows them."""

from types import SimpleNamespace

import numpy as np

import comitia
from comitia.findings.distinct_objects import distinct_objects
from comitia.findings.structure import p_value
from comitia.preparation.default import PreparationOptions, prepare
from comitia.protocol.descriptions import SIGNIFICANCE_LEVEL


def sample_of(features, seed=0):
    table = comitia.read_features(features)
    rng = np.random.default_rng(seed)
    return prepare(table, PreparationOptions(), rng, several_views=False).sample


def evidence(features, seed=0):
    objects = distinct_objects(sample_of(features, seed), seed)
    return SimpleNamespace(
        p_value=p_value(objects, seed, progress=False), notices=objects.notices if objects else []
    )


def claims_groups(features, seed=0):
    return evidence(features, seed).p_value <= SIGNIFICANCE_LEVEL
