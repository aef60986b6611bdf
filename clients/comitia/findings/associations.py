"""Comparing the clusters with annotations, by the usual test for each kind of variable.

The tests are valid because the annotations had no part in finding the clusters.
"""

from dataclasses import replace

import numpy as np
from scipy import stats

from comitia.labelspace.arrays import Floats, Integers, Labels
from comitia.protocol.descriptions import Association
from comitia.tables.annotations.variables import Variable

FEWEST_EXPECTED = 5
"""Below this expected count, R's `chisq.test` also warns that its approximation may be poor."""
PERMUTATIONS = 9_999


def associations(variables: list[Variable], labels: Labels) -> list[Association]:
    """The tests, in the order of the variables.

    A variable is left out unless it has two different values, and values in two clusters.
    """
    found = []
    for variable in variables:
        known = (labels >= 0) & ~np.isnan(variable.values)
        values = variable.values[known]
        clusters, groups = np.unique(labels[known], return_inverse=True)
        if len(clusters) > 1 and np.ptp(values) > 0:
            test = _chi_squared if variable.categories else _kruskal_wallis
            found.append(test(variable, values, groups, clusters.tolist()))
    adjusted = stats.false_discovery_control([each.p_value for each in found]).tolist()
    return [replace(each, p_adjusted=p) for each, p in zip(found, adjusted, strict=True)]


def _chi_squared(
    variable: Variable, values: Floats, groups: Integers, clusters: list[int]
) -> Association:
    """As in R, a 2 x 2 table gets Yates's correction. Cramér's V is computed without it."""
    (_, present), counts = stats.contingency.crosstab(groups, values.astype(int))
    test = stats.chi2_contingency(counts)
    is_sparse = test.expected_freq.min() < FEWEST_EXPECTED
    return Association(
        name=variable.name,
        test="chi-squared",
        p_value=float(test.pvalue),
        p_adjusted=float(test.pvalue),
        effect=float(stats.contingency.association(counts, method="cramer")),
        statistic=float(test.statistic),
        degrees_of_freedom=int(test.dof),
        objects=len(values),
        clusters=clusters,
        categories=np.array(variable.categories)[present].tolist(),
        counts=counts.tolist(),
        p_permuted=_permuted(counts) if is_sparse else None,
    )


def _permuted(counts: Integers) -> float:
    """The p-value of Pearson's statistic among random tables with the same margins."""
    method = stats.MonteCarloMethod(PERMUTATIONS, batch=1_000, rng=np.random.default_rng(0))
    return float(stats.chi2_contingency(counts, correction=False, method=method).pvalue)


def _kruskal_wallis(
    variable: Variable, values: Floats, groups: Integers, clusters: list[int]
) -> Association:
    """Epsilon squared, `H / (n - 1)`, is the share of the ranks' variance between the clusters."""
    samples = np.split(values[np.argsort(groups, kind="stable")], np.bincount(groups).cumsum()[:-1])
    test = stats.kruskal(*samples)
    return Association(
        name=variable.name,
        test="kruskal-wallis",
        p_value=float(test.pvalue),
        p_adjusted=float(test.pvalue),
        effect=float(test.statistic / (len(values) - 1)),
        statistic=float(test.statistic),
        degrees_of_freedom=len(clusters) - 1,
        objects=len(values),
        clusters=clusters,
        quartiles=[np.quantile(each, np.linspace(0, 1, 5)).tolist() for each in samples],
    )
