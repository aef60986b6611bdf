"""Filling gaps from the other values in the same row.

A column's median would put the rows that have gaps between the groups, where they would look like
a group of their own.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from comitia.labelspace.arrays import Floats, Mask
from comitia.preparation.block import Block
from comitia.preparation.column_statistics import centred, means, standard_deviations
from comitia.preparation.components import principal_axes
from comitia.preparation.scaling import Scaling

RANK = 10
ROUNDS = 15
FITTED_VALUES, FEWEST_FITTED_ROWS = 10**6, 200
LEAST_NOISE = 0.01
"""The least noise variance, as a share of a feature's variance."""


@dataclass(frozen=True)
class Imputer:
    """Fills each gap with its conditional mean under probabilistic PCA (Tipping and Bishop 1999).

    The model of a standardised row is `x = W z + e`, with `z ~ N(0, I)` and `e ~ N(0, noise I)`.
    Given the observed part `x_o`, the mean of z is `(W_o' W_o + noise I)^-1 W_o' x_o`.
    """

    centre: Floats
    spreads: Floats
    loadings: Floats
    """Features x rank: the matrix W. With a rank of 0, every gap gets its column's mean."""
    noise: float

    @classmethod
    def fit(cls, values: Floats, rank: int = RANK) -> Self:
        """Fit to rows in random order: in closed form without gaps, and otherwise by EM."""
        centre, spreads = means(values), standard_deviations(values)
        spreads = np.where(spreads > 0, spreads, 1)
        values = values[: max(FITTED_VALUES // len(centre), FEWEST_FITTED_ROWS)]
        scores, observed = centred(values) / spreads, ~np.isnan(values)
        count, width = scores.shape
        rank = min(rank, width - 1, count // 4)
        if rank == 0:
            return cls(centre, spreads, np.zeros((width, 0)), 1)

        axes = principal_axes(scores, rank)
        variances = np.square(scores @ axes).mean(axis=0)
        unexplained = np.square(scores).sum() / count - variances.sum()
        noise = max(float(unexplained) / (width - rank), LEAST_NOISE)
        imputer = cls(centre, spreads, axes * np.sqrt(np.maximum(variances - noise, 0)), noise)
        for _ in range(0 if observed.all() else ROUNDS):
            imputer = imputer._updated(scores, observed)
        return imputer

    def after_scaling(self, scaling: Scaling, features: Mask) -> Self:
        """The same imputer for rows that have been rescaled, and have only these features."""
        assert scaling.scale is not None
        return replace(
            self,
            centre=scaling.rescale(self.centre[None])[0, features],
            spreads=(self.spreads / scaling.scale)[features],
            loadings=self.loadings[features],
        )

    def apply(self, block: Block) -> None:
        self.fill(block.values)

    def fill(self, values: Floats) -> None:
        """Replace each NaN, in place."""
        rows = np.flatnonzero(np.isnan(values.sum(axis=1)))
        if len(rows):
            observed = ~np.isnan(values[rows])
            scores = np.where(observed, (values[rows] - self.centre) / self.spreads, 0)
            factors, _ = self._posterior(scores, observed)
            expected = self.centre + self.spreads * (factors @ self.loadings.T)
            values[rows] = np.where(observed, values[rows], expected)

    def _posterior(self, scores: Floats, observed: Mask) -> tuple[Floats, Floats]:
        """The mean and the covariance of z for each row. `scores` must have 0 in the gaps."""
        products = self.loadings[:, :, None] * self.loadings[:, None, :]
        prior = self.noise * np.eye(self.loadings.shape[1])
        inverses = np.linalg.inv(np.tensordot(observed, products, 1) + prior)
        return np.einsum("irs,is->ir", inverses, scores @ self.loadings), self.noise * inverses

    def _updated(self, scores: Floats, observed: Mask) -> Self:
        """One round of EM, which regresses each feature on z over the rows that have it."""
        factors, covariances = self._posterior(scores, observed)
        moments = covariances + factors[:, :, None] * factors[:, None, :]
        grams, targets = np.tensordot(observed.T, moments, 1), scores.T @ factors
        # The ridge keeps a feature with few values from being fitted exactly.
        ridge = np.eye(factors.shape[1])
        loadings = np.linalg.solve(grams + ridge, targets[:, :, None])[:, :, 0]
        unexplained = np.square(scores).sum() - (loadings * targets).sum()
        noise = max(float(unexplained / observed.sum()), LEAST_NOISE)
        return replace(self, loadings=loadings, noise=noise)
