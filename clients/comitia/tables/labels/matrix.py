"""The short way for a matrix of small whole numbers, whose labels are their own codes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from comitia.labelspace.arrays import Integers, code_type
from comitia.labelspace.blocks import row_blocks
from comitia.protocol.limits import MOST_CLUSTERS
from comitia.protocol.tables import TableOptions
from comitia.tables.label_table import LabelTable, Vocabulary, positions
from comitia.tables.labels.coding import SIGNS, declared_missing
from comitia.tables.labels.review import oddly_numbered, signs_notice, too_varied

SAMPLE_ROWS = 2_000


@np.errstate(invalid="ignore")  # A signalling NaN is "no label" like any other.
def own_codes(matrix: NDArray[Any], options: TableOptions) -> LabelTable | None:
    """The matrix as a committee, or None if its values need the full rules.

    A matrix of integers is copied only if some of its values must change.
    """
    if matrix.dtype.kind not in "iuf" or not matrix.dtype.isnative:
        return None
    declared = [
        int(code) for code in declared_missing(options) if code.isdecimal() and len(code) < 6
    ]
    if matrix.dtype.itemsize == 1:
        largest = int(np.iinfo(matrix.dtype).max)
    else:
        # Values larger than any numbering of these objects' clusters may be measurements. They are
        # recoded, so that they are not sent as they are.
        top = np.fmax.reduce(matrix, axis=None)
        if not -1 <= float(top) < max(256, min(2 * len(matrix), MOST_CLUSTERS + 1)):
            return None
        largest = int(top)

    signed = _signed_columns(matrix) if options.missing is None else []
    codes = matrix
    if matrix.dtype.kind == "f" or declared or signed:
        codes = np.empty(matrix.shape, code_type(largest + 1))
        for rows in row_blocks(*matrix.shape):
            block = matrix[rows]
            if matrix.dtype.kind == "f" and _has_fractions(block):
                return None
            labelled = (block >= 0) & ~np.isin(block, declared)
            codes[rows] = -1
            np.copyto(codes[rows], block, "unsafe", where=labelled)
            codes[rows, signed] += block[:, signed] == -1

    members = positions(matrix.shape[1])
    vocabulary: Vocabulary = [SIGNS if m in signed else None for m in range(len(members))]
    notices = signs_notice([members[member] for member in signed])
    return LabelTable(codes, members, vocabulary=vocabulary if signed else None, notices=notices)


def may_hold_measurements(table: LabelTable) -> bool:
    """Whether a sample of rows looks like measurements. If so, the full rules decide."""
    step = len(table) // SAMPLE_ROWS + 1
    for column in table.codes[::step].T:
        labelled = column[column >= 0]
        labels = list(map(str, np.unique(labelled).tolist()))
        if oddly_numbered(labels) or too_varied(labels, len(labelled), len(column), bare=True):
            return True
    return False


def _has_fractions(block: NDArray[Any]) -> bool:
    return bool((np.floor(block) < block).any() or np.isinf(block).any())


def _signed_columns(matrix: Integers) -> list[int]:
    """The columns that hold only -1 and 1. A few rows rule out nearly all other columns."""
    if matrix.dtype.kind == "u":
        return []
    columns = np.arange(matrix.shape[1])
    low = high = np.zeros(len(columns), bool)
    for rows in [slice(None, None, len(matrix) // 64 + 1), *row_blocks(*matrix.shape)]:
        block = matrix[rows][:, columns]
        minus, plus = block == -1, block == 1
        only = (minus | plus | (block != block)).all(axis=0)
        low, high = (low | minus.any(axis=0))[only], (high | plus.any(axis=0))[only]
        columns = columns[only]
        if not len(columns):
            break
    return list(columns[low & high].tolist())
