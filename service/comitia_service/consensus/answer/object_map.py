"""A map of the objects, from the members' labels alone: the consensus only colours it.

It is t-SNE (van der Maaten and Hinton 2008) with affinities taken from the co-association. That of
scikit-learn takes seconds for these few hundred points, and every job would wait for it.
"""

import numpy as np

from comitia.labelspace.arrays import Floats
from comitia.labelspace.compiled import kernel
from comitia.protocol.answers import ObjectMap
from comitia_service.consensus.answer.extras import coassociation
from comitia_service.consensus.answer.solution import Solution

POINTS = 700
ROUNDS, EARLY_ROUNDS = 200, 60
EXAGGERATION = 6.0
"""How much stronger attraction is in the early rounds, so that groups gather before they spread."""


def object_map(solution: Solution) -> ObjectMap:
    population, objects = solution.prepared.population, solution.objects
    cells, sizes = population.draw(population.labelled, POINTS)
    # The draw adds a cell for each base cluster that it missed, which can be thousands.
    step = -(-len(cells) // (POINTS + POINTS // 4))
    rows, sizes = population.cells.rows[cells[::step]], sizes[::step] * step
    affinities = _affinities(coassociation(population.committee.take(rows)))
    rng = np.random.default_rng(solution.prepared.seed(2))
    points = rng.normal(0, 1e-2, (2, len(rows))).astype(np.float32)
    _descend(affinities, points)
    x, y = _upright(points.astype(np.float64)).round(3).tolist()
    confidence = objects.confidence
    return ObjectMap(
        x=x,
        y=y,
        rows=rows.tolist(),
        sizes=np.rint(sizes).astype(int).tolist(),
        labels=solution.placing.shown(objects.labels[rows]).tolist(),
        confidence=None if confidence is None else confidence[rows].astype(float).round(4).tolist(),
    )


def _affinities(together: Floats) -> Floats:
    """The square of how far a pair's co-association exceeds its row's mean, summing to 1.

    Each row counts the same, so that fine and coarse members give maps of one density.
    """
    together = np.nan_to_num(together)
    np.fill_diagonal(together, 0)
    excess = np.maximum(together - together.mean(axis=1, keepdims=True), 0)
    # The floor holds a cell that is like no other, which would otherwise drift off the map.
    shares = excess * excess + np.float32(1e-9)
    shares /= shares.sum(axis=1, keepdims=True)
    return np.ascontiguousarray((shares + shares.T) / (2 * len(shares)), np.float32)


def _upright(points: Floats) -> Floats:
    """Turned so that the longest axis is level, and scaled to fit the unit square."""
    points = points - points.mean(axis=1, keepdims=True)
    points = np.linalg.eigh(points @ points.T)[1].T[::-1] @ points
    points -= points.min(axis=1, keepdims=True)
    return np.asarray(points / max(points.max(), 1e-30))


@kernel("f32:2 f32:2!")
def _descend(affinities: Floats, points: Floats) -> None:
    """With `q = 1 / (1 + distance^2)`, a pair attracts by `p q` and repels by `q^2 / sum(q)`."""
    n, one = len(affinities), np.float32(1)
    x, y = points[0], points[1]
    speed, forces = np.zeros((2, n), np.float32), np.zeros((5, n), np.float32)
    q, pull_x, pull_y, push_x, push_y = forces[0], forces[1], forces[2], forces[3], forces[4]
    totals = np.zeros(n, np.float32)
    for step in range(ROUNDS):
        forces[:], totals[:] = 0, 0
        for i in range(n):
            # Short loops that write to j alone, and divide unchecked, are ones that vectorise.
            p, xi, yi = affinities[i], x[i], y[i]
            for j in range(n):
                q[j] = np.divide(one, one + (xi - x[j]) * (xi - x[j]) + (yi - y[j]) * (yi - y[j]))
                totals[j] += q[j]
            for j in range(n):
                along = q[j] * (xi - x[j])
                pull_x[j] += p[j] * along
                push_x[j] += q[j] * along
            for j in range(n):
                along = q[j] * (yi - y[j])
                pull_y[j] += p[j] * along
                push_y[j] += q[j] * along
        total = 1e-9 - n
        for j in range(n):
            total += totals[j]
        pull, push = EXAGGERATION if step < EARLY_ROUNDS else 1.0, 1 / total
        for axis in range(2):
            for j in range(n):
                force = pull * forces[1 + axis, j] - push * forces[3 + axis, j]
                speed[axis, j] = 0.8 * speed[axis, j] + n / pull * force
                points[axis, j] += speed[axis, j]
