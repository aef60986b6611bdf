"""The concatenation of all members."""

import numpy as np

from comitia.labelspace.cells import find_cells
from comitia.labelspace.committee import Committee, Labels


def cells(committee: Committee) -> Labels:
    """Number the distinct rows. This maximises the mean mutual information with the members."""
    return np.asarray(find_cells(committee).of_row)
