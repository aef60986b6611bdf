"""The inner loops. Code `c` of member `j` owns slot `starts[j] + c` of a table; 0 is "no label".

Indices are unsigned, which spares numba a test for negative ones in every step.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from comitia.labelspace.compiled import LANES, add_lanes, kernel

Array = NDArray[Any]

TILE = 64


@kernel("codes u64:1 i32:1 f64:1 i64 i64 f64:2!")
def count(
    codes: Array, starts: Array, groups: Array, sizes: Array, first: int, last: int, out: Array
) -> None:
    """Add each row's size to `out[its group, its slots]`, for members `first` to `last`."""
    for i in range(codes.shape[0]):
        if groups[i] >= 0:
            row, totals, size = codes[i], out[groups[i]], sizes[i]
            for j in range(np.uint64(first), np.uint64(last)):
                totals[starts[j] + row[j]] += size


@kernel("codes u64:1 f32:2! f32:2! i64")
def carry(codes: Array, starts: Array, table: Array, rows: Array, to_rows: int) -> None:
    """Add each slot's line of `table` to the `rows` that have it, or the other way round.

    Both are a multiple of `LANES` wide. Members are the outer loop of a tile of rows, so that no
    addition waits for the one before it.
    """
    width = table.shape[1]
    for tile in range(0, codes.shape[0], TILE):
        for j in range(codes.shape[1]):
            for lane in range(0, width, LANES):
                start = np.int64(starts[j]) * width + lane
                for i in range(np.uint64(tile), np.uint64(min(tile + TILE, codes.shape[0]))):
                    slot, row = start + np.int64(codes[i, j]) * width, np.int64(i) * width + lane
                    if to_rows:
                        add_lanes(rows, row, table, slot)
                    else:
                        add_lanes(table, slot, rows, row)


@kernel("codes u64:1 u64:1 u64:1!")
def add_up(codes: Array, starts: Array, values: Array, out: Array) -> None:
    """Sum one integer a slot over each row. The sum wraps, and the members' order cannot matter."""
    for i in range(codes.shape[0]):
        row, total = codes[i], np.uint64(0)
        for j in range(len(row)):
            total += values[starts[j] + row[j]]
        out[i] = total


@kernel("u8:2! u64:1 u8:1", "u16:2! u64:1 u16:1")
def recode(codes: Array, starts: Array, new_codes: Array) -> None:
    """Replace each code by its slot's new one."""
    for i in range(codes.shape[0]):
        row = codes[i]
        for j in range(len(row)):
            row[j] = new_codes[starts[j] + row[j]]


@kernel("codes u64:1 u64:1! u32:1!")
def invert(codes: Array, starts: Array, ends: Array, holders: Array) -> None:
    """List the rows of each slot; slot `s` gets `holders[ends[s] : ends[s + 1]]`."""
    one = np.uint64(1)
    for row in codes:
        for j in range(len(row)):
            ends[starts[j] + row[j] + one + one] += one
    for slot in range(1, len(ends)):
        ends[slot] += ends[slot - 1]
    for i, row in enumerate(codes):
        for j in range(len(row)):
            after = starts[j] + row[j] + one
            holders[ends[after]] = i
            ends[after] += one


@kernel("codes u64:1 f32:1 u64:1 u32:1 f32:2!")
def agree(
    codes: Array, starts: Array, weights: Array, ends: Array, holders: Array, out: Array
) -> None:
    """`out[i, n]` sums the weights of row `i`'s slots that row `n` holds too.

    Only pairs that share a slot are visited, which for members of k clusters is one in k.
    """
    for i in range(len(codes)):
        row, totals = codes[i], out[i]
        for n in range(len(totals)):
            totals[n] = 0
        for j in range(len(row)):
            slot = starts[j] + row[j]
            weight = weights[slot]
            if weight:
                for holder in holders[ends[slot] : ends[slot + np.uint64(1)]]:
                    totals[holder] += weight
