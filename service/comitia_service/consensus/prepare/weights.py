"""Which members vote, and whether their votes can be joined at all."""

from collections.abc import Iterator, Sequence

import numpy as np

from comitia.labelspace.coding import Integers
from comitia.labelspace.committee import Committee, Floats, Mask
from comitia.protocol.answers import Notice
from comitia.protocol.errors import InvalidInput

NAMED = 10
NO_VOTE = 1e-5
"""Under this share of the greatest weight, a member only places what no other labels."""


def voters(weights: Floats) -> Integers:
    return np.flatnonzero(weights > NO_VOTE * weights.max())


def check_weights(weights: Sequence[float] | None, members: int) -> None:
    if weights is None:
        return
    if len(weights) != members:
        raise InvalidInput(
            "invalid_weights",
            f"There are {len(weights)} weights for {members} members. Give one a member.",
        )
    if not any(weights):
        raise InvalidInput("invalid_weights", "All weights are zero. Give some member a vote.")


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
                "The objects fall into sets that share no member: no chain of common objects "
                f"leads from member '{names[first]}' to member '{names[other]}'. Have some "
                "objects labelled by both sides, or find a consensus for each set.",
            )
        reached = met & voting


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


def _listed(members: Mask, names: Sequence[str]) -> str:
    listed = [f"member '{names[member]}'" for member in np.flatnonzero(members).tolist()]
    more = f" and {len(listed) - NAMED} more" if len(listed) > NAMED else ""
    return ", ".join(listed[:NAMED]) + more
