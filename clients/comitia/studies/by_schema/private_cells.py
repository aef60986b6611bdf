"""An owner's objects as a few cells, each a place and a count, under differential privacy.

This is Lloyd's algorithm, growing from one cell. In each round, cells that are large enough are
split in two, every object goes to its nearest cell, and each cell's count and sum of offsets are
released with noise. Offsets are clipped to a radius that shrinks as the cells multiply, which
bounds what one object can add (as in Diaa, Humphries and Kerschbaum 2025).

`tally` is the only function here that reads the objects. The rest does not even know their number.
docs/privacy.md has the proof.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from comitia.labelspace import blocks
from comitia.labelspace.arrays import Floats
from comitia.labelspace.lloyd import nearest_centres
from comitia.preparation.scaling import feature_blocks
from comitia.studies.by_schema.noise import ROUNDS, SENSITIVITY, Noise

GRID = 256
"""Objects and cells are rounded to this many steps a spread. Distances between whole numbers are
exact, so an object's nearest cell cannot depend on which other rows are computed beside it."""
RADIUS, MOST_DIMENSIONS = 0.9, 5
"""The radius for m cells is `RADIUS * spread * m^(-1 / d)`. Real data seldom fills more than a few
dimensions, so d is at most the second number."""
FEW_CELLS = 4
"""A run does not say which radius an owner had, so `place_errors` takes that of so many cells."""
SPLIT_FROM, KEPT_FROM = 2.4, 0.7
"""A cell is split from the first multiple of the useful count, and dropped below the second."""
SPLIT_STEP = 0.5
"""How far each half of a split cell starts from the cell's place, as a share of the radius."""


class PrivateCells(NamedTuple):
    """What an owner releases. An owner who is too small for the noise has no cells."""

    places: Floats
    counts: NDArray[np.int64]


def private_cells(points: Floats, spread: float, noise: Noise, min_cell: int) -> PrivateCells:
    """`spread` is the root of the total variance that the schema gives the points."""
    width = points.shape[1]
    useful, (count_unit, offset_unit) = useful_count(width, noise, min_cell), units(width)
    rng = np.random.default_rng()  # It only turns the splits, and need not be secret.
    places: Floats = np.zeros((1, width))
    counts = np.array([np.inf])  # Nothing is known of the count yet, so the first cell is split.
    for round in range(ROUNDS):
        # The last round splits nothing, so that every cell has settled before it is sent.
        is_split = (counts >= SPLIT_FROM * useful) & (round < ROUNDS - 1)
        cells = len(places) + int(is_split.sum())
        radius = _radius(spread, cells, width)
        places = _split(places, is_split, SPLIT_STEP * radius, rng)

        released = noise.added_to(tally(points, places, radius), round)

        counts = released[:, 0] / count_unit
        # The largest cell stays until the last round, whose count is the most exact.
        least = KEPT_FROM * useful
        is_kept = counts >= (
            max(least, min_cell) if round == ROUNDS - 1 else min(least, counts.max())
        )
        counts, sums = counts[is_kept], released[is_kept, 1:] / offset_unit
        moves = sums / np.maximum(counts, least)[:, None]
        # No mean of clipped offsets is longer than the radius.
        moves /= np.maximum(np.linalg.norm(moves, axis=1, keepdims=True), 1)
        places = places[is_kept] + radius * moves
    return PrivateCells(places.astype(np.float32), np.rint(counts).astype(np.int64))


def units(width: int) -> tuple[int, int]:
    """What one object adds to a count, and the greatest length of what it adds to a sum.

    The squares of the two add up to at most the square of `SENSITIVITY`. They share it as 1 to
    `sqrt(width)`, which makes the total squared error of one count and `width` sums least.
    """
    count_unit = int(SENSITIVITY / math.sqrt(1 + math.sqrt(width)))
    return count_unit, math.isqrt(SENSITIVITY**2 - count_unit**2)


def useful_count(width: int, noise: Noise, min_cell: int) -> float:
    """The fewest objects whose place and count the last round's noise would not swamp.

    With so many, the error of the place is about the radius, and that of the count at most half.
    """
    (count_unit, offset_unit), scale = units(width), noise.scales[-1]
    return max(scale * math.sqrt(width) / offset_unit, 2 * scale / count_unit, min_cell)


def place_errors(counts: NDArray[np.int64], spread: float, width: int, noise: Noise) -> Floats:
    """About the standard deviation that the noise gave each coordinate of cells with these counts.

    The radius is taken to be that of an owner with a few cells.
    """
    return np.asarray(
        _radius(spread, FEW_CELLS, width) * noise.scales[-1] / units(width)[1] / counts
    )


def _radius(spread: float, cells: int, width: int) -> float:
    return float(RADIUS * spread * cells ** (-1 / min(width, MOST_DIMENSIONS)))


def tally(points: Floats, places: Floats, radius: float) -> NDArray[np.int64]:
    """Cells x (1 + features): each cell's count, and its sum of clipped offsets, in `units`.

    One object changes one row, by a vector of integers that is no longer than `SENSITIVITY`.
    """
    (count_unit, offset_unit), centres = units(places.shape[1]), np.rint(places * GRID)

    def tally_block(block: slice) -> NDArray[np.int64]:
        rows = np.rint(points[block].astype(np.float64) * GRID)
        nearest = nearest_centres(rows, centres)
        offsets = rows - centres[nearest]
        lengths = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
        offsets *= (offset_unit / np.maximum(lengths, radius * GRID))[:, None]
        added = np.empty((len(rows), 1 + rows.shape[1]), np.int64)
        # Conversion rounds towards 0, which can only shorten an offset.
        added[:, 0], added[:, 1:] = count_unit, offsets
        ones, starts = np.ones(len(rows), np.int64), np.arange(len(rows) + 1)
        return np.asarray(csc_array((ones, nearest, starts), (len(centres), len(rows))) @ added)

    nothing = np.zeros((len(places), 1 + places.shape[1]), np.int64)
    return sum(blocks.stream(tally_block, feature_blocks(points)), nothing)


def _split(
    places: Floats, is_split: NDArray[np.bool_], step: float, rng: np.random.Generator
) -> Floats:
    directions = rng.standard_normal((int(is_split.sum()), places.shape[1]))
    steps = step * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    return np.vstack([places[~is_split], places[is_split] - steps, places[is_split] + steps])
