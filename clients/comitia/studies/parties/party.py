"""What the coordinator and the owners of a study can both do."""

import os
import secrets
from pathlib import Path

from comitia.client.connection import Connected, Connection
from comitia.protocol.studies import Event, Overlap, Overlaps, Study
from comitia.studies.parties.credentials import Credentials
from comitia.studies.parties.session import Session


class Party(Connected):
    """A participant in a study, who acts with the credentials in the file at `path`.

    The file is kept up to date. It names the service, so `url` is needed only if the service has
    moved.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        url: str | None = None,
        *,
        ca_file: str | Path | None = None,
        allow_http: bool = False,
    ) -> None:
        self.path = Path(path).expanduser().resolve()
        held = Credentials.load(self.path)
        self.name, self.terms = held.party, held.terms
        self.connection = Connection(url or held.url, ca_file=ca_file, allow_http=allow_http)
        self._session = Session(self.path, held, self.connection)

    def status(self) -> Study:
        """Ask who has joined and who has contributed.

        Returns:
            The `Study`, with its terms, its owners' states and its runs.
        """
        return self._session.read(Study, "")

    def overlaps(self) -> list[Overlap]:
        """Ask roughly how many objects the owners share.

        Returns:
            An `Overlap` for each owner. An owner gets only their own total, as of their last run.
        """
        return self._session.read(Overlaps, "/overlaps").overlaps

    def trail(self) -> list[Event]:
        """Read the audit trail.

        Returns:
            Each `Event`, the oldest first: who did what, and when.
        """
        return self._session.trail()

    def replace_token(self) -> None:
        """Revoke this party's token and take a new one, so that copies of the file stop working."""
        self._session.save(code=self._session.token(), token=secrets.token_urlsafe(32))
        self._session.trail()

    def save_url(self) -> None:
        """Write the `url` that this party was opened with into its file, if the study is found
        there."""
        self._session.send("GET", "/trail")
        self._session.save(url=self.url)
