"""The one model of a private study, which every owner makes from all owners' cells.

An object goes with the nearest cell. Its confidence imitates making the study again: the consensus
is taken anew on random halves of the cells, each moved by a fresh draw of noise, and the object
goes with the nearest cell of each half. Nothing here reads an owner's data, so the model is as
private as the cells are.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import block_diag, csr_array
from sklearn.metrics import adjusted_rand_score

from comitia.client.in_process import InProcess
from comitia.committees.fitted import Labeller
from comitia.committees.member import FittedMember, View
from comitia.committees.rules import Nearest, Points
from comitia.findings.model import Model
from comitia.findings.novelty import Novelty
from comitia.findings.table_model import TableModel
from comitia.labelspace.arrays import Floats, Integers, Labels
from comitia.labelspace.lloyd import nearest_centres
from comitia.labelspace.placing import LabelModel, Placing
from comitia.labelspace.process_settings import single_threaded
from comitia.labelspace.shares import shrink_to_chance
from comitia.protocol.answers import Assignment
from comitia.protocol.messages import Notice
from comitia.protocol.parameters import ConsensusParameters
from comitia.protocol.studies import TOO_SMALL_CURES, OwnResult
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
UNSOUND, SOUND = 0.2, 0.4
"""As `_Redraw.reproduced` falls from the second value to the first, confidence falls to chance."""


class _Cells(NamedTuple):
    places: Coordinates
    labels: Integers
    """Each cell's cluster, as a position among the run's clusters."""
    counts: Floats
    errors: Floats
    """The standard deviation that the noise gave each coordinate."""


class _Redraw(NamedTuple):
    places: Coordinates
    labels: Integers
    reproduced: float
    """The adjusted Rand index between the other cells' clusters and those that this half gives
    them.

    Confidence alone would not expose noise, which often leaves nearly all objects in one cluster,
    in every redraw alike. This index is corrected for such agreement by chance.
    """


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
        numbers, noise = np.array(answer.clusters, np.int32), Noise.for_epsilon(epsilon)
        errors = place_errors(np.array(cells.counts), schema.spread, partitions.width, noise)
        with single_threaded():
            located = locate(partitions, np.array(cells.rows, np.int16))
            known = _Cells(
                np.vstack([located, public]),
                numbers.searchsorted(cells.labels[: len(located) + len(public)]),
                np.append(cells.counts, np.ones(len(public))),
                np.append(errors, np.zeros(len(public))),
            )
            rng = np.random.default_rng(0)
            redraws = [_redrawn(known, partitions, answer, rng) for _ in range(REDRAWS)]

        reproduced = float(np.mean([each.reproduced for each in redraws]))
        kept = float(np.clip((reproduced - UNSOUND) / (SOUND - UNSOUND), 0, 1))
        members = [(known.places, known.labels), *((each.places, each.labels) for each in redraws)]
        rules = [FittedMember(View(), Nearest(Points(places))) for places, _ in members]
        labeller = Labeller(schema.columns, None, schema.preparation, rules)
        table = TableModel(labeller, Novelty(known.places, NOVEL_BEYOND * schema.spread))
        placer = _placer([labels for _, labels in members], numbers, kept)
        shares = np.bincount(known.labels, known.counts, len(numbers)) / known.counts.sum()
        cause = (
            "The clusters may be noise: half of the cells say little about where the other half "
            f"belong, so confidence has been lowered. Either the data has no {answer.k} groups, or "
            f"the study is too small or too wide for epsilon {epsilon:g}. {TOO_SMALL_CURES}"
        )
        swept = zip(answer.sweep, cells.sweep, strict=True)
        return cls(
            Model({ONLY: table}, placer, shares, None),
            {step.k: np.array(each, np.int32) for step, each in swept},
            [Notice.of("too_small_for_epsilon", cause)] if kept < 1 else [],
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


def _redrawn(
    cells: _Cells, partitions: Partitions, answer: OwnResult, rng: np.random.Generator
) -> _Redraw:
    """The consensus of a random half of each cluster's cells, after fresh noise."""
    clusters = (np.flatnonzero(cells.labels == label) for label in np.unique(cells.labels))
    half = np.concatenate([rng.permutation(each)[::2] for each in clusters])
    noise = cells.errors[half, None] * rng.standard_normal((len(half), partitions.width))
    places, counts = (cells.places[half] + noise).astype(np.float32), cells.counts[half]
    found = _consensus(partitions.label(places), counts, answer)
    labels = _matched(found, cells.labels[half], counts, answer.k)
    others = np.setdiff1d(np.arange(len(cells.labels)), half)
    given = labels[nearest_centres(cells.places[others], places)]
    return _Redraw(places, labels, adjusted_rand_score(cells.labels[others], given))


def _consensus(codes: Integers, counts: Floats, answer: OwnResult) -> Labels:
    repeats = np.ceil(counts * min(1, REDRAWN_ROWS / counts.sum())).astype(np.intp)
    asked = ConsensusParameters(k=answer.k, method=answer.method, confidence=False)
    found = InProcess().consensus(codes.repeat(repeats, axis=0), asked, None)
    return np.asarray(found.objects.labels[repeats.cumsum() - 1])


def _matched(found: Labels, labels: Integers, counts: Floats, k: int) -> Integers:
    """`found`, renamed by the Hungarian method to agree with `labels` on the most objects."""
    overlap = np.bincount(found * k + labels, counts, k * k).reshape(k, k)
    return np.asarray(linear_sum_assignment(overlap, maximize=True)[1][found])


def _placer(members: list[Integers], numbers: Labels, kept: float) -> LabelModel:
    """The first member's cells give the label, and the other members' give the shares."""
    k, (first, *others) = len(numbers), members
    shares = shrink_to_chance(np.eye(k)[np.concatenate(others)], kept, k)
    table = block_diag([np.eye(k)[first], shares], "csr", np.float32)
    # A `LabelModel` remembers the rows that it was fitted on. This one has seen none, so it holds
    # one that no object has.
    unseen = np.zeros(1, np.int32), np.full((1, k), 1 / k, np.float32)
    placing = Placing(k, *unseen, csr_array(table), numbers)
    values: list[Integers] = [np.arange(len(labels)) for labels in members]
    return LabelModel(values, np.ones(len(members), np.bool_), np.zeros(1, np.uint64), placing)
