"""What the coordinator and the owners of a study can both do."""

import os
import secrets
from pathlib import Path

from comitia.client.connection import Connected, Connection
from comitia.protocol.studies import Event, Overlap, Overlaps, Study
from comitia.studies.credentials import Credentials
from comitia.studies.session import Session


class Party(Connected):
    """Acts with the credentials in the file at `path`, which it keeps up to date.

    It talks to the service that the file names, unless `url` says that the service has moved.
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
        self._connection = Connection(url or held.url, ca_file=ca_file, allow_http=allow_http)
        self._session = Session(self.path, held, self._connection)

    def status(self) -> Study:
        return self._session.read(Study, "")

    def overlaps(self) -> list[Overlap]:
        """Roughly how many objects are shared. An owner sees their own total, after a run."""
        return self._session.read(Overlaps, "/overlaps").overlaps

    def trail(self) -> list[Event]:
        """Who did what and when, the oldest first."""
        return self._session.trail()

    def replace_token(self) -> None:
        """Revoke this party's token and take a new one, so that copies of the file stop working."""
        self._session.save(code=self._session.token(), token=secrets.token_urlsafe(32))
        self._session.trail()

    def save_url(self) -> None:
        """Write the `url` that this party was opened with into its file, if the study is there."""
        self._session.send("GET", "/trail")
        self._session.save(url=self.url)
