"""Random two-way splits (Montalvão and Canuto, section 4)."""

import numpy as np

from comitia.committees.generator import Generator, Random, Resample
from comitia.committees.rules import Plane
from comitia.labelspace.arrays import Rows


class Hyperplanes(Generator):
    """A plane in a random direction, at a uniformly random place across the data.

    Two objects are split with a probability that grows with their distance, so Hamming distance
    between rows of labels is a coarse Euclidean distance.
    """

    name = "hyperplanes"
    default_members = 100

    resample: Resample = "none"

    def fit(self, rows: Rows, rng: Random) -> Plane:
        normal = rng.standard_normal(rows.shape[1])
        normal /= np.linalg.norm(normal)
        # Between the extremes, one outlier would draw most planes into empty space.
        low, high = np.quantile(rows @ normal, [0.01, 0.99])
        return Plane(normal, rng.uniform(low, high))
