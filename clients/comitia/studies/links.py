"""The ways in which a study's owners are linked. `comitia_service.studies.links` joins them."""

from typing import Protocol

from comitia.studies.credentials import Credentials
from comitia.studies.draft import Draft, Offer
from comitia.studies.schemas.link import BySchema
from comitia.studies.shared_rows import ByIds, ByReference


class Link(Protocol):
    def draft(self, offer: Offer) -> Draft:
        """Check what an owner offers, and make of it what may leave."""


def link_of(held: Credentials, offer: Offer) -> Link:
    if held.features:
        return BySchema(held.study, held.features)
    if held.reference:
        return BySchema.around(held.reference, held.study, offer) or ByReference(held)
    return ByIds(held)
