"""In a study without epsilon: from the clusters of an owner's cells to those of their objects.

The owner sent one row of labels for each group of objects. Groups with the same row form a cell,
and the run gives each cell a cluster. The cells and any reference rows are the landmarks by which
single objects are placed, since a group may span two clusters.
"""

from dataclasses import replace

import numpy as np
from sklearn.neighbors import NearestNeighbors

from comitia.labelspace.arrays import Labels
from comitia.labelspace.lloyd import group_means
from comitia.labelspace.shares import doubt_imputed_rows, doubted
from comitia.protocol.answers import Assignment
from comitia.protocol.studies import OwnResult
from comitia.studies.by_schema.outlines_v2 import are_astray, outline_places
from comitia.studies.by_schema.partitions import Partitions
from comitia.studies.contributions.receipts import OwnRows

VOTERS = 4
TEMPER = 1.25
"""The power to which confidence is raised, which lowers it.

The service's confidence allows only for another draw of the members. Another sample of objects
would also have been gathered into other groups.
"""
PUBLIC = 3_000
"""More reference rows than this would only slow the vote."""


def place_by_landmarks(
    grouped: Assignment, answer: OwnResult, own: OwnRows, cells: Labels
) -> Assignment:
    """Place each object by a vote of its nearest landmarks. `cells` gives each object's cell."""
    points, outlines = own.schema.points(own.table), answer.outlines
    places = np.vstack([group_means(points, cells), own.public])
    known = np.array([*answer.labels, *(each.label for each in outlines)], np.int32)
    sureness = np.array([*answer.confidence, *(each.confidence for each in outlines)])
    voters = np.arange(len(places) - max(len(own.public) - PUBLIC, 0))
    if outlines:
        rows = np.array([outline.row for outline in outlines], np.int16)
        located = outline_places(Partitions(own.seed, own.public), rows)
        is_astray = are_astray((located, known[len(places) :]), points, cells, known)
        voters = np.append(voters, len(places) + np.flatnonzero(~is_astray))
        places = np.vstack([places, located])

    index = NearestNeighbors(n_neighbors=min(VOTERS, len(voters)), algorithm="brute")
    distances, near = index.fit(places[voters]).kneighbors(points)
    near = voters[near]
    further = np.square(distances) - np.square(distances[:, :1])
    # Each object has its own scale, so that distant landmarks cannot blur a dense region.
    weights = np.exp(-2 * further / (np.square(distances[:, :1]) + 1e-12))
    weights /= weights.sum(axis=1, keepdims=True)
    voted, objects = known[near], np.arange(len(near))
    winner = ((voted[:, :, None] == voted[:, None]) * weights[:, None]).sum(2).argmax(axis=1)
    labels, voter = voted[objects, winner], near[objects, winner]
    confidence = (weights * sureness[near] * (voted == labels[:, None])).sum(axis=1) ** TEMPER

    sweep = {}
    for at, step in enumerate(answer.sweep):
        swept = [*step.labels, *(outline.sweep[at] for outline in outlines)]
        sweep[step.k] = np.array(swept, np.int32)[voter]
    rounded = confidence.round(2).astype(np.float32)
    placed = replace(grouped, labels=labels, confidence=rounded, sweep=sweep or None)
    if own.schema.format > 1 and answer.k > 1:
        # With fewer landmarks than clusters, the objects cannot be told apart, however they differ.
        kept = min((len(places) - 1) / (answer.k - 1), 1)
        placed = doubted(placed, np.full(len(labels), kept), answer.k)
    return doubt_imputed_rows(placed, own.observed, answer.k)
