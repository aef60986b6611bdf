"""A committee as the reader returns it: integer codes, and what they stand for."""

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Notice
from comitia.protocol.tables import TableOptions

Codes = NDArray[np.integer[Any]]
Vocabulary = list[list[str] | None]
"""For each member, the label that each code stands for; None where labels are their own codes."""

BLOCK_ROWS = 2**13


def code_type(count: int) -> np.dtype[np.signedinteger[Any]]:
    """The narrowest type that holds the codes 0..count-1 and -1."""
    return np.min_scalar_type(-max(count, 1))


def positions(count: int) -> list[str]:
    """The names of columns that have none."""
    return [str(position) for position in range(count)]


def by_rows(columns: list[Codes]) -> Codes:
    """Columns side by side. A block at a time stays in the cache, and needs no second copy."""
    matrix = np.empty((len(columns[0]), len(columns)), np.result_type(*{c.dtype for c in columns}))
    for start in range(0, len(matrix), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        matrix[rows] = np.stack([column[rows] for column in columns]).T
    return matrix


@dataclass(frozen=True, eq=False)
class LabelTable:
    """`codes` is objects x members, negative for "no label". It may be a read-only memory map."""

    codes: Codes
    members: list[str]
    ids: pa.Array | None = None
    vocabulary: Vocabulary | None = None
    notices: list[Notice] = field(default_factory=list)
    id_column: str | None = None
    _: KW_ONLY
    index: Any = None
    """What pandas calls the rows, if they came from it."""
    matched: int | None = None
    """If several tables were joined: how many ids all of them had."""
    options: TableOptions | None = None
    """What it was read with."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.codes.shape

    def __len__(self) -> int:
        return len(self.codes)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Codes:
        return (np.array if copy else np.asarray)(self.codes, dtype=dtype)

    def __repr__(self) -> str:
        return f"<LabelTable: {len(self):,} objects x {len(self.members):,} members>"

    def select(self, members: list[int]) -> Self:
        """The table of the members at these positions."""
        leading = members == list(range(len(members)))  # As in scores; a view then spares a copy.
        return replace(
            self,
            codes=self.codes[:, : len(members)] if leading else self.codes.take(members, axis=1),
            members=[self.members[member] for member in members],
            vocabulary=self.vocabulary and [self.vocabulary[member] for member in members],
        )

    def recoded(self, vocabulary: Vocabulary | None) -> Self:
        """These rows in the codes of an earlier table. A label that it never saw abstains."""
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


def _recode(codes: Codes, labels: list[str] | None, earlier: list[str] | None) -> Codes:
    if labels is None:
        labels = positions(int(codes.max()) + 1)
    if earlier is None:
        new = [int(label) if label.isdecimal() and len(label) < 10 else -1 for label in labels]
    else:
        known = {label: code for code, label in enumerate(earlier)}
        new = [known.get(label, -1) for label in labels]
    lookup = np.array([*new, -1], code_type(max(new, default=0) + 1))
    return lookup[np.maximum(codes.astype(np.int64), -1)]
