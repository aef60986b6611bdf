"""What an owner keeps of a contribution, to turn a result back into their own terms."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from comitia.client.private_files import load_table, save_private_table
from comitia.protocol.errors import ComitiaError, InvalidInput, NotFound
from comitia.protocol.upgrades import upgrade_study_receipt
from comitia.studies.agreed.schema import Schema
from comitia.studies.contributions.origin import Origin
from comitia.tables.feature_table import FeatureTable

FORMAT = 3
"""A receipt that states no format has format 1. In format 3, no object need have a place."""


@dataclass(frozen=True)
class OwnRows:
    """The owner's own features, in a study whose result is for groups of objects.

    Each object is placed by its features once the groups' clusters are known.
    """

    schema: Schema
    seed: bytes
    """The seed of the common committee."""
    public: NDArray[np.float32]
    """The points of any reference rows, in the order sent."""
    offsets: NDArray[np.float32]
    """Objects x features: each value minus the schema's centre."""
    observed: NDArray[np.float32]
    """Each object's share of features that had a value."""

    @property
    def table(self) -> FeatureTable:
        return replace(self.schema.table(self.offsets), observed=self.observed)

    @classmethod
    def of(cls, table: pa.Table, notes: dict[bytes, bytes]) -> Self:
        schema = Schema.model_validate_json(notes[b"schema"])
        offsets = column_matrix(table["offsets"]).reshape(len(table), len(schema.centre))
        public = np.frombuffer(notes.get(b"public", b""), "<f4").reshape(-1, offsets.shape[1])
        seed = bytes.fromhex(notes[b"seed"].decode())
        return cls(schema, seed, public.copy(), offsets, table["given"].to_numpy())


class Unfused(NamedTuple):
    """Each object's labels as the owner made them, and whether fusion changed any."""

    codes: NDArray[Any]
    changed: NDArray[np.bool_]


@dataclass(frozen=True)
class StudyReceipt:
    """What a contribution leaves behind, with one entry for each row of the owner's table."""

    ids: pa.Array
    places: NDArray[np.int32]
    """Each object's row in the contribution, or -1 if it has none, as in a private study."""
    n_labels: NDArray[np.int32]
    origin: Origin
    rows: OwnRows | None = None
    unfused: Unfused | None = None

    @classmethod
    def load(cls, path: Path, sent: int) -> Self:
        """`sent` is the number of rows of the contribution that the result has labels for."""
        if not path.exists():
            raise NotFound(
                "no_receipt",
                f"The ids can be put back only with the receipt that contributing left in "
                f"{path.parent.name}. Keep that folder beside the invitation.",
            )
        try:
            table = load_table(path)
            notes = table.schema.metadata or {}
            known = int(notes.get(b"format", 1)) <= FORMAT
            places, n_labels = (table[name].to_numpy() for name in ("place", "n_labels"))
            rows = OwnRows.of(table, notes) if known and b"schema" in notes else None
            own = np.arange(sent - (len(rows.public) if rows and sent else 0))
            if known and np.array_equal(np.unique(places[places != -1]), own):
                stored = json.loads(notes.get(b"origin", b"{}"))
                origin = Origin.model_validate(upgrade_study_receipt(stored))
                unfused = None
                if "codes" in table.column_names:
                    unfused = Unfused(column_matrix(table["codes"]), table["changed"].to_numpy())
                return cls(table["id"].combine_chunks(), places, n_labels, origin, rows, unfused)
        except (pa.ArrowException, ComitiaError, KeyError, ValueError):
            pass
        raise InvalidInput(
            "damaged_receipt",
            f"The receipt {path} is damaged, or from a newer Comitia. Put back a copy of it, or "
            "contribute the same data in the same way, which writes it again.",
        )

    def save(self, path: Path) -> None:
        columns = {"id": self.ids, "place": self.places, "n_labels": self.n_labels}
        notes: dict[str, str | bytes] = {
            "format": str(FORMAT),
            "origin": self.origin.model_dump_json(exclude_defaults=True),
        }
        if rows := self.rows:
            columns |= {"offsets": matrix_column(rows.offsets), "given": rows.observed}
            notes |= {"schema": rows.schema.model_dump_json(), "seed": rows.seed.hex()}
            notes["public"] = rows.public.astype("<f4").tobytes()
        if own := self.unfused:
            columns |= {"codes": matrix_column(own.codes), "changed": own.changed}
        save_private_table(pa.table(columns, metadata=notes), path)


def matrix_column(matrix: NDArray[Any]) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])


def column_matrix(column: pa.ChunkedArray) -> NDArray[Any]:
    return np.array(column.combine_chunks().flatten()).reshape(len(column), column.type.list_size)
