"""The one model of a private study, which every owner makes from all owners' cells.

An object goes with the nearest cell. Its confidence imitates making the study again: the consensus
is taken anew on random halves of the cells, each moved by a fresh draw of noise, and the object
goes with the nearest cell of each half. Nothing here reads an owner's data, so the model is as
private as the cells are.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array

from comitia.client.in_process import InProcess
from comitia.committees.fitted import Labeller
from comitia.committees.member import FittedMember, View
from comitia.committees.rules import Nearest, Points
from comitia.findings.model import Model
from comitia.findings.novelty import Novelty
from comitia.findings.table_model import TableModel
from comitia.labelspace.arrays import Floats, Integers, Labels, Positions
from comitia.labelspace.lloyd import nearest_centres
from comitia.labelspace.placing import LabelModel, Placing
from comitia.labelspace.process_settings import single_threaded
from comitia.protocol.answers import Assignment
from comitia.protocol.messages import Notice
from comitia.protocol.parameters import ConsensusParameters
from comitia.protocol.studies import OwnResult
from comitia.studies.by_schema.locating import locate
from comitia.studies.by_schema.noise import Noise
from comitia.studies.by_schema.partitions import Coordinates, Partitions
from comitia.studies.by_schema.private_cells import place_errors
from comitia.studies.contributions.receipts import OwnRows
from comitia.tables.features.several import ONLY

REDRAWS = 12
REDRAWN_ROWS = 2_000
"""In a redraw, a cell weighs its count by being repeated, to about this many rows in all."""
PUBLIC = 500
"""The most reference rows that count as cells."""
NOVEL_BEYOND = 2
"""A row is novel if no cell is within this many times the spread of all the data."""


@dataclass(frozen=True)
class StudyModel:
    model: Model
    sweep: dict[int, Labels]
    """Each cell's cluster at each k of the run's sweep."""
    warnings: list[Notice]

    @classmethod
    def of(cls, answer: OwnResult, own: OwnRows, epsilon: float) -> Self:
        cells, schema = answer.cells, own.schema
        assert cells is not None
        partitions, public = Partitions(own.seed, own.public), own.public[:PUBLIC]
        with single_threaded():
            places = np.vstack([locate(partitions, np.array(cells.rows, np.int16)), public])
        counts = np.append(cells.counts, np.ones(len(public)))
        errors = place_errors(
            np.array(cells.counts), schema.spread, places.shape[1], Noise.for_epsilon(epsilon)
        )
        errors = np.append(errors, np.zeros(len(public)))
        numbers = np.array(answer.clusters, np.int32)
        labels = numbers.searchsorted(cells.labels[: len(places)])

        rng = np.random.default_rng(0)
        members: list[tuple[Coordinates, Integers]] = [(places, labels)]
        for _ in range(REDRAWS):
            half = _half(labels, rng)
            moved = places[half] + errors[half, None] * rng.standard_normal(places[half].shape)
            moved = moved.astype(np.float32)
            found = _consensus(partitions.label(moved), counts[half], answer)
            members.append((moved, _matched(found, labels[half], counts[half], len(numbers))))

        rules = [FittedMember(View(), Nearest(Points(points))) for points, _ in members]
        labeller = Labeller(schema.columns, None, schema.preparation, rules)
        table = TableModel(labeller, Novelty(places, NOVEL_BEYOND * schema.spread))
        shares = np.bincount(labels, counts, len(numbers)) / counts.sum()
        placer = _placer([each for _, each in members], numbers)
        swept = zip(answer.sweep, cells.sweep, strict=True)
        return cls(
            Model({ONLY: table}, placer, shares, None),
            {step.k: np.array(each, np.int32) for step, each in swept},
            [],
        )

    def place(self, own: OwnRows) -> Assignment:
        """The owner's objects, as the model would place them for anyone."""
        table = own.table
        objects = self.model.assign(table, allow_novel=True, progress=False).objects
        sweep = None
        if self.sweep:
            nearest = nearest_centres(
                own.schema.points(table), self.model.tables[ONLY].novelty.landmarks
            )
            sweep = {k: labels[nearest] for k, labels in self.sweep.items()}
        assert objects.confidence is not None
        return Assignment(
            objects.labels, objects.confidence.round(2), objects.n_labels, sweep=sweep
        )


def _half(labels: Integers, rng: np.random.Generator) -> Positions:
    """A random half of each cluster's cells, rounded up."""
    clusters = (np.flatnonzero(labels == label) for label in np.unique(labels))
    return np.concatenate([rng.permutation(each)[::2] for each in clusters])


def _consensus(codes: Integers, counts: Floats, answer: OwnResult) -> Labels:
    repeats = np.ceil(counts * min(1, REDRAWN_ROWS / counts.sum())).astype(np.intp)
    asked = ConsensusParameters(k=answer.k, method=answer.method, confidence=False)
    found = InProcess().consensus(codes.repeat(repeats, axis=0), asked, None)
    return np.asarray(found.objects.labels[repeats.cumsum() - 1])


def _matched(found: Labels, labels: Integers, counts: Floats, k: int) -> Integers:
    """`found`, renamed by the Hungarian method to agree with `labels` on the most objects."""
    overlap = np.bincount(found * k + labels, counts, k * k).reshape(k, k)
    return np.asarray(linear_sum_assignment(overlap, maximize=True)[1][found])


def _placer(members: list[Integers], numbers: Labels) -> LabelModel:
    """The first member's cells give the label, and the other members' give the shares."""
    k = len(numbers)
    columns = np.concatenate([members[0], *(labels + k for labels in members[1:])])
    rows = np.arange(len(columns))
    table = csr_array((np.ones(len(rows), np.float32), (rows, columns)), (len(rows), 2 * k))
    # A `LabelModel` remembers the rows that it was fitted on. This one has seen none, so it holds
    # one that no object has.
    placing = Placing(k, np.zeros(1, np.int32), np.full((1, k), 1 / k, np.float32), table, numbers)
    values: list[Integers] = [np.arange(len(labels)) for labels in members]
    return LabelModel(values, np.ones(len(members), np.bool_), np.zeros(1, np.uint64), placing)
