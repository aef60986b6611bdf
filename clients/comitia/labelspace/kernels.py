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


@kernel("codes u64:1 f32:2 f32:2!")
def look_up(codes: Array, starts: Array, table: Array, rows: Array) -> None:
    """Add each slot's line of `table` to the `rows` that have it. Both are whole `LANES` wide.

    Four members at a time visit a tile of rows: their lines stay in cache, and a row is written
    once for all four. Slot 0 is empty, and stands in for members past the last.
    """
    members, width = codes.shape[1], np.uint64(table.shape[1])

    def place(j: int) -> Any:
        column, step = np.uint64(min(j, members - 1)), width * np.uint64(j < members)
        return column, starts[column] * step, step

    def line(i: Any, member: Any) -> Any:
        column, start, step = member
        return start + codes[i, column] * step

    for tile in range(0, len(codes), TILE):
        for j in range(0, members, 4):
            a, b, c, d = place(j), place(j + 1), place(j + 2), place(j + 3)
            for i in range(np.uint64(tile), np.uint64(min(tile + TILE, len(codes)))):
                p, q, r, s, lane = line(i, a), line(i, b), line(i, c), line(i, d), np.uint64(0)
                while lane < width:
                    add_lanes(
                        rows, i * width + lane, table, (p + lane, q + lane, r + lane, s + lane)
                    )
                    lane += np.uint64(LANES)


@kernel("codes u64:1 f32:2 f32:2!")
def spread(codes: Array, starts: Array, rows: Array, table: Array) -> None:
    """The reverse of `look_up`: add each of the `rows` to its slots' lines of `table`."""
    width = np.uint64(table.shape[1])
    for i in range(np.uint64(len(codes))):
        for j in range(np.uint64(codes.shape[1])):
            line, lane = (starts[j] + codes[i, j]) * width, np.uint64(0)
            while lane < width:
                add_lanes(table, line + lane, rows, (i * width + lane,))
                lane += np.uint64(LANES)


@kernel("f32:2~")
def greatest(sums: Array) -> Array:
    """`sums.argmax(axis=1)`, at which NumPy is ten times slower when the rows are short."""
    out = np.empty(len(sums), np.int32)
    for i in range(len(sums)):
        best, top = 0, sums[i, 0]
        for column in range(1, sums.shape[1]):
            best = column if sums[i, column] > top else best
            top = max(top, sums[i, column])
        out[i] = best
    return out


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
