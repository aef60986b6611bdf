"""The ways in which a study's owners are linked, as the service joins their labels."""

from pathlib import Path
from typing import Protocol

from comitia.protocol.limits import Limits
from comitia.protocol.studies import FixedTerms, Overlap, RunParameters, Upload
from comitia_service.studies.contribution import Joined
from comitia_service.studies.counted_cells import BySchema
from comitia_service.studies.run_inputs import Stored
from comitia_service.studies.shared_rows import link_by_rows


class Link(Protocol):
    def check(self, path: Path, upload: Upload, limits: Limits) -> dict[str, int]:
        """Refuse an upload that breaks the terms. Returns the sizes in its `Contribution`."""

    def overlaps(self, stored: dict[str, Stored]) -> list[Overlap]:
        """What the coordinator may be told of the objects that owners share."""

    def join(self, stored: dict[str, Stored], asked: RunParameters) -> Joined:
        """One label matrix, if these contributions can make one."""


def link_of(terms: FixedTerms) -> Link:
    return BySchema(terms) if terms.link == "schema" else link_by_rows(terms)
