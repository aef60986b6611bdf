"""Keeping the numbers that clusters had in an earlier result."""

import numpy as np

from comitia.labelspace.arrays import Integers, Labels
from comitia_service.consensus.graph.matching import best_matching


def kept_numbers(labels: Labels, by_size: Integers, earlier: Integers) -> Labels:
    """Each cluster's number: that of the earlier cluster which it is matched with, one to one.

    The others take new numbers, largest first, so that no earlier number changes its meaning.
    """
    numbers = best_matching(labels, earlier, len(by_size))[0]
    new = by_size[numbers[by_size] < 0]
    numbers[new] = int(earlier.max()) + 1 + np.arange(len(new))
    return numbers
