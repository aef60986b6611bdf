"""What the client finds out about the clusters on its own machine. None of this is ever sent."""

from dataclasses import dataclass
from typing import Literal

SIGNIFICANCE_LEVEL = 0.05
"""A test finds something if its p-value is at most this."""


@dataclass(frozen=True)
class Association:
    """How one annotation differs between the clusters.

    Attributes:
        name: The annotation's column.
        test: Pearson's chi-squared test for categories, and the Kruskal-Wallis test for numbers.
        p_value, statistic, degrees_of_freedom: The outcome of the test.
        p_adjusted: The p-value after Benjamini and Hochberg's correction, over all annotations.
        effect: Cramér's V for categories, and epsilon squared for numbers. Both run from 0 to 1.
        objects: How many objects have both a value and a cluster.
        clusters: The clusters that those objects are in.
        categories, counts: For categories, their names and each cluster's count of each.
        quartiles: For numbers, each cluster's least value, three quartiles and greatest value.
        p_permuted: A permutation test's p-value, if some expected count is below 5. The
            chi-squared approximation may then be poor.
    """

    name: str
    test: Literal["chi-squared", "kruskal-wallis"]
    p_value: float
    p_adjusted: float
    effect: float
    statistic: float
    degrees_of_freedom: int
    objects: int
    clusters: list[int]
    categories: list[str] | None = None
    counts: list[list[int]] | None = None
    quartiles: list[list[float]] | None = None
    p_permuted: float | None = None


@dataclass(frozen=True)
class SurvivalCurve:
    """One cluster's Kaplan-Meier estimate, with one entry for each distinct time.

    Attributes:
        at_risk: The objects whose time is at least this one.
        events, censored: The objects that have this time, with and without the event.
        survival: The estimated chance of passing this time without the event.
        median: The median survival time, or None if the curve stays above one half.
    """

    cluster: int
    times: list[float]
    at_risk: list[int]
    events: list[int]
    censored: list[int]
    survival: list[float]
    median: float | None


@dataclass(frozen=True)
class Survival:
    """The clusters' survival curves, and the log-rank test of whether they differ.

    Attributes:
        time, event: The names of the columns.
        p_value, statistic, degrees_of_freedom: The outcome of the test. The first two are None if
            there are not two clusters with objects at risk when an event happens.
        objects: How many objects have a time, an event and a cluster.
    """

    time: str
    event: str
    p_value: float | None
    statistic: float | None
    degrees_of_freedom: int
    objects: int
    curves: list[SurvivalCurve]


@dataclass(frozen=True)
class TableSupport:
    """How much one of several tables supports the clusters.

    Attributes:
        objects, features: The size of the table.
        weight: Its share of the vote.
        p_value: The structure test on this table alone, or None if it was not run.
        recovered: The share of its objects that this table alone would put in their cluster.
        by_cluster: The same share within each cluster, or None where the table has no object.
        decisions: How its features were prepared, in words.
    """

    name: str
    objects: int
    features: int
    weight: float
    p_value: float | None
    recovered: float
    by_cluster: dict[int, float | None]
    decisions: list[str]


@dataclass(frozen=True)
class Replication:
    """Whether one of a model's clusters is found again among new objects.

    Attributes:
        objects, share: The number and the share of the new objects that are in the cluster and are
            not novel.
        fitted_share: The cluster's share of the objects that the model was fitted on.
        in_group: The share of those objects' nearest neighbours that are in the cluster too.
        p_value: The chance of so high a share in new objects without groups, or None if untested.
        verdict: The conclusion in words.
    """

    cluster: int
    objects: int
    share: float
    fitted_share: float | None
    in_group: float | None = None
    p_value: float | None = None
    verdict: Literal["found again", "not distinct", "too few objects"] = "too few objects"
