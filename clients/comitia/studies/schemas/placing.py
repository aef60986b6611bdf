"""From the consensus of an owner's cells to a cluster for each of their objects."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

from comitia.client.result import Labelled
from comitia.labelspace.committee import Floats, Labels
from comitia.protocol.answers import Assignment
from comitia.protocol.studies import OwnResult
from comitia.studies.receipts import OwnRows
from comitia.studies.schemas.groups import means
from comitia.studies.schemas.partitions import MEMBERS, Coordinates, Partitions
from comitia.tables.feature_table import FeatureTable

VOTERS = 4
TEMPER = 1.25
"""The service redraws the members but not the groups, which could have formed otherwise too."""
PUBLIC = 3_000
"""More reference rows than this would only slow the vote."""
STAND_INS = 50


@dataclass(frozen=True)
class Landmarks:
    """Points whose cluster is known: the owner's cells, any reference rows, and the outlines."""

    own: OwnRows
    points: Coordinates
    """Those of the owner's objects."""
    places: Coordinates
    labels: Labels
    confidence: Floats
    voters: NDArray[np.intp]
    """The landmarks that may place an object."""
    answer: OwnResult

    @classmethod
    def of(cls, answer: OwnResult, own: OwnRows, cells: Labels) -> Self:
        points = own.offsets * own.schema.factors.astype(np.float32)
        places, told = np.vstack([means(points, cells), own.public]), answer.outlines
        if told:
            rows = np.array([outline.row for outline in told], np.int16)
            places = np.vstack([places, Partitions(own.seed, own.public).locate(rows)])
        labels = np.array([*answer.labels, *(each.label for each in told)], np.int32)
        confidence = np.array([*answer.confidence, *(each.confidence for each in told)])
        # The middle of a ring is no part of it. An outline has no vote inside another's group.
        sizes = np.bincount(cells)
        reach = np.bincount(cells, np.linalg.norm(points - places[cells], axis=1)) / sizes
        outlined = np.arange(len(answer.labels), len(places))
        inside = cdist(places[outlined], places[: len(sizes)]) < reach
        astray = (inside & (labels[outlined, None] != labels[: len(sizes)])).any(axis=1)
        voters = np.append(np.arange(len(sizes) + min(len(own.public), PUBLIC)), outlined[~astray])
        return cls(own, points, places, labels, confidence, voters, answer)

    def place(self, grouped: Assignment) -> Assignment:
        """Each object by the vote of its nearest landmarks: its group may straddle two clusters."""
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
        return FeatureTable(None, [], given=self.own.given).doubted(placed, self.answer.k)

    def with_stand_ins(self, found: Labelled) -> tuple[FeatureTable, Labelled]:
        """The owner's rows, and made-up ones for each cluster in which they have too few.

        These lie about the cluster's landmark as the owner's objects lie about their clusters.
        """
        assert found.confidence is not None
        offsets, factors = self.own.offsets, self.own.schema.factors
        own = np.unique(found.labels, return_inverse=True)[1].astype(np.int32)
        scatter, rng = offsets - means(offsets, own)[own], np.random.default_rng(0)
        parts, labels, confidence = [offsets], [found.labels], [found.confidence]
        for at in range(len(self.answer.labels), len(self.places)):
            if (count := STAND_INS - np.count_nonzero(found.labels == self.labels[at])) > 0:
                centre = self.places[at] / np.where(factors > 0, factors, np.inf)
                # A blend of two, so that no stand-in repeats another or is a shifted object.
                noise = scatter[rng.integers(len(scatter), size=(2, count))].mean(axis=0)
                parts.append((centre + noise).astype(np.float32))
                labels.append(np.full(count, self.labels[at], np.int32))
                confidence.append(np.full(count, self.confidence[at], np.float32))
        everyone = np.concatenate(labels)
        kept = self._precision()
        doubted = kept * np.concatenate(confidence) + (1 - kept) / self.answer.k
        objects = Assignment(everyone, doubted, np.ones_like(everyone))
        return self.own.schema.table(np.vstack(parts)), Labelled(objects, None)

    def _precision(self) -> float:
        """Of the vaguest outline. Its cluster's new objects may be taken for any other's."""
        rows = np.array([outline.row for outline in self.answer.outlines], np.int16)
        signal = Partitions(self.own.seed, self.own.public).signal(rows.reshape(-1, MEMBERS))
        return float(np.sqrt(signal.min(initial=1)))
