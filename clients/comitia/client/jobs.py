"""A job on the service, together with its receipt on this machine."""

import re
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Self

from comitia.client.connection import Connection
from comitia.client.over_http import OverHttp, read_response
from comitia.client.receipts import Names, Receipt, receipts_folder
from comitia.client.result import Labelled, Result
from comitia.protocol import jobs
from comitia.protocol.errors import Conflict, InvalidInput, NotFound
from comitia.protocol.jobs import Progress
from comitia.protocol.keywords import TableChoices
from comitia.protocol.messages import Notice
from comitia.protocol.requests import ARROW
from comitia.protocol.tables import table_options
from comitia.tables.labels.read import read_new_labels
from comitia.tables.source import ANY_SIZE, Source


class UnsavedReceipt(UserWarning):
    """The receipt could not be saved, so only this `Job` object knows the ids and names."""


class Job:
    """A consensus that a service stores. `Client.submit` and `Client.job` return one.

    Leaving a `with` block erases the job.

    Attributes:
        id: What `Client.job` takes to pick the job up again.

    Examples:
        >>> with comitia.Client(url) as client, client.submit([[1], [1], [2]], k=2) as job:
        ...     job.wait().state, job.assign([[2]]).labels.tolist()
        ('succeeded', [1])
    """

    def __init__(self, connection: Connection, id: str, receipt: Receipt | None = None) -> None:
        if not re.fullmatch(r"[\w-]+", id):
            raise InvalidInput("invalid_request", "That is not a job's id.")
        self.id = id
        self._connection = connection
        self._path = f"/v1/jobs/{id}"
        self._receipt = receipt
        self._why_no_receipt = "This machine has no receipt for the job."
        if receipt is None:
            self._load_receipt()
        elif not connection.is_private:
            self._save_receipt(receipt)

    def status(self, wait: float = 0) -> jobs.JobStatus:
        """Ask how far the job is.

        Args:
            wait: Wait up to this many seconds (at most 50) for the job to finish.

        Returns:
            The `JobStatus`.
        """
        answer = self._connection.request("GET", self._path, query={"wait": wait})
        return jobs.JobStatus.model_validate_json(answer.content)

    def wait(self, progress: Progress | None = None) -> jobs.JobStatus:
        """Wait for the job to finish, through any restart of the service. Ctrl-C cancels it.

        Args:
            progress: Called now and then with the current stage and the share of the work done.

        Returns:
            The final `JobStatus`, whether or not the job succeeded.
        """
        try:
            while not (status := self.status(0.5 if progress else jobs.MAX_WAIT_SECONDS)).finished:
                if progress:
                    progress(status.stage or status.state, status.progress)
        except KeyboardInterrupt:
            with suppress(Conflict):
                self.cancel()
            raise
        return status

    def result(self, progress: Progress | None = None) -> Result:
        """Wait for the result. A job that failed raises its error.

        Args:
            progress: As for `wait`.

        Returns:
            The `Result`, with the ids and names from the job's receipt.
        """
        self._await_success(progress)
        path = f"{self._path}/result"
        stored = read_response(self._connection.request("GET", path, headers={"Accept": ARROW}))
        if self._receipt:
            return self._receipt.result(stored.answer)
        members = [member.name for member in stored.answer.summary.members]
        notice = Notice.of("no_receipt", f"{self._why_no_receipt} Its names cannot be put back.")
        names = Names(members=members, vocabulary=None, notices=[notice])
        return Receipt(names, stored.ids).result(stored.answer)

    def assign(self, labels: Source, *, table: TableChoices = None) -> Labelled:
        """Place new objects in the job's clusters, which do not change.

        Args:
            labels: The labels that the job's own members gave to the new objects.
            table: How to read `labels`.

        Returns:
            A `Labelled` with a cluster and a confidence for each new object.
        """
        if self._receipt is None:
            raise NotFound(
                "no_receipt",
                f"{self._why_no_receipt} New labels can be coded only with it. Copy "
                f"{self._receipt_file.name} from the machine that submitted the job to "
                f"{receipts_folder()}.",
            )
        names = self._receipt.names
        options = table_options(table)
        new = read_new_labels(labels, names.members, names.vocabulary, options, ANY_SIZE)
        self._await_success(None)
        with names.in_errors():
            objects = OverHttp(self._connection).assign(self.id, new.codes)
        return Labelled(objects, new.ids, index=new.index)

    def cancel(self) -> None:
        """Stop the work. The job stays listed as `cancelled` until it is erased or expires."""
        self._connection.request("POST", f"{self._path}/cancel")

    def erase(self) -> None:
        """Stop the work, and erase the job from the service and its receipt from this machine."""
        try:
            self._connection.request("DELETE", self._path)
        except NotFound:
            # The job has expired, and `erase` is the only way to remove its receipt.
            self._remove_receipt()
            raise
        self._remove_receipt()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(NotFound):
            self.erase()

    def __repr__(self) -> str:
        return f"<Job {self.id}>"

    @property
    def _receipt_file(self) -> Path:
        return receipts_folder() / f"{self.id}.arrow"

    def _load_receipt(self) -> None:
        """A receipt holds only names, so a missing or damaged one must not stop anything else."""
        try:
            self._receipt = Receipt.load(self._receipt_file)
        except InvalidInput as damage:
            self._why_no_receipt = damage.detail
        except FileNotFoundError:
            pass
        except OSError as error:
            self._why_no_receipt = f"The job's receipt cannot be read ({error})."

    def _save_receipt(self, receipt: Receipt) -> None:
        """The job exists by now, so a failure here must not keep the `Job` from the caller."""
        try:
            receipt.save(self._receipt_file)
        except OSError as error:
            warnings.warn(
                f"The receipt of job {self.id} could not be saved ({error}), so a later program "
                "gets its result without ids and names. Set XDG_STATE_HOME to a writable folder.",
                UnsavedReceipt,
                stacklevel=4,
            )

    def _remove_receipt(self) -> None:
        try:
            self._receipt_file.stat()
        except OSError:  # A read-only folder refuses to remove even what is not there.
            return
        self._receipt_file.unlink(missing_ok=True)

    def _await_success(self, progress: Progress | None) -> None:
        status = self.wait(progress)
        if status.state == "cancelled":
            raise Conflict("job_cancelled", "The job was cancelled. Submit it again.")
        if problem := status.error:
            raise (self._receipt.names.in_message(problem) if self._receipt else problem).to_error()
