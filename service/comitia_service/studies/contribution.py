"""An owner's upload as arrays, and what several are joined into. This runs in a worker."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from comitia.protocol.errors import InvalidInput
from comitia.protocol.studies import CODE, CODE_BYTES, COUNT, PSEUDONYM, Contribution, FixedTerms
from comitia_service.studies.run_inputs import RunInputs, Stored, changed

NAMED_ROW = np.dtype([("name", "<u8"), ("row", "<i4")])
"""What a run keeps of an owner's rows, since their contribution may be replaced."""


@dataclass(frozen=True)
class Contributed:
    heads: NDArray[Any]
    """A pseudonym for each object, or a count for each cell."""
    labels: NDArray[np.int16]
    """A row for each of them, then the reference rows."""

    @property
    def reference(self) -> NDArray[np.int16]:
        return self.labels[len(self.heads) :]

    @classmethod
    def of(cls, stored: Stored, n_reference: int) -> Self:
        head = PSEUDONYM if stored.contribution.cells is None else COUNT
        try:
            return cls.open(stored.path, stored.contribution.members, head, n_reference)
        except FileNotFoundError:
            raise changed() from None

    @classmethod
    def open(cls, path: Path, members: int, head: str, n_reference: int) -> Self:
        head_bytes, row_bytes = np.dtype(head).itemsize, members * CODE_BYTES
        rows, rest = divmod(path.stat().st_size - n_reference * row_bytes, head_bytes + row_bytes)
        # An owner who is too small for a private study's noise sends no cell.
        if rest or rows < (0 if head == COUNT else 1):
            raise InvalidInput(
                "invalid_contribution",
                f"The body's length does not fit {members} members and {n_reference} reference "
                f"rows. Send the pseudonyms or counts, {head_bytes} bytes each, and then the rows "
                "of 16-bit codes.",
            )
        body = np.asarray(np.memmap(path, "u1", "r")) if rows + n_reference else np.empty(0, "u1")
        heads, labels = np.split(body, [rows * head_bytes])
        return cls(heads.view(head), labels.view(CODE).reshape(-1, members))


@dataclass(frozen=True)
class Joined:
    inputs: RunInputs
    shape: tuple[int, int]
    highest: int
    labels: Callable[[slice], NDArray[np.int16]]
    """A block of the matrix, which is never held whole."""
    weights: list[float] | None
    """The members'."""
    rows: dict[str, NDArray[Any]]
    """Where each owner's own rows are, in the order sent."""
    kept: Callable[[str], NDArray[Any]]
    """An owner's records, which begin as `NAMED_ROW` does."""
    counts: NDArray[np.int32] | None = None
    """The objects that each row up to the reference rows accounts for, unless that is one."""
    k: int | None = None
    """The number of clusters, if the link has chosen it."""


def public_rows(terms: FixedTerms) -> int:
    """How many rows at the end of a contribution, and of the joined matrix, are nobody's."""
    return terms.reference.rows if terms.reference else 0


def sides(stored: dict[str, Stored], mark: Callable[[Contribution], Hashable]) -> str:
    """The owners, gathered by a mark that should be the same for all. Empty if it is."""
    alike = defaultdict(list)
    for name, (contribution, _) in stored.items():
        alike[mark(contribution)].append(name)
    if len(alike) == 1:
        return ""
    return " against ".join(", ".join(names) for names in alike.values())
