"""A contribution under differential privacy: cells whose places and counts have noise."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from comitia.client.private_files import load_table, refusing_damaged, save_private_table
from comitia.labelspace.process_settings import single_threaded
from comitia.studies.by_schema.common_committee import CommonCommittee, OwnPoints
from comitia.studies.by_schema.noise import Noise
from comitia.studies.by_schema.partitions import MEMBERS
from comitia.studies.by_schema.private_cells import PrivateCells, private_cells
from comitia.studies.by_schema.private_disclosure import PrivateDisclosure
from comitia.studies.contributions.draft import Offer, Parcel
from comitia.studies.contributions.receipts import column_matrix, matrix_column
from comitia.tables.label_table import LabelTable, positions

FORMAT = "1"
"""The format of the file that keeps the cells."""


@dataclass(frozen=True)
class ByPrivateCells:
    common: CommonCommittee
    epsilon: float
    kept_in: Path | None = None
    """The folder that keeps the cells once they have been drawn. An audit needs none."""

    def draft(self, offer: Offer) -> "PrivateDraft":
        """The audit rests on a trial draw that is never sent.

        An owner who could judge the very cells that will leave might draw again until they looked
        right, and that choice would itself tell of the data.
        """
        with single_threaded():
            own = self.common.read(offer)
            trial = self.draw(own, offer.min_cell)
            partitions = self.common.partitions(b"audit")
            committee = LabelTable(partitions.label(trial.places), positions(MEMBERS))
            disclosure = PrivateDisclosure.of(
                own, self.common.schema, trial, self.epsilon, offer.min_cell, len(partitions.public)
            )
        return PrivateDraft(self, own, offer.min_cell, committee, disclosure, offer.secret)

    def audit(self, offer: Offer) -> PrivateDisclosure:
        return self.draft(offer).disclosure

    def draw(self, own: OwnPoints, min_cell: int) -> PrivateCells:
        noise = Noise.for_epsilon(self.epsilon)
        return private_cells(own.points, self.common.schema.spread, noise, min_cell)


@dataclass(frozen=True, repr=False)
class PrivateDraft:
    link: ByPrivateCells
    own: OwnPoints
    min_cell: int
    committee: LabelTable
    """The labels of the trial's cells, under a committee that needs no secret."""
    disclosure: PrivateDisclosure
    secret: bytes | None

    def pack(self, secret: bytes) -> Parcel:
        asked = f"{self.link.common.study}:{float(self.link.epsilon)}:{self.min_cell}".encode()
        name = hashlib.sha256(asked + self.own.digest).hexdigest()
        cells = self._cells(f"cells-{name}.arrow")
        parcel, _ = self.link.common.pack(secret, self.own, cells.places, cells.counts)
        # Two tables that both give no cell are still two draws of the noise.
        return replace(
            parcel, release=hashlib.sha256(name.encode() + cells.places.tobytes()).digest()
        )

    def _cells(self, file_name: str) -> PrivateCells:
        """The cells of these objects. They are drawn once, or the noise could be averaged away."""
        assert self.link.kept_in is not None
        path = self.link.kept_in / file_name
        if not path.exists():
            with single_threaded():
                drawn = self.link.draw(self.own, self.min_cell)
            columns = {"place": matrix_column(drawn.places), "count": drawn.counts}
            save_private_table(pa.table(columns, metadata={"format": FORMAT}), path)
        kept = load_table(path)
        with refusing_damaged(path):
            return PrivateCells(column_matrix(kept["place"]), kept["count"].to_numpy())
