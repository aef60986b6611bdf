"""Which members vote, and whether their votes can be joined at all."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from comitia.labelspace.arrays import Floats, Integers, Mask
from comitia.labelspace.committee import Committee
from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Notice

NO_VOTE = 1e-5
"""Under this share of the greatest weight, a member only places what no other labels."""


def voters(weights: Floats) -> Integers:
    return np.flatnonzero(weights > NO_VOTE * weights.max())


def voting_weights(committee: Committee, weights: Sequence[float] | None) -> Floats:
    """The caller's weights, with zero for a member that tells no two objects apart."""
    given = np.ones(committee.n_members) if weights is None else np.array(weights, np.float64)
    # When no member has two labels, those with one still say which objects belong together.
    for least in (2, 1):
        voting = given * (committee.widths >= least)
        if voting.any():
            return np.asarray(voting / min(1.0, voting.max()))
    raise InvalidInput(
        "no_labels", "No member with a weight has labelled any object. Check the missing codes."
    )


def check_linked(committee: Committee, names: Sequence[str]) -> None:
    """Refuse members that fall into sets with no object in common: nothing relates their labels."""
    voting = committee.weights > 0
    if committee.n_labels.max() == committee.n_members:
        return
    first = int(voting.argmax())
    reached = np.arange(committee.n_members) == first
    while not reached[voting].all():
        rows = committee.add_up(reached[committee.member_of].astype(np.uint64)) > 0
        met = committee.per_member(committee.counts(rows.astype(np.int32) - 1, 1))[:, 0] > 0
        if (met & voting).sum() == reached.sum():
            other = int((voting & ~reached).argmax())
            raise InvalidInput(
                "unlinked_objects",
                "The objects fall into sets that share no member: no chain of common objects joins "
                "{members}. Have some objects labelled by both, or find a consensus for each set.",
                members=[names[first], names[other]],
            )
        reached = met & voting


def about_members(committee: Committee, chance: Mask, names: Sequence[str]) -> Iterator[Notice]:
    voting = committee.weights > 0
    if (ignored := ~voting & (committee.widths < 2)).any():
        yield Notice.of(
            "ignored_members",
            "Left out for having no label, or only one: {members}.",
            members=list(compress(names, ignored)),
        )
    if chance[voting].all():
        yield Notice.of(
            "chance_agreement",
            "The members agree no more than chance would have them. "
            "The consensus may mean nothing.",
        )
    elif chance.any():
        yield Notice.of(
            "chance_members",
            "No better than chance at agreeing with the rest: {members}.",
            members=list(compress(names, chance)),
        )
