"""From the consensus of an owner's groups to a cluster for each of their objects.

The owner sent one row of labels for each group of objects. Groups with the same row form a cell,
and the run gives each cell a cluster. The run also gives an outline of each cluster, which is a row
of labels from which the other owners' part of the cluster can be roughly located. Cells and
outlines are the landmarks by which single objects are placed.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

from comitia.client.result import Labelled
from comitia.labelspace.arrays import Floats, Labels
from comitia.labelspace.lloyd import group_means
from comitia.labelspace.shares import doubt_imputed_rows, shrink_to_chance
from comitia.protocol.answers import Assignment
from comitia.protocol.studies import OwnResult
from comitia.studies.by_schema.partitions import MEMBERS, Coordinates, Partitions
from comitia.studies.contributions.receipts import OwnRows
from comitia.tables.feature_table import FeatureTable

VOTERS = 4
TEMPER = 1.25
"""The power to which confidence is raised, which lowers it.

The service's confidence allows only for another draw of the members. Another sample of objects
would also have been gathered into other groups.
"""
PUBLIC = 3_000
"""More reference rows than this would only slow the vote."""
STAND_INS = 50


@dataclass(frozen=True)
class Landmarks:
    """Points whose cluster is known: the owner's cells, any reference rows, and the outlines."""

    own: OwnRows
    points: Coordinates
    """The owner's objects, scaled as the schema says."""
    places: Coordinates
    """Where the landmarks lie."""
    labels: Labels
    confidence: Floats
    voters: NDArray[np.intp]
    """The landmarks that may place an object."""
    answer: OwnResult

    @classmethod
    def of(cls, answer: OwnResult, own: OwnRows, cells: Labels) -> Self:
        points = own.offsets * own.schema.factors.astype(np.float32)
        places, told = np.vstack([group_means(points, cells), own.public]), answer.outlines
        if told:
            rows = np.array([outline.row for outline in told], np.int16)
            places = np.vstack([places, Partitions(own.seed, own.public).locate(rows)])
        labels = np.array([*answer.labels, *(each.label for each in told)], np.int32)
        confidence = np.array([*answer.confidence, *(each.confidence for each in told)])
        # An outline marks the middle of a cluster, which for a ring lies outside the cluster. So an
        # outline gets no vote if it lies within one of the owner's groups that has another label.
        sizes = np.bincount(cells)
        reach = np.bincount(cells, np.linalg.norm(points - places[cells], axis=1)) / sizes
        outlined = np.arange(len(answer.labels), len(places))
        inside = cdist(places[outlined], places[: len(sizes)]) < reach
        astray = (inside & (labels[outlined, None] != labels[: len(sizes)])).any(axis=1)
        voters = np.append(np.arange(len(sizes) + min(len(own.public), PUBLIC)), outlined[~astray])
        return cls(own, points, places, labels, confidence, voters, answer)

    def place(self, grouped: Assignment) -> Assignment:
        """Place each object by a vote of its nearest landmarks, since a group may span two
        clusters."""
        index = NearestNeighbors(n_neighbors=min(VOTERS, len(self.voters)), algorithm="brute")
        distances, near = index.fit(self.places[self.voters]).kneighbors(self.points)
        near = self.voters[near]
        further = np.square(distances) - np.square(distances[:, :1])
        # Each object has its own scale, so that distant landmarks cannot blur a dense region.
        weights = np.exp(-2 * further / (np.square(distances[:, :1]) + 1e-12))
        weights /= weights.sum(axis=1, keepdims=True)
        voted, rows = self.labels[near], np.arange(len(near))
        winner = ((voted[:, :, None] == voted[:, None]) * weights[:, None]).sum(2).argmax(axis=1)
        labels, voter = voted[rows, winner], near[rows, winner]
        confidence = (weights * self.confidence[near] * (voted == labels[:, None])).sum(axis=1)
        confidence **= TEMPER

        sweep = {}
        for at, step in enumerate(self.answer.sweep):
            swept = [*step.labels, *(outline.sweep[at] for outline in self.answer.outlines)]
            sweep[step.k] = np.array(swept, np.int32)[voter]
        rounded = confidence.round(2).astype(np.float32)
        placed = replace(grouped, labels=labels, confidence=rounded, sweep=sweep or None)
        return doubt_imputed_rows(placed, self.own.observed, self.answer.k)

    def with_stand_ins(self, found: Labelled) -> tuple[FeatureTable, Labelled]:
        """The owner's rows, with synthetic rows for each cluster in which the owner has too few.

        The synthetic rows are scattered about the cluster's landmark as the owner's objects are
        about their own clusters' means.
        """
        assert found.confidence is not None
        offsets, factors = self.own.offsets, self.own.schema.factors
        own = np.unique(found.labels, return_inverse=True)[1].astype(np.int32)
        scatter, rng = offsets - group_means(offsets, own)[own], np.random.default_rng(0)
        parts, labels, confidence = [offsets], [found.labels], [found.confidence]
        for at in range(len(self.answer.labels), len(self.places)):
            if (count := STAND_INS - np.count_nonzero(found.labels == self.labels[at])) > 0:
                centre = self.places[at] / np.where(factors > 0, factors, np.inf)
                # The mean of two residuals, so that no synthetic row is a shifted copy of an
                # object.
                noise = scatter[rng.integers(len(scatter), size=(2, count))].mean(axis=0)
                parts.append((centre + noise).astype(np.float32))
                labels.append(np.full(count, self.labels[at], np.int32))
                confidence.append(np.full(count, self.confidence[at], np.float32))
        everyone = np.concatenate(labels)
        doubted = shrink_to_chance(np.concatenate(confidence), self._precision(), self.answer.k)
        objects = Assignment(everyone, doubted, np.ones_like(everyone))
        return self.own.schema.table(np.vstack(parts)), Labelled(objects, None)

    def _precision(self) -> float:
        """How well the least reliable outline is located, from 0 to 1.

        A new object of that outline's cluster may be taken for any other cluster's, so this value
        lowers the confidence of all of them.
        """
        rows = np.array([outline.row for outline in self.answer.outlines], np.int16)
        signal = Partitions(self.own.seed, self.own.public).signal(rows.reshape(-1, MEMBERS))
        return float(np.sqrt(signal.min(initial=1)))
