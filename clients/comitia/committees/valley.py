"""Hyperplanes moved towards low density (Montalvão and Canuto, figure 7, after MLP-CLUST)."""

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy.special import expit

from comitia.committees.generator import Random
from comitia.committees.hyperplanes import Hyperplanes
from comitia.committees.rules import Plane
from comitia.labelspace.arrays import Rows

FIRST_STEP = 0.05
TINY = 1e-9


class ValleyHyperplanes(Hyperplanes):
    """Each random plane slides downhill in density, on its own.

    The paper gives no update rule, so this one is ours. A plane is a neuron
    `s = sigmoid((w.x - b) / h)` with `|w| = 1`. `mean(s (1 - s))` is the density on the plane
    and `p = mean(s)` the share of objects beyond it. It descends

        log mean(s (1 - s)) - log p (1 - p)

    in steps that shrink to nothing. Without the second term, planes would leave the data.
    """

    name = "valley-hyperplanes"

    max_rows: PositiveInt | None = 5_000
    steps: PositiveInt = 40
    bandwidth: PositiveFloat = 0.08
    """`h`, as a share of the standard deviation across the plane."""

    def fit(self, rows: Rows, rng: Random) -> Plane:
        start = super().fit(rows, rng)
        centre = np.asarray(rows.mean(axis=0), np.float64).ravel()
        spread = float(np.std(rows @ start.normal))
        if not spread:
            return start
        # About the centre and in units of the spread, turning and sliding are on one scale.
        normal, offset = start.normal, (start.offset - centre @ start.normal) / spread

        for step in np.linspace(FIRST_STEP, 0, self.steps, endpoint=False):
            height = (rows @ normal - centre @ normal) / spread - offset
            side = expit(height / self.bandwidth)
            density, share = side * (1 - side), side.mean()
            pull = density * (
                (1 - 2 * side) / (density.mean() + TINY)
                - (1 - 2 * share) / (share * (1 - share) + TINY)
            )
            turn = (rows.T @ pull - centre * pull.sum()) / spread
            turn -= (turn @ normal) * normal
            slide = -pull.sum()
            rate = step / (np.hypot(np.linalg.norm(turn), slide) + TINY)
            normal, offset = normal - rate * turn, offset - rate * slide
            normal /= np.linalg.norm(normal)
        return Plane(normal, float(offset * spread + centre @ normal))
