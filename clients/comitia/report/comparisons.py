"""Which comparisons with annotations come first, and what the survival test found, in words."""

from collections.abc import Sequence

from comitia.protocol.descriptions import SIGNIFICANCE_LEVEL, Association, Survival
from comitia.report.wording import count, p_value

DRAWN = 6
"""The most annotations that get a figure, and a bar on the heat map."""


def by_evidence(annotations: Sequence[Association]) -> list[Association]:
    return sorted(annotations, key=lambda each: (not differs(each), each.p_value))


def drawn_annotations(annotations: Sequence[Association]) -> list[Association]:
    return by_evidence(annotations)[:DRAWN]


def differs(annotation: Association) -> bool:
    """Whether the clusters differ in it. Where counts are small, the permutations must agree."""
    return max(annotation.p_adjusted, annotation.p_permuted or 0) <= SIGNIFICANCE_LEVEL


def survival_sentence(survival: Survival) -> str:
    events = sum(sum(curve.events) for curve in survival.curves)
    basis = f"{count(events, 'event')} among {count(survival.objects, 'object')}"
    if survival.p_value is None:
        return f"Survival could not be compared between clusters ({basis})."
    found = (
        "Survival differs"
        if survival.p_value <= SIGNIFICANCE_LEVEL
        else "There is no evidence that survival differs"
    )
    return f"{found} between the clusters (log-rank p = {p_value(survival.p_value)}; {basis})."
