"""Who is told why the database or the blob store failed."""

import logging

from comitia.protocol.errors import ComitiaError, Unavailable
from comitia_service.runtime.logs import fields
from comitia_service.settings import CannotStart

log = logging.getLogger(__name__)

NO_ANSWER = "no answer within COMITIA_STORE_SECONDS"


class Failures:
    """Until the store is open, the cause ends the command. After that it goes to the log.

    A caller never sees it, since it may name hosts, roles and buckets.
    """

    def __init__(self) -> None:
        self.opening = True

    def of(self, part: str, cause: object, cure: str) -> ComitiaError:
        line = " ".join(str(cause).partition("\n")[0].split()).rstrip(".")
        if self.opening:
            return CannotStart(f"Cannot use the {part}: {line}. {cure}")
        log.error(f"The {part} failed", extra=fields(cause=line))
        return Unavailable("store_unavailable", f"The {part} failed. Try again.")
