"""The coordinator of a study: invites the owners, runs it, and learns aggregates only."""

import secrets
from pathlib import Path
from typing import Unpack
from urllib.parse import quote

from comitia.client.connection import Connection
from comitia.client.matrices import checked
from comitia.protocol.errors import Conflict
from comitia.protocol.jobs import MAX_WAIT_SECONDS, Progress
from comitia.protocol.keywords import RunKeywords
from comitia.protocol.studies import COORDINATOR, Created, Invited, Run, RunParameters, Terms
from comitia.studies.credentials import Credentials, ReferenceSet
from comitia.studies.party import Party


class Coordinator(Party):
    """Made from the `coordinator.json` that creating the study wrote."""

    def run(self, progress: Progress | None = None, **parameters: Unpack[RunKeywords]) -> Run:
        """Join the contributions and wait for their consensus. See `RunParameters`."""
        return self.wait(self.start(**parameters).number, progress)

    def start(self, **parameters: Unpack[RunKeywords]) -> Run:
        """Freeze the contributions and queue a run, without waiting for it."""
        answer = self._request("POST", "/runs", checked(RunParameters, parameters))
        return Run.model_validate_json(answer.content)

    def wait(self, number: int, progress: Progress | None = None) -> Run:
        """The run, once it has succeeded. One that failed raises its error. Ctrl-C cancels it."""
        route, query = f"/runs/{number}", {"wait": 0.5 if progress else MAX_WAIT_SECONDS}
        try:
            while not (run := self._read(Run, route, query)).finished:
                if progress:
                    progress(run.state, run.progress)
        except KeyboardInterrupt:
            self.erase_run(number)
            raise
        if run.error:
            raise run.error.to_error()
        return run

    def erase_run(self, number: int) -> None:
        self._request("DELETE", f"/runs/{number}")

    def revoke(self, owner: str) -> None:
        """End an owner's access, and erase their contribution and the results made from it."""
        self._request("DELETE", f"/owners/{quote(owner, safe='')}/token")

    def invite(self, owner: str, path: str | Path) -> None:
        """Write a new invitation for an owner whose access was revoked."""
        _refuse_to_overwrite(Path(path))
        answer = self._request("POST", f"/owners/{quote(owner, safe='')}/invitation")
        code = Invited.model_validate_json(answer.content).code
        self._credentials.invitation(owner, code).save(Path(path))

    def delete(self) -> None:
        """Erase the study and all that it holds, the audit trail included."""
        self._request("DELETE", "")


def create_study(
    connection: Connection, terms: Terms, reference: ReferenceSet | None, folder: Path
) -> Path:
    """Write every party's file into `folder`, and return the coordinator's."""
    files = {party: folder / f"{party}.json" for party in [COORDINATOR, *terms.owners]}
    for path in files.values():
        _refuse_to_overwrite(path)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    answer = connection.request("POST", "/v1/studies", terms, repeatable=False)
    created = Created.model_validate_json(answer.content)
    own = Credentials(
        url=connection.url,
        study=created.study.id,
        party=COORDINATOR,
        token=created.token,
        secret=secrets.token_hex(32),
        terms=terms,
        reference=reference,
    )
    own.save(files[COORDINATOR])
    for owner, code in created.codes.items():
        own.invitation(owner, code).save(files[owner])
    return files[COORDINATOR]


def _refuse_to_overwrite(path: Path) -> None:
    if path.exists():
        raise Conflict(
            "file_exists", f"{path} exists, and may be the only key to a study. Write elsewhere."
        )
