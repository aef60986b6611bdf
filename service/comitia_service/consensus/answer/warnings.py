"""Warnings: what a caller should know before trusting an answer. None holds a label."""

from collections.abc import Iterator, Sequence

import numpy as np

from comitia.labelspace.committee import Committee, Mask
from comitia.protocol.answers import Notice

NAMED = 10


def about_members(committee: Committee, chance: Mask, names: Sequence[str]) -> Iterator[Notice]:
    voting = committee.weights > 0
    if (ignored := ~voting & (committee.widths < 2)).any():
        yield Notice(
            code="ignored_members",
            message=f"Left out for having no label, or only one: {_listed(ignored, names)}.",
        )
    if chance[voting].all():
        yield Notice(
            code="chance_agreement",
            message="The members agree no more than chance would have them. "
            "The consensus may mean nothing.",
        )
    elif chance.any():
        yield Notice(
            code="chance_members",
            message=f"No better than chance at agreeing with the rest: {_listed(chance, names)}.",
        )


def about_objects(unlabelled: int) -> Iterator[Notice]:
    if unlabelled:
        yield Notice(
            code="unlabelled_objects",
            message=f"Objects with no cluster, since no member labelled them: {unlabelled:,}.",
        )


def about_k(k: int, asked: int | None, tried: Sequence[int], cells: int) -> Iterator[Notice]:
    if asked is not None and k < asked:
        yield Notice(
            code="fewer_clusters",
            message=f"There are {k} clusters rather than {asked}: the members tell only {k} kinds "
            "of object apart, and identical rows are never split.",
        )
    if len(tried) > 1 and (2 < k == tried[0] or k == tried[-1] < cells):
        side = "Lower k_min" if k == tried[0] else "Raise k_max"
        yield Notice(
            code="k_at_edge",
            message=f"The chosen k, {k}, is at the edge of those tried. {side} to see further.",
        )


def _listed(members: Mask, names: Sequence[str]) -> str:
    listed = [f"member '{names[member]}'" for member in np.flatnonzero(members).tolist()]
    more = f" and {len(listed) - NAMED} more" if len(listed) > NAMED else ""
    return ", ".join(listed[:NAMED]) + more
