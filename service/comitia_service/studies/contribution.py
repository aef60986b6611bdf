"""An owner's upload as arrays, and the checks that it must pass. This runs in a worker."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from comitia.labelspace.cells import find_cells
from comitia.labelspace.committee import Committee
from comitia.protocol.errors import InvalidInput
from comitia.protocol.limits import Limits
from comitia.protocol.studies import CODE, CODE_BYTES, PSEUDONYM, PSEUDONYM_BYTES, FixedTerms
from comitia_service.studies.run_inputs import Stored, changed


@dataclass(frozen=True)
class Contributed:
    pseudonyms: NDArray[np.bytes_]
    labels: NDArray[np.int16]
    """A row for each pseudonym, then the reference rows."""

    @property
    def reference(self) -> NDArray[np.int16]:
        return self.labels[len(self.pseudonyms) :]

    @classmethod
    def of(cls, stored: Stored, terms: FixedTerms) -> Self:
        try:
            return cls.open(stored.path, stored.contribution.members, terms)
        except FileNotFoundError:
            raise changed() from None

    @classmethod
    def open(cls, path: Path, members: int, terms: FixedTerms) -> Self:
        n_reference = terms.reference.rows if terms.reference else 0
        row_bytes = members * CODE_BYTES
        own_bytes = path.stat().st_size - n_reference * row_bytes
        objects, rest = divmod(own_bytes, PSEUDONYM_BYTES + row_bytes)
        if rest or objects < 1:
            raise InvalidInput(
                "invalid_contribution",
                f"The body's length does not fit {members} members and {n_reference} reference "
                "rows. Send the pseudonyms, 16 bytes each, and then the rows of 16-bit codes.",
            )
        pseudonyms = np.memmap(path, PSEUDONYM, "r", shape=objects)
        labels = np.memmap(path, CODE, "r", pseudonyms.nbytes, (objects + n_reference, members))
        return cls(np.asarray(pseudonyms), np.asarray(labels))


def check_contribution(path: Path, members: int, terms: FixedTerms, limits: Limits) -> int:
    """Refuse an upload that breaks the terms, whichever client made it. Returns its objects."""
    sent = Contributed.open(path, members, terms)
    objects = len(sent.pseudonyms)
    limits.check_shape(objects, members)
    if (sent.pseudonyms[1:] <= sent.pseudonyms[:-1]).any():
        raise InvalidInput(
            "invalid_contribution", "The pseudonyms must all differ, and be in ascending order."
        )
    if sent.labels.min() < -1 or sent.labels.max() >= len(sent.labels):
        raise InvalidInput(
            "invalid_contribution", "Number each member's codes from 0, with -1 for no label."
        )
    # An empty row would earn the others' verdict on an object and give nothing for it.
    if sent.labels[:objects].max(axis=1).min() < 0:
        raise InvalidInput(
            "invalid_contribution", "A row has no label at all. Leave out the objects without one."
        )
    own = Committee.from_labels(
        sent.labels[:objects], max_clusters=limits.max_clusters, scratch=path.parent
    )
    if find_cells(own).sizes.min() < terms.min_cell:
        raise InvalidInput(
            "cell_too_small",
            f"Some rows of labels are shared by fewer than {terms.min_cell} objects (min_cell). "
            "Fuse the cells first, as the client does.",
        )
    return objects
