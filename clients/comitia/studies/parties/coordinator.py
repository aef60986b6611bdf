"""The coordinator of a study: invites the owners, runs it, and learns aggregates only."""

from pathlib import Path
from typing import Unpack
from urllib.parse import quote

from comitia.protocol.errors import NotFound
from comitia.protocol.jobs import MAX_WAIT_SECONDS, Progress
from comitia.protocol.keywords import RunKeywords
from comitia.protocol.studies import (
    Invited,
    Run,
    RunParameters,
)
from comitia.protocol.validation import checked
from comitia.studies.parties.credentials import refuse_to_overwrite
from comitia.studies.parties.party import Party


class Coordinator(Party):
    """The party that invites the owners and starts runs. A coordinator learns only aggregates.

    Args:
        path: The `coordinator.json` that `Client.create_study` wrote.
        url, ca_file, allow_http: As for `Owner`.

    Examples:
        >>> with comitia.Client(url) as client:
        ...     client.create_study("trial", ["a", "b"], "study").close()
        >>> with comitia.Coordinator("study/coordinator.json") as coordinator:
        ...     [owner.state for owner in coordinator.status().owners]
        ['invited', 'invited']
    """

    def run(self, progress: Progress | None = None, **parameters: Unpack[RunKeywords]) -> Run:
        """Join the owners' contributions, and wait for their consensus.

        Args:
            progress: Called now and then with the run's state and the share of the work done.
            k, k_min, k_max, sweep, method, seed: As for `comitia.consensus`.
            weights: A weight from 1 to 4 for any of the owners, by name.

        Returns:
            The `Run`, whose `aggregates` give the clusters' sizes and each owner's agreement.

        Examples:
            >>> coordinator.run(k=3).aggregates.k
            3
        """
        return self.wait(self.start(**parameters).number, progress)

    def start(self, **parameters: Unpack[RunKeywords]) -> Run:
        """Freeze the contributions and queue a run, without waiting for it.

        Args:
            parameters: As for `run`.

        Returns:
            The queued `Run`, whose `number` is what `wait` takes.

        Examples:
            >>> coordinator.wait(coordinator.start(k=3).number).state
            'succeeded'
        """
        answer = self._session.request("POST", "/runs", checked(RunParameters, parameters))
        return Run.model_validate_json(answer.content)

    def wait(self, number: int, progress: Progress | None = None) -> Run:
        """Wait for a run. A run that failed raises its error, and Ctrl-C erases the run.

        Args:
            number: The run's number.
            progress: As for `run`.

        Returns:
            The finished `Run`.
        """
        try:
            return self._finished(number, progress)
        except KeyboardInterrupt:
            self.erase_run(number)
            raise

    def report(self, run: int | None = None) -> str:
        """Describe a run's aggregates on a self-contained HTML page.

        Args:
            run: The run's number. The default is the latest run.

        Returns:
            The page as text.

        Examples:
            >>> "3 clusters" in coordinator.report()
            True
        """
        from comitia.studies.parties.report import render_study_report

        study = self.status()
        if run is None and not study.runs:
            raise NotFound("no_such_run", "The study has no run to report on. Start one.")
        return render_study_report(study, self._finished(run or study.runs[-1]))

    def erase_run(self, number: int) -> None:
        """Stop a run and erase its results. A run whose results were read still counts as used.

        Args:
            number: The run's number.
        """
        self._session.erase(f"/runs/{number}")

    def revoke(self, owner: str) -> None:
        """End an owner's access and erase their part. The other owners keep their results.

        Args:
            owner: The owner's name.
        """
        self._session.erase(f"/owners/{quote(owner, safe='')}/token")

    def invite(self, owner: str, path: str | Path) -> None:
        """Write a new invitation for an owner who was revoked, or has not used theirs.

        Args:
            owner: The owner's name.
            path: Where to write the invitation. An existing file is never overwritten.
        """
        refuse_to_overwrite(Path(path))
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
