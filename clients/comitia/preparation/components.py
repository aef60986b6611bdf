"""Principal component analysis."""

import numpy as np

from comitia.labelspace.arrays import Floats


def principal_axes(centred: Floats, count: int) -> Floats:
    """Features x `count`: the leading principal axes of centred rows, by a randomised SVD."""
    # scikit-learn is slow to import, and placing rows with a saved model does not need it.
    from sklearn.utils.extmath import randomized_svd

    return np.ascontiguousarray(randomized_svd(centred, count, n_iter=5, random_state=0)[2].T)
