"""The null model of the structure test: one flat cloud, straight or bent, fitted to a table."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.interpolate import BSpline, make_interp_spline
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra, minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform

from comitia.labelspace.arrays import Floats

FITTED_ROWS = 400
"""The curve is fitted to at most this many rows, because its graph needs all their distances."""
NEIGHBOURS = (4, 8, 16)
"""The graphs that are tried. Sparse graphs follow tight bends, and dense graphs resist noise."""
LANDMARKS = 30
SEGMENTS = (1, 2, 3, 4, 6, 8, 12, 16)


@dataclass(frozen=True)
class NullCloud:
    """Points `curve(t) + e`, with t uniform along the curve and e uniform in a box.

    The uniform is the unimodal distribution that looks most like having groups, which is why the
    dip test uses it too (Hartigan and Hartigan 1985).
    """

    box: Floats
    """The box's axes as rows, each as long as the standard deviation along it."""
    curve: BSpline | None = None
    """A broken line, as a function of the standardised arc length. A straight cloud has none."""

    @classmethod
    def fit(cls, points: Floats) -> Self:
        """The cloud with the spread of `points`, which are in random order, and with their bend.

        The points are regressed on a linear spline of their first Isomap coordinate. The Bayesian
        information criterion chooses the graph and the number of segments, and one segment means
        that the cloud is straight.
        """
        fitted = points[:FITTED_ROWS].astype(np.float64)
        splines = [
            _Spline.fit(fitted, coordinate, segments)
            for coordinate in _isomap_coordinates(fitted)
            for segments in SEGMENTS
            if segments == 1 or 5 * segments <= len(fitted)
        ]
        best = min(splines, key=lambda spline: spline.bic)
        if len(best.corners) == 2:
            return cls(_principal_axes(points - points.mean(axis=0), len(points)))
        sides = np.linalg.norm(np.diff(best.corners, axis=0), axis=1)
        corners_at = np.append(0, np.cumsum(sides))
        points_at = best.basis @ corners_at
        curve = make_interp_spline(
            (corners_at - points_at.mean()) / points_at.std(), best.corners, 1
        )
        return cls(_principal_axes(best.residuals, len(fitted) - len(best.corners)), curve)

    def draw(self, count: int, rng: Generator) -> Floats:
        """A table of `count` rows. Like the table's own, its variances have no sampling error."""
        uniform = rng.random((count, len(self.box) + 1))
        uniform -= uniform.mean(axis=0)
        uniform = uniform @ np.linalg.inv(np.linalg.cholesky(uniform.T @ uniform / count)).T
        points = uniform[:, 1:] @ self.box
        if self.curve is not None:
            points += self.curve(uniform[:, 0])
        return np.asarray(points, np.float32)


@dataclass(frozen=True)
class _Spline:
    """A least-squares fit of points by a broken line: `points = basis @ corners + residuals`."""

    basis: Floats
    corners: Floats
    residuals: Floats

    @classmethod
    def fit(cls, points: Floats, coordinate: Floats, segments: int) -> Self:
        knots = np.unique(np.quantile(coordinate, np.linspace(0, 1, segments + 1)))
        basis = np.column_stack([np.interp(coordinate, knots, hat) for hat in np.eye(len(knots))])
        corners = np.linalg.lstsq(basis, points, rcond=None)[0]
        return cls(basis, corners, points - basis @ corners)

    @property
    def bic(self) -> float:
        count = len(self.residuals)
        squares = np.square(self.residuals).sum() + 1e-12
        return float(count * np.log(squares) + len(self.corners) * np.log(count))


def _isomap_coordinates(points: Floats) -> list[Floats]:
    """The points' positions along the cloud, by landmark Isomap on each graph in `NEIGHBOURS`.

    The minimum spanning tree is added to each graph, so that every geodesic distance is finite.
    """
    distances = squareform(pdist(points) + 1e-6)
    tree = minimum_spanning_tree(csr_array(distances)).toarray() > 0
    ordered = np.sort(distances, axis=1)
    coordinates = []
    for neighbours in NEIGHBOURS:
        near = distances <= ordered[:, [min(neighbours, len(points) - 1)]]
        graph = csr_array(distances * (near | tree))
        landmarks = np.arange(min(LANDMARKS, len(points)))
        squares = dijkstra(graph, directed=False, indices=landmarks) ** 2
        squares -= squares.mean(axis=0)
        squares -= squares.mean(axis=1, keepdims=True)
        coordinates.append(np.linalg.svd(squares, full_matrices=False)[2][0])
    return coordinates


def _principal_axes(deviations: Floats, degrees_of_freedom: int) -> Floats:
    _, values, axes = np.linalg.svd(deviations, full_matrices=False)
    return np.asarray(values[:, None] * axes / np.sqrt(degrees_of_freedom))
