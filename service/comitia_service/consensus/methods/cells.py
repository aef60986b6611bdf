"""The concatenation of all members."""

import numpy as np

from comitia.labelspace.cells import find_cells
from comitia.labelspace.committee import Committee, Labels


def cells(committee: Committee) -> Labels:
    """One cluster for each distinct row of labels, which maximises the mean mutual information.

    Montalvão and Canuto 2010, Theorem 3.1. O(n B).
    """
    return np.asarray(find_cells(committee).of_row)
