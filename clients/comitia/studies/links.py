"""The ways in which a study's owners are linked. `comitia_service.studies.links` joins them."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure
from comitia.protocol.tables import TableOptions
from comitia.studies.credentials import Credentials
from comitia.studies.ids import by_place, spell
from comitia.studies.preparation import Holdings, Rows
from comitia.studies.pseudonyms import fingerprint, linking_key, pseudonymise
from comitia.studies.reference import PublicRows, label_reference
from comitia.tables.sources import Source


class Identities(NamedTuple):
    ids: pa.Array
    """As the owner will get them back."""
    spellings: pa.Array
    """What their pseudonyms are made from."""
    notes: list[str]


class Disguise(NamedTuple):
    pseudonyms: NDArray[np.bytes_]
    public_order: Rows
    fingerprint: str


class Link(Protocol):
    @property
    def has_public_rows(self) -> bool:
        """They are not fused, so members can be finer than the owner's cells."""

    def identify(self, ids: pa.Array | None, objects: int) -> Identities:
        """Check the owner's ids, if the link needs any."""

    def public_rows(self, own: Holdings, given: Source, table: TableOptions) -> PublicRows | None:
        """The rows that every owner labels besides their own. `given` may hold the labels."""

    def disguise(self, spellings: pa.Array, secret: bytes) -> Disguise:
        """Everything that depends on the linking secret."""


def link_of(held: Credentials) -> Link:
    return ByReference(held) if held.reference else ByIds(held)


@dataclass(frozen=True)
class ByIds:
    held: Credentials
    has_public_rows = False

    def identify(self, ids: pa.Array | None, objects: int) -> Identities:
        if ids is None:
            cure = Cure("To name their column", "id_column")
            raise InvalidInput("no_ids", "A study links objects by their ids.", cure)
        return Identities(ids, *spell(ids, self.held.terms))

    def public_rows(self, own: Holdings, given: Source, table: TableOptions) -> None:
        if given is not None:
            raise InvalidInput("bad_options", "This study has no reference set to label.")

    def disguise(self, spellings: pa.Array, secret: bytes) -> Disguise:
        key = linking_key(secret, self.held.study)
        return Disguise(pseudonymise(spellings.to_pylist(), key), np.arange(0), fingerprint(key))


@dataclass(frozen=True)
class ByReference:
    held: Credentials
    has_public_rows = True

    def identify(self, ids: pa.Array | None, objects: int) -> Identities:
        """Pseudonyms only shuffle the rows here, so no id goes into them."""
        places = by_place(objects)
        return Identities(places if ids is None else ids, places, [])

    def public_rows(self, own: Holdings, given: Source, table: TableOptions) -> PublicRows:
        assert self.held.reference is not None
        return label_reference(
            self.held.reference.table(), own.committee, own.features, given, table
        )

    def disguise(self, spellings: pa.Array, secret: bytes) -> Disguise:
        held = self.held
        assert held.reference is not None
        own, shared = (linking_key(secret, s) for s in (f"{held.study}:{held.party}", held.study))
        pseudonyms, order = (
            pseudonymise(spellings.to_pylist(), own),
            np.arange(len(held.reference.rows)),
        )
        if held.terms.version == 1:
            return Disguise(pseudonyms, order, fingerprint(own))
        # The operator may well have the public rows, but now cannot tell whose labels are whose.
        order = np.argsort(pseudonymise((f"reference:{row}" for row in order), shared))
        return Disguise(pseudonyms, order, fingerprint(shared))
