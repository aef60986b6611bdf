"""The default committee, which mixes three kinds of member over the views of a preparation.

Fine k-means members follow clusters of any shape. They never span two distant groups, so they
cannot say which groups to merge; coarse k-means members can. Spectral cuts of a neighbour graph
find the narrow places between groups.

A shape can be traced only through a few continuous measurements. In one wide assay, or among
categories, the small clusters of a fine member are noise, so those tables get no fine members.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from comitia.committees.centres import k_means_member
from comitia.committees.generator import Random, fine_k
from comitia.committees.graph_cuts import anchor_cuts, shared_neighbour_cuts
from comitia.committees.member import FittedMember, View
from comitia.committees.progress import in_parallel
from comitia.committees.rules import Nearest
from comitia.labelspace.arrays import Floats
from comitia.preparation.default import Prepared

MEMBERS, ASSAY_MEMBERS = 50, 100
COARSE_SHARE, GRAPH_SHARE = 0.12, 0.2
"""The shares of the members where there are shapes to trace. All the others are fine."""
GRAPHS = 3
LINKS = (3, 4)
"""How many anchors each row is linked to. The graphs take these values in turn."""
BROAD_GRAPH_SHARE = 1 / 3
"""The share of spectral cuts where there are no fine members. All the others are coarse."""
BROAD_K = 16
"""Without fine members, k is spread evenly on a logarithmic scale from 2 to this."""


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
    progress: bool,
) -> list[tuple[str, FittedMember]]:
    """The members, each with the name of its kind, fitted on rows that have been prepared."""
    views = [View(each) for each in prepared.views] if len(prepared.views) > 1 else [View()]
    is_discrete = _is_mostly_discrete(prepared)
    if not is_discrete:
        # Equal measurements are copies of one object, and each would seem to be a dense group.
        rows = rows[np.sort(np.unique(rows @ rng.random(rows.shape[1]), return_index=True)[1])]
    if prepared.is_one_assay or is_discrete:
        members = members or (ASSAY_MEMBERS if prepared.is_one_assay else MEMBERS)
        top = 2 * finest if finest else min(BROAD_K, len(rows) // 3)
        tasks = _broad_tasks(views, members, max(top, 2), rng, by_angle=prepared.is_one_assay)
    else:
        tasks = _shape_tasks(views, members or MEMBERS, finest or fine_k(len(rows))[0], rng)

    def fit(seeded: tuple[_Task, Random]) -> list[tuple[str, FittedMember]]:
        task, own_rng = seeded
        rules = task.fit(task.view.of(rows), rng=own_rng)
        return [(task.kind, FittedMember(task.view, rule)) for rule in rules]

    seeded = list(zip(tasks, rng.spawn(len(tasks)), strict=True))
    fitted = in_parallel(fit, seeded, "Clustering", progress=progress)
    return [member for part in fitted for member in part]


def _is_mostly_discrete(prepared: Prepared) -> bool:
    """Whether most of the caller's columns are categories, ratings or other few-valued numbers."""
    sample = prepared.sample
    discrete = np.unique(sample.source_columns[sample.discrete])
    return 2 * len(discrete) > len(np.unique(sample.source_columns))


def _shape_tasks(views: list[View], members: int, finest: int, rng: Random) -> list[_Task]:
    """Fine members with `finest` to twice that many clusters, some coarse ones and some cuts."""
    coarse, graph = int(COARSE_SHARE * members), int(GRAPH_SHARE * members)
    fine_ks = rng.integers(finest, 2 * finest + 1, size=members - coarse - graph).tolist()
    tasks = _k_means_tasks("fine", views, fine_ks)
    tasks += _k_means_tasks("coarse", views, _ladder(max(finest / 2, 4), 5, coarse))
    cuts = _ladder(max(finest, 5), 10, graph)
    for number in range(min(GRAPHS, graph)):
        fit = partial(anchor_cuts, links=LINKS[number % len(LINKS)], ks=cuts[number::GRAPHS])
        tasks.append(_Task("graph", views[number % len(views)], fit))
    return tasks


def _broad_tasks(
    views: list[View], members: int, top: int, rng: Random, *, by_angle: bool
) -> list[_Task]:
    """Coarse members and cuts with up to `top` clusters.

    With `by_angle`, the cuts see rows of unit length. That compares the patterns of two samples and
    not their strengths, as a correlation would.
    """
    graph = int(BROAD_GRAPH_SHARE * members)
    least = max(2 * top / BROAD_K, 2)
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
