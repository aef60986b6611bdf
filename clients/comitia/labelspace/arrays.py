"""Names for the kinds of array that every stage passes on. This module loads no compiled code."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer[Any]]
"""Whole numbers of any width. In a matrix of labels, a negative number means "no label"."""
Labels = NDArray[np.int32]
"""One cluster number for each row."""
Mask = NDArray[np.bool_]
Positions = NDArray[np.intp]
"""Row numbers, from 0."""
Floats = NDArray[np.floating[Any]]
Rows = Any
"""Objects x features, as a NumPy array or a SciPy sparse matrix."""


def dense(rows: Rows) -> NDArray[Any]:
    """The same values as a NumPy array, whether or not they came as a sparse matrix."""
    return np.asarray(rows.toarray() if hasattr(rows, "toarray") else rows)


def code_type(count: int) -> np.dtype[np.signedinteger[Any]]:
    """The narrowest integer type that holds the numbers from -1 to `count - 1`."""
    return np.min_scalar_type(-max(count, 1))


def places_among(rows: Positions, wanted: Positions) -> Positions:
    """Where each wanted row number is among `rows`, which are distinct, or -1."""
    places = np.full(max(rows.max(initial=0), wanted.max(initial=0)) + 1, -1)
    places[rows] = np.arange(len(rows))
    return places[wanted]
