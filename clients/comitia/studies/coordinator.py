"""The coordinator of a study: invites the owners, runs it, and learns aggregates only."""

import secrets
from pathlib import Path
from typing import Unpack
from urllib.parse import quote

from comitia.client.connection import Connection
from comitia.client.matrices import checked
from comitia.protocol.errors import Conflict, Forbidden, NotFound
from comitia.protocol.jobs import MAX_WAIT_SECONDS, Progress
from comitia.protocol.keys import token_digest
from comitia.protocol.keywords import RunKeywords
from comitia.protocol.studies import (
    COORDINATOR,
    Created,
    Invited,
    NewToken,
    Run,
    RunParameters,
    Terms,
)
from comitia.studies.credentials import Credentials, ReferenceSet
from comitia.studies.party import Party


class Coordinator(Party):
    """Made from the `coordinator.json` that creating the study wrote."""

    def run(self, progress: Progress | None = None, **parameters: Unpack[RunKeywords]) -> Run:
        """Join the contributions and wait for their consensus. See `RunParameters`."""
        return self.wait(self.start(**parameters).number, progress)

    def start(self, **parameters: Unpack[RunKeywords]) -> Run:
        """Freeze the contributions and queue a run, without waiting for it."""
        answer = self._session.request("POST", "/runs", checked(RunParameters, parameters))
        return Run.model_validate_json(answer.content)

    def wait(self, number: int, progress: Progress | None = None) -> Run:
        """The run, once it has succeeded. One that failed raises its error. Ctrl-C cancels it."""
        try:
            return self._finished(number, progress)
        except KeyboardInterrupt:
            self.erase_run(number)
            raise

    def report(self, run: int | None = None) -> str:
        """A self-contained HTML page of the aggregates of that run, or of the latest."""
        from comitia.studies.report import render_study_report

        study = self.status()
        if run is None and not study.runs:
            raise NotFound("no_such_run", "The study has no run to report on. Start one.")
        return render_study_report(study, self._finished(run or study.runs[-1]))

    def erase_run(self, number: int) -> None:
        """Stop a run, and erase its results. If anyone has read them, it still counts as a run."""
        self._session.erase(f"/runs/{number}")

    def revoke(self, owner: str) -> None:
        """End an owner's access, and erase their part. The others keep their results."""
        self._session.erase(f"/owners/{quote(owner, safe='')}/token")

    def invite(self, owner: str, path: str | Path) -> None:
        """Write a new invitation for an owner who was revoked, or has not used theirs."""
        _refuse_to_overwrite(Path(path))
        answer = self._session.request("POST", f"/owners/{quote(owner, safe='')}/invitation")
        code = Invited.model_validate_json(answer.content).code
        self._session.credentials.invitation(owner, code).save(Path(path))

    def delete(self) -> None:
        """Erase the study and all that it holds, the audit trail included."""
        self._session.send("DELETE", "")

    def _finished(self, number: int, progress: Progress | None = None) -> Run:
        route, query = f"/runs/{number}", {"wait": 0.5 if progress else MAX_WAIT_SECONDS}
        run = self._session.read(Run, route, query)
        while not run.finished:
            if progress:
                progress(run.state, run.progress)
            run = Run.model_validate_json(self._session.send("GET", route, query=query).content)
        if run.error:
            raise run.error.to_error()
        return run


def create_study(
    connection: Connection, terms: Terms, reference: ReferenceSet | None, folder: Path
) -> Path:
    """Write every party's file into `folder`, and return the coordinator's."""
    files = {party: folder / f"{party}.json" for party in [COORDINATOR, *terms.owners]}
    for path in files.values():
        _refuse_to_overwrite(path)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    once = {"Idempotency-Key": secrets.token_urlsafe(32)}
    answer = connection.request("POST", "/v1/studies", terms, headers=once)
    created = Created.model_validate_json(answer.content)
    own = Credentials(
        format=2,
        url=connection.url,
        study=created.study.id,
        party=COORDINATOR,
        token=created.token,
        terms=terms.fixed(),
        reference=reference,
    )
    own.save(files[COORDINATOR])
    for owner, code in created.codes.items():
        own.invitation(owner, code).save(files[owner])
    return files[COORDINATOR]


def resume_study(connection: Connection, path: Path) -> None:
    """Give the coordinator's file a token again. The old one stays unless the service agrees."""
    held = Credentials.load(path)
    if held.party != COORDINATOR:
        raise Forbidden("wrong_role", "This needs the coordinator's file.")
    # Saved first, as a lost answer would leave the study with a token that nobody has.
    token = held.next_token or secrets.token_urlsafe(32)
    held.model_copy(update={"next_token": token}).save(path)
    new = NewToken(digest=token_digest(token))
    connection.request("PUT", f"/v1/studies/{held.study}/coordinator", new)
    afresh: dict[str, object] = {"code": None, "next_token": None, "seen": None, "erasures": {}}
    held.model_copy(update={"token": token, "url": connection.url, **afresh}).save(path)


def _refuse_to_overwrite(path: Path) -> None:
    if path.exists():
        raise Conflict(
            "file_exists", f"{path} exists, and may be the only key to a study. Write elsewhere."
        )
