"""A committee as the reader returns it: integer codes, and what they stand for."""

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from comitia.labelspace.arrays import Integers, code_type
from comitia.labelspace.blocks import row_blocks
from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Notice
from comitia.protocol.tables import TableOptions

Vocabulary = list[list[str] | None]
"""For each member, the label that each code stands for; None where labels are their own codes."""

BLOCK_ROWS = 2**13


def positions(count: int) -> list[str]:
    """The names of columns that have none."""
    return [str(position) for position in range(count)]


def by_rows(columns: list[Integers]) -> Integers:
    """The columns side by side in one row-major matrix.

    The matrix is filled a block at a time, which stays in the cache and needs no second copy.
    """
    matrix = np.empty((len(columns[0]), len(columns)), np.result_type(*{c.dtype for c in columns}))
    for rows in row_blocks(len(matrix), 1, block_work=BLOCK_ROWS):
        matrix[rows] = np.stack([column[rows] for column in columns]).T
    return matrix


@dataclass(frozen=True, eq=False)
class LabelTable:
    """A committee as integer codes, with its ids and names. `read_labels` returns one.

    Attributes:
        codes: Objects x members, negative for "no label". It may be a read-only memory map.
        members: The members' names.
        ids: The objects' ids as an Arrow array, or None.
        vocabulary: For each member, the label that each code stands for.
        notices: Warnings about how the table was read.
    """

    codes: Integers
    members: list[str]
    ids: pa.Array | None = None
    vocabulary: Vocabulary | None = None
    notices: list[Notice] = field(default_factory=list)
    id_column: str | None = None
    _: KW_ONLY
    index: Any = None
    """The pandas index of the rows, if they came from pandas."""
    matched: int | None = None
    """If several tables were joined: how many ids were in all of them."""
    options: TableOptions | None = None
    """The options that the table was read with."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.codes.shape

    def __len__(self) -> int:
        return len(self.codes)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Integers:
        return (np.array if copy else np.asarray)(self.codes, dtype=dtype)

    def __repr__(self) -> str:
        return f"<LabelTable: {len(self):,} objects x {len(self.members):,} members>"

    def columns(self) -> list[pa.Array]:
        """Each member's labels as an Arrow array, with null for "no label"."""
        columns = [pa.array(codes, mask=codes < 0) for codes in self.codes.T]
        for member, labels in enumerate(self.vocabulary or []):
            if labels is not None:
                columns[member] = pa.array(labels, pa.string()).take(columns[member])
        return columns

    def select(self, members: list[int]) -> Self:
        """The table of the members at these positions."""
        # The leading columns can be a view, which spares a copy.
        leading = members == list(range(len(members)))
        return replace(
            self,
            codes=self.codes[:, : len(members)] if leading else self.codes.take(members, axis=1),
            members=[self.members[member] for member in members],
            vocabulary=self.vocabulary and [self.vocabulary[member] for member in members],
        )

    def recoded(self, vocabulary: Vocabulary | None) -> Self:
        """These rows in an earlier table's codes. A label that it lacked becomes "no label"."""
        count = len(self.members)
        if vocabulary is not None and len(vocabulary) != count:
            raise InvalidInput(
                "members_differ",
                f"The new rows have {count} members and the earlier table had {len(vocabulary)}. "
                "Give the same members in the same order.",
            )
        if vocabulary == self.vocabulary:
            return self
        unnamed: Vocabulary = [None] * count
        columns = map(_recode, self.codes.T, self.vocabulary or unnamed, vocabulary or unnamed)
        return replace(self, codes=by_rows(list(columns)), vocabulary=vocabulary)


def _recode(codes: Integers, labels: list[str] | None, earlier: list[str] | None) -> Integers:
    if labels is None:
        labels = positions(int(codes.max()) + 1)
    if earlier is None:
        new = [int(label) if label.isdecimal() and len(label) < 10 else -1 for label in labels]
    else:
        known = {label: code for code, label in enumerate(earlier)}
        new = [known.get(label, -1) for label in labels]
    lookup = np.array([*new, -1], code_type(max(new, default=0) + 1))
    return lookup[np.maximum(codes.astype(np.int64), -1)]
