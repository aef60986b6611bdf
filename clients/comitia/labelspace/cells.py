"""Cells: the objects that share a whole row of labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comitia.labelspace.arrays import Labels
from comitia.labelspace.committee import Committee

Hashes = NDArray[np.uint64]


@dataclass(frozen=True)
class Cells:
    of_row: Labels
    """Each row's cell."""
    rows: Labels
    """Each cell's first row."""
    sizes: Labels
    """The rows in each cell."""

    def __len__(self) -> int:
        return len(self.rows)


def mix(values: NDArray[Any], seed: int = 0) -> Hashes:
    """SplitMix64: integers -> hashes that behave as if random."""
    z = values.astype(np.uint64) + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(z ^ (z >> np.uint64(31)))


def row_hashes(committee: Committee, voting: NDArray[np.bool_] | None = None) -> Hashes:
    """64 bits that tell rows apart, by the `voting` members or by all. An empty row gets 0.

    Among 20 million different rows, two share a hash about once in 100,000 committees.
    """
    keys = mix(np.arange(len(committee.member_of)))
    return committee.add_up(keys if voting is None else keys * voting[committee.member_of])


def group(keys: Hashes) -> Cells:
    """Gather the rows with equal keys; cells are numbered in the order of their keys."""
    # Sorting is several times faster than `argsort`, so each row's number rides in its key's low
    # bits. A stable sort, quick on what is nearly in order, mends the few that this misplaces.
    low = np.uint64(2 ** len(keys).bit_length() - 1)
    order = (np.sort(keys & ~low | np.arange(len(keys), dtype=np.uint64)) & low).astype(np.int32)
    ordered = keys[order]
    mended = np.argsort(ordered, kind="stable")
    order, ordered = order[mended], ordered[mended]
    opens = np.ones(len(keys), np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=opens[1:])
    starts = np.flatnonzero(opens)
    of_row = np.empty(len(keys), np.int32)
    of_row[order] = np.cumsum(opens, dtype=np.int32) - 1
    sizes = np.diff(starts, append=len(keys)).astype(np.int32)
    return Cells(of_row, order[starts], sizes)


def find_cells(committee: Committee) -> Cells:
    return group(row_hashes(committee))
