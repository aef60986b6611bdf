"""The audit of a private contribution: the guarantee, and what its noise costs this owner."""

import math
from typing import Self

import numpy as np
from pydantic import BaseModel, Field

from comitia.labelspace.arrays import Floats
from comitia.labelspace.lloyd import lloyd, nearest_centres
from comitia.protocol.messages import Notice
from comitia.protocol.studies import CODE_BYTES, COUNT_BYTES, DELTA, TOO_SMALL_CURES
from comitia.studies.agreed.schema import Schema
from comitia.studies.by_schema.column_weights import column_weights, weight_lines
from comitia.studies.by_schema.common_committee import OwnPoints
from comitia.studies.by_schema.noise import Noise
from comitia.studies.by_schema.partitions import MEMBERS, Coordinates
from comitia.studies.by_schema.private_cells import PrivateCells, useful_count
from comitia.studies.contributions.audit import Reading

SAMPLED_ROWS, LLOYD_ROUNDS = 5_000, 8
COSTLY = 0.5
"""The noise is too costly if the cells keep less than this share of what they would without it."""


class PrivateDisclosure(BaseModel):
    """The audit of a contribution to a study that has an epsilon. Print it.

    It rests on a trial draw of the noise. The cells that are sent are drawn anew.
    """

    reading: Reading
    epsilon: float
    delta: float
    objects: int = Field(description="The true number, which does not leave.")
    groups: int = Field(
        description="The cells. Each leaves as a noisy count and one code a member."
    )
    reference_rows: int
    members: int
    bytes: int
    useful_count: int = Field(description="The fewest objects of which the noise allows a cell.")
    kept: float = Field(description="The share of the objects' variance that the cells keep.")
    kept_without_noise: float = Field(description="The same for as many k-means centres.")
    weights: dict[str, float] = Field(description="Each column's share of the squared distances.")
    notes: list[str] = []

    @classmethod
    def of(
        cls,
        own: OwnPoints,
        schema: Schema,
        trial: PrivateCells,
        epsilon: float,
        min_cell: int,
        reference_rows: int,
    ) -> Self:
        sample = own.points[np.random.default_rng(0).permutation(len(own.points))[:SAMPLED_ROWS]]
        cells, kept, exact = len(trial.counts), 0.0, 0.0
        if cells:
            centres, _ = lloyd(sample, sample[:cells], LLOYD_ROUNDS, fewest_points=1)
            kept, exact = _kept(sample, trial.places), _kept(sample, centres)
        useful = math.ceil(useful_count(sample.shape[1], Noise.for_epsilon(epsilon), min_cell))
        warnings = own.reading.warnings
        if cells < 2 or kept < COSTLY * exact:
            cause = (
                f"Your {len(own.points):,} objects are too few for epsilon {epsilon:g} and "
                f"{len(schema.features):,} features, where a cell takes about {useful:,}. "
                f"You would add little to the study, but would still get labels. {TOO_SMALL_CURES}"
            )
            warnings = [*warnings, Notice.of("too_small_for_epsilon", cause)]
        return cls(
            reading=Reading(facts=own.reading.facts, warnings=warnings),
            epsilon=epsilon,
            delta=DELTA,
            objects=len(own.points),
            groups=cells,
            reference_rows=reference_rows,
            members=MEMBERS,
            bytes=cells * COUNT_BYTES + (cells + reference_rows) * MEMBERS * CODE_BYTES,
            useful_count=useful,
            kept=kept,
            kept_without_noise=exact,
            weights=column_weights(schema),
        )

    def __str__(self) -> str:
        lines = [
            f"What leaves (about {self.bytes:,} bytes)",
            f"  About {self.groups:,} cells, each as a count and {self.members} label codes of its "
            "place. Both have noise.",
            "  No id, feature, column name or part of the schema, and no exact number of objects.",
            "What anyone could learn, even the service and all the other owners together",
            "  Roughly where your objects lie, and how many there are. What it could learn of any",
            f"  one object is bounded by epsilon {self.epsilon:g} and delta {self.delta:g}.",
            "What the noise costs, in a trial that is not sent",
            f"  The cells keep {self.kept:.0%} of the variance of your {self.objects:,} objects. "
            f"As many cells without noise keep {self.kept_without_noise:.0%}.",
            f"  Groups of fewer than about {self.useful_count:,} of your objects get no cell.",
            *weight_lines(self.weights),
        ]
        return "\n".join([*self.reading.lines(), *lines, *self.notes])


def _kept(points: Coordinates, centres: Floats) -> float:
    """The share of the points' variance that replacing each by its nearest centre keeps."""
    lost = np.square(points - centres[nearest_centres(points, centres)]).sum(axis=1).mean()
    return float(np.clip(1 - lost / (points.var(axis=0).sum() + 1e-30), 0, 1))
