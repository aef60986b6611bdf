"""What a result amounts to, in plain words."""

from dataclasses import dataclass

from comitia.protocol.answers import Summary

LEVEL = 0.05
"""A p-value up to this is evidence of groups."""
STABLE = 0.85
UNSTABLE = 0.65


@dataclass(frozen=True)
class Verdict:
    headline: str
    details: list[str]


def structure_line(p_value: float | None) -> str:
    if p_value is None:
        return (
            "Whether the groups are real was not tested: data with no groups can give clusters "
            "that are just as repeatable."
        )
    if p_value > LEVEL:
        return f"There is no evidence that the data has groups (p = {p_value:.2f})."
    return (
        f"The data is more grouped than data with no groups (p = {p_value:.2f}). That does not "
        "show that each cluster is real."
    )


def verdict(summary: Summary, p_value: float | None = None) -> Verdict:
    found = f"{summary.k:,} cluster{'s' * (summary.k != 1)}"
    stability = [cluster.stability for cluster in summary.clusters if cluster.stability is not None]
    details, quality = [structure_line(p_value)], ""
    if stability and summary.k > 1:
        sizes = [cluster.size for cluster in summary.clusters]
        mean = sum(size * kept for size, kept in zip(sizes, stability, strict=True)) / sum(sizes)
        quality = (
            "repeatable"
            if mean >= STABLE
            else "partly repeatable"
            if mean >= UNSTABLE
            else "unstable"
        )
        details.append(
            f"If the committee were drawn again, about {mean:.0%} of the objects would stay in "
            "their cluster."
        )
        if weak := sum(kept < UNSTABLE for kept in stability):
            details.append(f"{weak:,} of the clusters would lose over a third of their objects.")
    if any(warning.code == "chance_agreement" for warning in summary.warnings):
        quality = "but no better than chance"
    elif p_value is None and summary.k > 1:
        quality = f"{quality}, not tested for structure".removeprefix(", ")
    elif p_value is not None and p_value > LEVEL:
        quality = "with no evidence of groups"
    if choice := summary.k_choice:
        ties = ", ".join(map(str, choice.near_ties))
        rivals = f"; {ties} are also likely" if ties else ""
        details.append(f"The number of clusters was chosen from the labels{rivals}.")
    if not summary.exact:
        details.append(
            f"The method was fitted on {summary.provenance.fitted_cells:,} of the "
            f"{summary.provenance.cells:,} distinct rows, and extended to the rest."
        )
    return Verdict(f"{found}, {quality}" if quality else found, details)
