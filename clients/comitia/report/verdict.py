"""What a result amounts to, in plain words."""

from dataclasses import dataclass

from comitia.protocol.answers import Summary

STABLE = 0.85
UNSTABLE = 0.65


@dataclass(frozen=True)
class Verdict:
    headline: str
    details: list[str]


def verdict(summary: Summary) -> Verdict:
    found = f"{summary.k:,} cluster{'s' * (summary.k != 1)}"
    stability = [cluster.stability for cluster in summary.clusters if cluster.stability is not None]
    details, quality = [], ""
    if stability:
        sizes = [cluster.size for cluster in summary.clusters]
        mean = sum(size * kept for size, kept in zip(sizes, stability, strict=True)) / sum(sizes)
        quality = (
            "stable" if mean >= STABLE else "partly stable" if mean >= UNSTABLE else "unstable"
        )
        details.append(
            f"If the committee were drawn again, about {mean:.0%} of the objects would stay in "
            "their cluster."
        )
        if weak := sum(kept < UNSTABLE for kept in stability):
            details.append(f"{weak:,} of the clusters would lose over a third of their objects.")
    if any(warning.code == "chance_agreement" for warning in summary.warnings):
        quality = "but no better than chance"
    if choice := summary.k_choice:
        ties = ", ".join(map(str, choice.near_ties))
        rivals = f"; {ties} are also likely" if ties else ", with no close rival"
        details.append(f"The number of clusters was chosen from the labels{rivals}.")
    if not summary.exact:
        details.append(
            f"The method was fitted on {summary.provenance.fitted_cells:,} of the "
            f"{summary.provenance.cells:,} distinct rows, and extended to the rest."
        )
    return Verdict(f"{found}, {quality}" if quality else found, details)
