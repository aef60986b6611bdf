"""Features with known classes: bundled with scikit-learn, generated, or read from a folder."""

from pathlib import Path

import numpy as np
from sklearn import datasets

BUNDLED = {
    "Iris": datasets.load_iris,
    "Wine": datasets.load_wine,
    "WDBC": datasets.load_breast_cancer,
    "Digits": datasets.load_digits,
}
FILES = {"Halfrings": "halfrings", "2-Spirals": "twospirals", "Star/Galaxy": "star_galaxy"}


def load(name, folder=None):
    """`X` and `truth`. The sets in FILES are `folder/features/NAME.npz`, with those two arrays."""
    if name in BUNDLED:
        return BUNDLED[name](return_X_y=True)
    if name in FILES:
        with np.load(Path(folder) / "features" / f"{FILES[name]}.npz") as file:
            return file["X"].astype(float), np.unique(file["truth"], return_inverse=True)[1]
    return {"4-Gaussians": four_gaussians, "Rings": rings}[name]()


def four_gaussians():
    """As Montalvão and Canuto describe them."""
    corners = [(-1, 1), (-1, -1), (1, -1), (1, 1)]
    return datasets.make_blobs(200, centers=corners, cluster_std=0.1, random_state=0)


def rings():
    """Two half-rings of 500 points. The paper gives only a picture, so the geometry is ours.

    The overlap is set by the one figure that involves no consensus: plain k-means should
    misplace about 127 of the points.
    """
    X, truth = datasets.make_moons(1000, noise=0.15, random_state=0)
    X[truth == 1, 1] -= 0.5
    return X, truth
