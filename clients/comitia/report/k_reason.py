"""Why there are that many clusters."""

from collections.abc import Collection
from enum import Enum, auto

from comitia.protocol.answers import Asked, KChoice, Summary
from comitia.report.wording import count, sentences, series, share

_ONLY = "It was the only candidate, so nothing was compared."


class Basis(Enum):
    GIVEN = auto()
    CHOSEN = auto()
    CELLS = auto()
    UNDIVIDED = auto()
    """The test found no groups, and nobody asked for any."""
    UNTOLD = auto()
    """An owner is not told whether the study's coordinator gave k."""


def basis(summary: Summary, *, in_study: bool) -> Basis:
    asked, codes = summary.provenance.asked, {warning.code for warning in summary.warnings}
    if summary.k_choice or codes & {"k_uncertain", "k_at_edge"}:
        return Basis.CHOSEN
    if in_study:
        return Basis.UNTOLD
    if summary.method == "cells":
        return Basis.CELLS
    return Basis.UNDIVIDED if "no_structure" in codes and asked and not asked.k else Basis.GIVEN


def why_k(summary: Summary, found: Basis) -> str:
    codes = {warning.code for warning in summary.warnings}
    if summary.k_choice and "fewer_clusters" not in codes:
        return _weighed(summary, summary.k_choice, codes)
    return without_evidence(summary.k, found, codes)


def without_evidence(
    k: int, found: Basis, codes: Collection[str], asked: Asked | None = None
) -> str:
    """Why k is what it is, where k was given or a study withholds the evidence."""
    if found is Basis.CELLS:
        return "It was not chosen: this method makes a cluster of each distinct row of labels."
    if found is Basis.UNDIVIDED:
        return "The test found no evidence of groups, so the objects were left undivided."
    if "fewer_clusters" in codes:
        return f"More were asked for, but the labels tell only {count(k, 'kind')} of object apart."
    if found is Basis.GIVEN:
        return "It was asked for, not chosen on the evidence. Another number may suit the data."
    if found is Basis.UNTOLD:
        return (
            "The study's coordinator either asked for it or left it to be chosen. "
            "Their report says which."
        )
    if asked and asked.k_max == (asked.k_min or 2):
        return _ONLY
    unseen = "The evidence for each number is not disclosed in a study."
    return sentences("It was chosen from the clusterings.", _doubt(codes), unseen)


def _doubt(codes: Collection[str]) -> str | None:
    if "chance_agreement" in codes:
        return "They agree no more than chance, so the choice means nothing."
    if "k_at_edge" in codes:
        return "The range that was allowed limited the choice: a better number may lie outside it."
    return "The choice is uncertain." if "k_uncertain" in codes else None


def _weighed(summary: Summary, choice: KChoice, codes: Collection[str]) -> str:
    k, tried = summary.k, [each.k for each in choice.scores]
    elsewhere = None
    if choice.favoured and choice.favoured not in tried and "chance_agreement" not in codes:
        elsewhere = f"The clusterings point to {choice.favoured:,}, outside the range allowed."
    if len(tried) == 1:
        return sentences(_ONLY, elsewhere)
    chosen = (
        f"It was chosen from the clusterings, comparing {tried[0]:,} to {tried[-1]:,} clusters."
    )
    if elsewhere or "chance_agreement" in codes:
        return sentences(chosen, elsewhere or _doubt(codes))
    rivals = f"There is also support for {series(choice.near_ties)}." if choice.near_ties else None
    if not choice.normalised or k not in tried:
        return sentences(chosen, _doubt(codes), rivals)
    causes = [each.cause for each in summary.warnings if each.code == "k_uncertain"]
    if choice.favoured and choice.favoured != k:
        return sentences(
            f"The clusterings alone favour {choice.favoured:,} clusters. Among the likely numbers, "
            f"{k:,} is the largest at which all clusters are apart in the features.",
            rivals,
        )
    held = f"Of the evidence, {share(choice.evidence(k))} is for {k:,} clusters"
    best = max(choice.scores, key=lambda each: each.evidence)
    if best.evidence > choice.evidence(k):
        held += f", which is a compromise: {best.k:,} has the most, {share(best.evidence)}"
    edge = f"No number above {k:,} was compared." if k == tried[-1] else None
    # The evidence favours the best separated division, even if each part has groups of its own.
    finer = None if rivals or _doubt(codes) else "The clusters may still hold finer groups."
    if causes and "k_at_edge" not in codes:
        # The warning knows why the choice is uncertain, and names the rivals if they are why.
        return sentences(chosen, f"{held}.", _doubt(codes), causes[0], edge)
    return sentences(chosen, _doubt(codes), f"{held}.", rivals, edge, _inherited(summary) or finer)


def _inherited(summary: Summary) -> str | None:
    """The members' own k counts as evidence, though it is often only what they were told."""
    ks = [member.k for member in summary.members if member.weight]
    if 2 * (alike := ks.count(summary.k)) < len(ks):
        return None
    who = f"{alike:,} of the {len(ks):,}" if alike < len(ks) else "all"
    return (
        f"But {who} voting clusterings have exactly {summary.k:,} clusters, which counts as "
        "evidence: if that number was set by hand, this choice may only repeat it."
    )
