"""Any integers -> dense codes: 1, 2, ... within each member, and 0 for "no label"."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comitia.labelspace import blocks
from comitia.labelspace.arrays import Integers
from comitia.protocol.errors import LimitExceeded

Codes = NDArray[np.unsignedinteger[Any]]

SPILL_BYTES = 2**27
SPARSE_ABOVE = 1_023
"""Labels up to this are told apart by counting; larger ones by sorting."""


def allocate(shape: tuple[int, int], top: int, scratch: Path | None) -> Codes:
    """Room for codes up to `top`: in memory, or in a nameless file when large."""
    dtype = np.dtype(np.uint8 if top < 256 else np.uint16)
    if scratch is None or shape[0] * shape[1] * dtype.itemsize <= SPILL_BYTES:
        return np.empty(shape, dtype)
    with tempfile.TemporaryFile(dir=scratch) as file:
        # Written out first: a full disk is then an OSError, where a mapped write is a SIGBUS.
        for rows in blocks.row_blocks(*shape):
            file.write(bytes((rows.stop - rows.start) * shape[1] * dtype.itemsize))
        file.flush()
        return np.asarray(np.memmap(file, dtype, "r+", shape=shape))


def shifted(labels: Integers, top: int, scratch: Path | None) -> Codes:
    """Small labels as codes that may have gaps: each plus one, and 0 for a negative one."""
    codes = allocate(labels.shape, top + 1, scratch)

    def shift(rows: slice) -> None:
        block = labels[rows]
        np.add(block, 1, out=codes[rows], dtype=codes.dtype, casting="unsafe")
        if block.min(initial=0) < -1:
            codes[rows][block < 0] = 0

    blocks.run(shift, blocks.row_blocks(*labels.shape))
    return codes


def distinct_values(labels: Integers, max_clusters: int) -> list[Integers]:
    """Each member's labels, sorted. It stops at the first block that passes the limit."""
    values = [np.empty(0, labels.dtype.newbyteorder("="))] * labels.shape[1]
    for rows in blocks.row_blocks(labels.shape[0], labels.shape[1] // 8):
        for member, column in enumerate(np.ascontiguousarray(labels[rows].T)):
            values[member] = np.union1d(values[member], column[column >= 0])
            check_clusters(len(values[member]), member, max_clusters)
    return values


def check_clusters(clusters: int, member: int, max_clusters: int) -> None:
    if clusters > max_clusters:
        raise LimitExceeded(
            "limit_exceeded",
            f"The limit is {max_clusters:,} clusters a member (max_clusters), and {{members}} has "
            "more. If it holds ids or measurements, leave it out.",
            members=[str(member)],
        )


def encode(labels: Integers, values: list[Integers], scratch: Path | None = None) -> Codes:
    """Each label's place in its member's sorted `values`, from 1; 0 if it is not among them."""
    codes = allocate(labels.shape, max(map(len, values), default=0), scratch)

    def place(rows: slice) -> None:
        columns = np.ascontiguousarray(labels[rows].T)
        coded = np.zeros(columns.shape, codes.dtype)
        for column, known, out in zip(columns, values, coded, strict=True):
            if len(known):
                # Mixed signs would be compared as floats, which confuses large labels.
                wanted, present = column.astype(np.uint64), known.astype(np.uint64)
                at = np.searchsorted(present, wanted).clip(max=len(known) - 1)
                out[:] = (at + 1) * ((present[at] == wanted) & (column >= 0))
        codes[rows] = coded.T

    blocks.run(place, blocks.row_blocks(*labels.shape))
    return codes
