"""The audit of fused rows: what would leave, and what it would give away."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from comitia.labelspace.arrays import Floats
from comitia.labelspace.cells import find_cells
from comitia.labelspace.committee import Committee
from comitia.studies.by_rows.attack import COARSE_K, Attack
from comitia.studies.contributions.audit import LISTED, Reading, recovered_lines
from comitia.tables.feature_table import FeatureTable
from comitia.tables.grid import quoted


class CellCensus(BaseModel):
    """How many objects share each row of labels. The objects with one row are a cell."""

    cells: int = Field(description="Distinct rows of labels.")
    smallest: int
    unique_share: float = Field(description="The share of objects that are alone in a cell.")


class LostClass(BaseModel):
    """A label that fusion left on no object."""

    member: str
    label: str
    objects: int


class Recovery(BaseModel):
    """Shares of variance that ridge regression recovers from the labels and some known rows."""

    known_rows: int = Field(description="A fifth of the objects, and any reference rows.")
    mean: float
    features: dict[str, float]
    alternatives: dict[str, float] = Field(description="The mean for some smaller committees.")


class Disclosure(BaseModel):
    """The audit of a contribution that has one row for each object. Print it."""

    reading: Reading
    objects: int = Field(description="Each leaves as a pseudonym and one code for each member.")
    unlabelled: int = Field(description="Objects that stay behind, as no member labels them.")
    reference_rows: int
    members: int
    clusters: tuple[int, int] = Field(description="The fewest and the most of any member.")
    bytes: int
    min_cell: int
    before: CellCensus
    after: CellCensus
    changed_share: float = Field(description="The share of labels that fusion changed.")
    lost_classes: list[LostClass]
    recovery: Recovery | None = Field(description="null: no features were given.")
    notes: list[str]

    def __str__(self) -> str:
        return "\n".join(
            [*self.reading.lines(), *self._leaves(), *self._cells(), *self._recovery(), *self.notes]
        )

    def _leaves(self) -> Iterator[str]:
        clusters = " to ".join(map(str, dict.fromkeys(self.clusters)))
        yield f"What leaves ({self.bytes:,} bytes)"
        yield (
            f"  {self.objects:,} objects, each as a pseudonym and {self.members:,} label codes "
            f"(members have {clusters} clusters)."
        )
        if self.reference_rows:
            yield f"  The same members' codes for {self.reference_rows:,} public reference rows."
        yield "  No feature, id, column name or label name, and not the order of your rows."
        if self.unlabelled:
            yield f"  Nothing about {self.unlabelled:,} objects that have no label."

    def _cells(self) -> Iterator[str]:
        yield f"Cells: objects with the same row of labels (min_cell {self.min_cell})"
        for title, cells in (("Before fusion:", self.before), ("As sent:", self.after)):
            yield (
                f"  {title:<15}{cells.cells:,} cells; the smallest cell holds {cells.smallest:,}; "
                f"{cells.unique_share:.0%} of objects are alone in theirs."
            )
        yield f"  Fusion changed {self.changed_share:.1%} of the labels."
        for lost in self.lost_classes[:LISTED]:
            yield (
                f"  Lost: class {quoted(lost.label)} of member {quoted(lost.member)} "
                f"({lost.objects:,} objects)."
            )
        if len(self.lost_classes) > LISTED:
            yield f"  {len(self.lost_classes):,} small classes were lost in all."

    def _recovery(self) -> Iterator[str]:
        if self.recovery is None:
            yield "What the labels reveal of the features is not measured: give the features too."
            return
        yield (
            "Variance that someone could recover who held these labels and knew the features of "
            f"{self.recovery.known_rows:,} rows"
        )
        yield from recovered_lines(self.recovery.features)
        for name, share in self.recovery.alternatives.items():
            yield f"  {share:4.0%}  on average, with only {name}"


def census(committee: Committee) -> CellCensus:
    sizes = find_cells(committee).sizes
    unique = np.count_nonzero(sizes == 1) / len(committee)
    return CellCensus(cells=len(sizes), smallest=int(sizes.min()), unique_share=unique)


def recovery(
    sent: Committee, features: FeatureTable, rows: NDArray[np.intp], public: Floats | None
) -> Recovery:
    """Attack the labels as they would be sent, and also smaller committees that disclose less."""
    attack = Attack(features.values, rows, public)
    sample = sent.take(attack.sample)
    shares = attack.recovered(sample)
    alternatives = {}
    for count in dict.fromkeys([math.ceil(sample.n_members / 5), 1]):
        if count < sample.n_members:
            name = f"{count} members" if count > 1 else "1 member"
            alternatives[name] = sample.select(np.arange(count) * sample.n_members // count)
    if sample.widths.max() > COARSE_K:
        alternatives[f"{COARSE_K} clusters a member"] = attack.coarser(sample)
    return Recovery(
        known_rows=attack.n_known,
        mean=float(shares.mean()),
        features=dict(zip(features.names, shares.tolist(), strict=True)),
        alternatives={name: float(attack.recovered(c).mean()) for name, c in alternatives.items()},
    )
