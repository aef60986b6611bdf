"""What an owner keeps of a contribution, to turn a result back into their own terms."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from comitia.client.receipts import keep_table, load_table
from comitia.protocol.errors import ComitiaError, InvalidInput, NotFound

FORMAT = 2
"""Format 1 states none."""


@dataclass(frozen=True)
class StudyReceipt:
    """One entry an object, in the order of the owner's file."""

    ids: pa.Array
    places: NDArray[np.int32]
    """Its row in the contribution, or -1 if it was not sent."""
    n_labels: NDArray[np.int32]

    @classmethod
    def load(cls, path: Path, sent: int) -> Self:
        """`sent` is the number of rows in the contribution."""
        if not path.exists():
            raise NotFound(
                "no_receipt",
                f"The ids can be put back only with the receipt that contributing left in "
                f"{path.parent.name}. Keep that folder beside the invitation.",
            )
        try:
            table = load_table(path)
            known = int((table.schema.metadata or {}).get(b"format", 1)) <= FORMAT
            places, n_labels = (table[name].to_numpy() for name in ("place", "n_labels"))
            if known and np.array_equal(np.sort(places[places != -1]), np.arange(sent)):
                return cls(table["id"].combine_chunks(), places, n_labels)
        except (pa.ArrowException, ComitiaError, KeyError, ValueError):
            pass
        raise InvalidInput(
            "damaged_receipt",
            f"The receipt {path} is damaged, or from a newer Comitia. Put back a copy of it, or "
            "contribute the same data in the same way, which writes it again.",
        )

    def save(self, path: Path) -> None:
        columns = {"id": self.ids, "place": self.places, "n_labels": self.n_labels}
        keep_table(pa.table(columns, metadata={"format": str(FORMAT)}), path)
