"""What a result amounts to, in plain words: how many groups, how sure, why, and are they real."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from comitia.protocol.answers import Summary
from comitia.report.context import FromFeatures, FromStudy, StructureTest
from comitia.report.k_reason import Basis, basis, why_k
from comitia.report.wording import count, sentences, series, share

STABLE = 0.85
UNSTABLE = 0.65
UNSURE = 0.7
"""An object's confidence below this is worth pointing out."""
FEW_MEMBERS = 5

SAID = {"chance_agreement", "fewer_clusters", "k_at_edge", "k_uncertain"}
"""The warnings that the verdict puts in its own words."""
QUESTIONS = "How many groups?", "How sure?", "Why that number?", "Are the groups real?"
BY_CHANCE = (
    "Not at all. The clusterings agree no more than chance, so the clusters may mean nothing."
)


def structure_line(test: StructureTest | None) -> str:
    if test is None:
        return (
            "Whether the groups are real was not tested: data with no groups can give clusters "
            "that are just as repeatable."
        )
    if not test.has_groups:
        return f"There is no evidence that the data has groups (p = {test.p_value:.2f})."
    return (
        f"The data is more grouped than data with no groups (p = {test.p_value:.2f}). That does "
        "not show that each cluster is real."
    )


def repeatability(mean: float, objects: str = "the objects") -> str:
    quality = (
        "Repeatable" if mean >= STABLE else "Partly repeatable" if mean >= UNSTABLE else "Unstable"
    )
    # An estimate from a few refits cannot promise that every object would stay.
    staying = "nearly all" if mean >= 0.995 else f"about {mean:.0%}"
    return (
        f"{quality} overall. If the clusterings were made again, {staying} of {objects} would be "
        "expected to stay in their cluster."
    )


@dataclass(frozen=True)
class Verdict:
    summary: Summary
    local: FromFeatures | None = None
    study: FromStudy | None = None

    @cached_property
    def sizes(self) -> list[int]:
        return [cluster.size for cluster in self.summary.clusters]

    @cached_property
    def objects(self) -> int:
        """Those that have a cluster."""
        return sum(self.sizes)

    @cached_property
    def _stability(self) -> NDArray[np.float64] | None:
        """With one cluster there is nowhere else to go, so it says nothing."""
        clusters = self.summary.clusters
        if self.summary.k == 1 or not clusters or clusters[0].stability is None:
            return None
        return np.array([cluster.stability for cluster in clusters])

    @cached_property
    def confidence(self) -> float | None:
        """The mean over the objects."""
        kept = self._stability
        return None if kept is None else float(kept @ self.sizes / self.objects)

    @cached_property
    def unstable(self) -> list[int]:
        if self._stability is None:
            return []
        return list(compress(self.summary.numbers, (self._stability < UNSTABLE).tolist()))

    @cached_property
    def basis(self) -> Basis:
        return basis(self.summary, in_study=self.study is not None)

    @property
    def test(self) -> StructureTest | None:
        return self.local.test if self.local else None

    @property
    def codes(self) -> set[str]:
        return {warning.code for warning in self.summary.warnings}

    @property
    def by_chance(self) -> bool:
        return "chance_agreement" in self.codes

    @property
    def headline(self) -> str:
        """The gravest doubt comes first, and no praise stands beside it."""
        found, mean = count(self.summary.k, "cluster"), self.confidence
        if self.basis is Basis.UNDIVIDED:
            return "No evidence of groups"
        if self.by_chance:
            return f"{found}, but no better than chance"
        if self.test and not self.test.has_groups:
            return f"{found}, with no evidence of groups"
        is_uncertain = self.codes & {"k_uncertain", "k_at_edge"}
        parts = [f"{found} (number uncertain)" if is_uncertain else found]
        if mean is not None and mean < UNSTABLE:
            parts.append("unstable")
        elif self.unstable:
            parts.append(f"{len(self.unstable):,} of them unstable")
        elif mean is not None:
            parts.append("repeatable" if mean >= STABLE else "partly repeatable")
        if self.study and mean is not None:
            parts[-1] += " for your objects"
        if self.test is None and self.summary.k > 1:
            parts.append("not tested for structure")
        return ", ".join(parts)

    @property
    def answers(self) -> list[tuple[str, str]]:
        reason = why_k(self.summary, self.basis)
        answers = self._how_many(), self._how_sure(), reason, self._how_real()
        return list(zip(QUESTIONS, answers, strict=True))

    def _how_many(self) -> str:
        sizes, k = self.sizes, self.summary.k
        least, most = min(sizes, default=0), max(sizes, default=0)
        each = f"{least:,} to {most:,} objects" if least < most else count(most, "object")
        if len(sizes) > 1:
            each += " each"
        if self.study:
            return (
                f"The study found {count(k, 'cluster')}. You have {count(self.objects, 'object')} "
                f"in {len(sizes):,} of them: {each}."
            )
        if k == 1:
            return f"One cluster, of {each}."
        return f"The {self.objects:,} objects were divided into {k:,} clusters, of {each}."

    def _how_sure(self) -> str:
        if self.by_chance:
            return BY_CHANCE
        if self.summary.k == 1:
            return "With one cluster, there is nothing to measure."
        voting = sum(member.weight > 0 for member in self.summary.members)
        if self.confidence is None:
            why = "it takes two clusterings or more" if voting < 2 else "confidence was turned off"
            return f"This was not estimated: {why}."
        weak = rough = None
        whose = "your objects" if self.study else "the objects"
        if self.unstable:
            which = "Clusters {} are" if len(self.unstable) > 1 else "Cluster {} is"
            weak = which.format(series(self.unstable))
            weak += f" unstable: under {share(UNSTABLE)} of {whose} there would stay."
        if voting < FEW_MEMBERS and not self.study:
            rough = f"From only {voting} clusterings, that is a rough estimate."
        return sentences(repeatability(self.confidence, whose), rough, weak)

    def _how_real(self) -> str:
        line = structure_line(self.test)
        if self.test and not self.test.has_groups:
            return f"{line} That does not prove that it has none: groups that touch can be missed."
        return line
