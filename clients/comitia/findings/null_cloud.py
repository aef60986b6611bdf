"""The null model of the structure test: one cloud, straight or bent, fitted to a table."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator
from scipy.interpolate import BSpline, make_interp_spline
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra, minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform
from scipy.special import ndtri

from comitia.labelspace.arrays import Floats

FITTED_ROWS = 400
"""The curve is fitted to at most this many rows, because its graph needs all their distances."""
NEIGHBOURS = (6, 12, 24)
"""The graphs that are tried. Sparse graphs follow tight bends, and dense graphs resist noise."""
LANDMARKS = 30
SEGMENTS = (1, 2, 3, 4, 6, 8, 12, 16)
POINTS_PER_SEGMENT = 5
THIN = 0.25
"""The greatest thickness of a bent cloud, as a share of the first two components' variance.

Some curve passes through any few groups, but it fits them far less well than it fits a bent cloud.
"""
BLENDS, KURTOSES = (0, 1, 2, 3), (1.8, 3.0, 5.8, 9.6)
"""The kurtosis of the blend `(1 - w) * uniform + w * normal` of quantiles, for each weight w.

Weights above 1 extrapolate to tails that are heavier than the normal's.
"""


class NullTable(NamedTuple):
    """Two forms of one random table, which differ only in their distribution along the curve."""

    flat: Floats
    """Uniform along the curve. Of all unimodal distributions, the uniform has the deepest valleys
    by chance, which is why the dip test uses it too (Hartigan and Hartigan 1985).
    """
    tailed: Floats
    """With the tails of the fitted table. Thin tails are bottlenecks, which the uniform lacks."""


@dataclass(frozen=True)
class NullCloud:
    """Points `curve(t) + e`, with t unimodal along the curve and e uniform in a box."""

    curve: BSpline
    """A broken line, as a function of t, the standardised arc length."""
    box: Floats
    """The box's axes as rows, each as long as the standard deviation along it."""
    kurtosis: float
    """The kurtosis of the fitted points along the curve."""

    @classmethod
    def fit(cls, points: Floats) -> Self:
        """The cloud with the spread and the bend of `points`: principal components in random order.

        The points are regressed on a linear spline of their first Isomap coordinate. The Bayesian
        information criterion chooses the neighbour graph and the number of segments. A cloud that
        is not clearly bent is straight, and lies along the first principal component.
        """
        fitted = points[:FITTED_ROWS].astype(np.float64)
        splines = [
            _Spline.fit(fitted, coordinate, segments)
            for coordinate in _isomap_coordinates(fitted)
            for segments in SEGMENTS
            if segments <= len(fitted) / POINTS_PER_SEGMENT
        ]
        best = min(splines, key=lambda spline: spline.bic)
        is_thin = best.thickness < THIN * fitted[:, :2].var(axis=0).sum()
        if len(best.corners) == 2 or not is_thin:
            best = _Spline.fit(points.astype(np.float64), points[:, 0], 1)

        # Corners may coincide within a tight group, but the spline needs distinct positions.
        sides = np.linalg.norm(np.diff(best.corners, axis=0), axis=1) + 1e-9
        corners_at = np.append(0, np.cumsum(sides))
        points_at = best.basis @ corners_at
        centre, spread = points_at.mean(), points_at.std()
        curve = make_interp_spline((corners_at - centre) / spread, best.corners, k=1)
        _, values, axes = np.linalg.svd(best.residuals, full_matrices=False)
        box = values[:, None] * axes / np.sqrt(len(points_at) - len(sides) + 1)
        return cls(curve, box, float(np.mean(((points_at - centre) / spread) ** 4)))

    def draw(self, count: int, rng: Generator) -> NullTable:
        """A table of `count` rows with exactly the fitted variances, so only its shape varies."""
        uniform = rng.random((count, 1 + len(self.box)))
        white = uniform - uniform.mean(axis=0)
        white = white @ np.linalg.inv(np.linalg.cholesky(white.T @ white / count)).T
        flat, across = white[:, 0], white[:, 1:] @ self.box

        weight = np.interp(self.kurtosis, KURTOSES, BLENDS)
        tailed = (1 - weight) * flat + weight * ndtri(uniform[:, 0])
        tailed = (tailed - tailed.mean()) / tailed.std()
        return NullTable(*((self.curve(t) + across).astype(np.float32) for t in (flat, tailed)))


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
    def thickness(self) -> float:
        """The variance of the residuals in their two widest directions. The rest may be noise."""
        variances = np.linalg.svd(self.residuals, compute_uv=False) ** 2 / len(self.residuals)
        return float(variances[:2].sum())

    @property
    def bic(self) -> float:
        count = len(self.residuals)
        squares = np.square(self.residuals).sum() + 1e-12
        return float(count * np.log(squares) + len(self.corners) * np.log(count))


def _isomap_coordinates(points: Floats) -> Iterator[Floats]:
    """The points' positions along the cloud, by landmark Isomap on each graph in `NEIGHBOURS`."""
    distances = squareform(pdist(points) + 1e-6)
    # The minimum spanning tree keeps every geodesic distance finite.
    tree = minimum_spanning_tree(csr_array(distances)).toarray() > 0
    ordered = np.sort(distances, axis=1)
    landmarks = np.arange(min(LANDMARKS, len(points)))
    for neighbours in NEIGHBOURS:
        near = distances <= ordered[:, [min(neighbours, len(points) - 1)]]
        # Only mutual neighbours are joined, so that a stray point makes no short cut across a bend.
        graph = csr_array(distances * (tree | near & near.T))
        squares = dijkstra(graph, directed=False, indices=landmarks) ** 2
        squares -= squares.mean(axis=0)
        squares -= squares.mean(axis=1, keepdims=True)
        yield np.linalg.svd(squares, full_matrices=False)[2][0]
