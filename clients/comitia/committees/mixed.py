"""The default committee, which mixes three kinds of member over the views of a preparation.

Fine k-means members follow clusters of any shape. They never span two distant groups, so they
cannot say which groups to merge; coarse k-means members can. Spectral cuts of a neighbour graph
find the narrow places between groups.

A shape can be traced only through a few continuous measurements. In one wide assay, or among
categories, the small clusters of a fine member are noise, and a single feature has no shapes. Those
tables get no fine members.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from comitia.committees.centres import k_means_member
from comitia.committees.generator import FINEST_K, Random, fine_k
from comitia.committees.graph_cuts import anchor_cuts, count_communities, shared_neighbour_cuts
from comitia.committees.member import FittedMember, View
from comitia.committees.progress import in_parallel
from comitia.committees.rules import Nearest
from comitia.labelspace.arrays import Floats, Positions
from comitia.preparation.default import Prepared

MEMBERS, ASSAY_MEMBERS = 50, 100
COARSE_SHARE, GRAPH_SHARE = 0.12, 0.2
"""The shares of the members where there are shapes to trace. All the others are fine."""
GRAPHS = 3
SPATIAL_FEATURES = 3
"""Up to this many features may be coordinates, whose proportions must be kept."""
SPATIAL_LINKS, LINKS = (2, 3), (3, 4)
"""How many anchors each row is linked to. The graphs take these values in turn.

Among coordinates, more links would jump from one thin shape to the next.
"""
WEIGHT_SPREAD = 0.5
"""The standard deviation of the logarithms of a member's random weights for the features."""
BROAD_GRAPH_SHARE = 1 / 3
"""The share of spectral cuts where there are no fine members. All the others are coarse."""
BROAD_K, DISCRETE_K = 8, 16
"""Without fine members, the greatest k is twice the expected number of groups, and at least the
first of these. Ties hide the number of groups among discrete features, so those get the second.
"""
K_RANGE = 8
"""The members' k is spread evenly on a logarithmic scale, over at most this factor."""
ROUNDING = 1e-4


class _Task(NamedTuple):
    """The fitting of one or more members that share a view."""

    kind: str
    view: View
    fit: Callable[..., list[Nearest]]
    """Called with the view's rows and the keyword `rng`."""


def mixed_members(
    rows: Floats,
    prepared: Prepared,
    members: int | None,
    finest: int | None,
    rng: Random,
    *,
    expected_k: int,
    progress: bool,
) -> list[tuple[str, FittedMember]]:
    """The members, each with the name of its kind, fitted on rows that have been prepared.

    `expected_k` is the most clusters that the consensus will be asked for, or 0 if that is unknown.
    """
    views = [View(each) for each in prepared.views] if len(prepared.views) > 1 else [View()]
    has_one_feature = prepared.sample.values.shape[1] == 1
    is_discrete = _is_mostly_discrete(prepared)
    distinct = _distinct(rows)
    if not is_discrete:
        # Equal measurements are copies of one object, and each would seem to be a dense group.
        rows = distinct
    if prepared.is_one_assay or is_discrete or has_one_feature:
        members = members or (ASSAY_MEMBERS if prepared.is_one_assay else MEMBERS)
        if prepared.is_one_assay:
            # A consensus cannot tell apart many more groups than its members do.
            widest = replace(views[-1], unit_length=True).of(distinct)
            expected_k = expected_k or count_communities(widest, rng)
            # The means of k groups span k - 1 dimensions, so narrower views would merge groups.
            least = min(expected_k - 1, 2 / 3 * widest.shape[1])
            views = [view for view in views if view.of(rows[:1]).shape[1] >= least]
        elif has_one_feature and not expected_k:
            expected_k = _count_runs(distinct[:, 0])
        usual = BROAD_K if prepared.is_one_assay or has_one_feature else DISCRETE_K
        usual = min(usual, len(rows) // 3)
        top = 2 * finest if finest else max(usual, 2 * expected_k)
        tasks = _broad_tasks(
            views, members, max(min(top, len(distinct)), 2), rng, by_angle=prepared.is_one_assay
        )
    else:
        width, finest = len(prepared.views[0]), finest or fine_k(len(rows))[0]
        tasks = _shape_tasks(views, width, members or MEMBERS, finest, rng)

    def fit(seeded: tuple[_Task, Random]) -> list[tuple[str, FittedMember]]:
        task, own_rng = seeded
        rules = task.fit(task.view.of(rows), rng=own_rng)
        return [(task.kind, FittedMember(task.view, rule)) for rule in rules]

    seeded = list(zip(tasks, rng.spawn(len(tasks)), strict=True))
    fitted = in_parallel(fit, seeded, "Clustering", progress=progress)
    return [member for part in fitted for member in part]


def _distinct(rows: Floats) -> Floats:
    """The rows without copies. After a projection, copies can differ by a rounding error."""
    order = np.argsort(rows @ np.cos(np.arange(rows.shape[1])), kind="stable")
    steps = np.abs(np.diff(rows[order], axis=0)).max(axis=1)
    firsts: Positions = order[np.append(True, steps > ROUNDING)]
    return rows[np.sort(firsts)]


def _count_runs(values: Floats) -> int:
    """The most runs into which the values fall, with gaps twice as long as the average run."""
    ordered = np.sort(values)
    gaps = np.sort(np.diff(ordered))[::-1][: min(FINEST_K, len(values) // 8)]
    runs = np.arange(len(gaps)) + 2
    is_clear = gaps > 2 * (np.ptp(ordered) - np.cumsum(gaps)) / runs
    return int(runs[is_clear].max(initial=1))


def _is_mostly_discrete(prepared: Prepared) -> bool:
    """Whether most of the caller's columns are categories, ratings or other few-valued numbers."""
    sample = prepared.sample
    discrete = np.unique(sample.source_columns[sample.discrete])
    return 2 * len(discrete) > len(np.unique(sample.source_columns))


def _shape_tasks(
    views: list[View], width: int, members: int, finest: int, rng: Random
) -> list[_Task]:
    """Fine members with `finest` to twice that many clusters, some coarse ones and some cuts."""
    coarse, graph = int(COARSE_SHARE * members), int(GRAPH_SHARE * members)
    fine_ks = rng.integers(finest, 2 * finest + 1, size=members - coarse - graph).tolist()
    tasks = _k_means_tasks("fine", views, fine_ks)
    tasks += _k_means_tasks("coarse", views, _ladder(max(finest / 2, 4), 5, coarse))
    cuts = _ladder(max(finest, 5), 10, graph)
    is_spatial = width <= SPATIAL_FEATURES
    links = SPATIAL_LINKS if is_spatial else LINKS
    for number in range(min(GRAPHS, graph)):
        fit = partial(anchor_cuts, links=links[number % len(links)], ks=cuts[number::GRAPHS])
        tasks.append(_Task("graph", views[number % len(views)], fit))
    if is_spatial:
        return tasks
    # No scaling is known to be right, so each member gets its own. Leaving features out would vary
    # the members too, but would blind some of them to a group that only one feature shows.
    weights = rng.lognormal(0, WEIGHT_SPREAD, (len(tasks), width)).astype(np.float32)
    return [
        task._replace(view=replace(task.view, weights=own))
        for task, own in zip(tasks, weights, strict=True)
    ]


def _broad_tasks(
    views: list[View], members: int, top: int, rng: Random, *, by_angle: bool
) -> list[_Task]:
    """Coarse members and cuts with up to `top` clusters.

    With `by_angle`, the cuts see rows of unit length. That compares the patterns of two samples and
    not their strengths, as a correlation would.
    """
    graph = int(BROAD_GRAPH_SHARE * members)
    least = max(top / K_RANGE, 1.51)  # Rounding then gives k = 2 its full share.
    coarse_ks, cuts = (
        rng.permutation(np.geomspace(least, top, count).round().astype(int)).tolist()
        for count in (members - graph, graph)
    )
    tasks = _k_means_tasks("coarse", views, coarse_ks)
    graphs = max(len(views), GRAPHS)
    for number in range(min(graphs, graph)):
        view = replace(views[number % len(views)], unit_length=by_angle)
        tasks.append(_Task("graph", view, partial(shared_neighbour_cuts, ks=cuts[number::graphs])))
    return tasks


def _k_means_tasks(kind: str, views: list[View], ks: list[int]) -> list[_Task]:
    return [
        _Task(kind, views[number % len(views)], partial(k_means_member, k=k))
        for number, k in enumerate(ks)
    ]


def _ladder(top: float, rungs: int, count: int) -> list[int]:
    """`count` values of k, cycling through `rungs` geometrically spaced ones from 2 to `top`."""
    ladder: list[int] = np.resize(np.rint(np.geomspace(2, top, rungs)), count).astype(int).tolist()
    return ladder
