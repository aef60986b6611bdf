"""A job on the service, together with its receipt on this machine."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Self

from comitia.client.connection import Connection
from comitia.client.matrices import result_of, send_codes, writable
from comitia.client.receipts import Names, Receipt, receipts_folder
from comitia.client.result import Labelled, Result
from comitia.protocol import jobs
from comitia.protocol.encoding import read_arrow
from comitia.protocol.errors import Conflict, InvalidInput, NotFound
from comitia.protocol.jobs import Progress
from comitia.protocol.messages import Notice
from comitia.protocol.requests import ARROW
from comitia.protocol.tables import TableOptions
from comitia.tables.read import read_new_labels
from comitia.tables.sources import Source

_NO_RECEIPT = Notice.of(
    "no_receipt", "This machine has no receipt for the job, so its names cannot be put back."
)


class Job:
    """Leaving a `with` block erases the job."""

    def __init__(self, connection: Connection, id: str, receipt: Receipt | None = None) -> None:
        if not re.fullmatch(r"[\w-]+", id):
            raise InvalidInput("invalid_request", "That is not a job's id.")
        self.id = id
        self._connection = connection
        self._path = f"/v1/jobs/{id}"
        self._receipt = receipt
        if receipt is None:
            with suppress(FileNotFoundError):
                self._receipt = Receipt.load(self._receipt_file)
        elif not connection.is_private:
            receipt.save(self._receipt_file)

    def status(self, wait: float = 0) -> jobs.JobStatus:
        """The job's state, as soon as it has finished or `wait` seconds (up to 50) have passed."""
        answer = self._connection.request("GET", self._path, query={"wait": wait})
        return jobs.JobStatus.model_validate_json(answer.content)

    def wait(self, progress: Progress | None = None) -> jobs.JobStatus:
        """Wait until the job has finished, through restarts of the service. Ctrl-C cancels it."""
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
        """Wait for the result. A job that failed raises its error."""
        self._await_success(progress)
        answer = self._connection.request("GET", f"{self._path}/result", headers={"Accept": ARROW})
        if self._receipt:
            return result_of(answer, self._receipt)
        stored = read_arrow(answer.content)
        members = [member.name for member in stored.answer.summary.members]
        names = Names(members=members, vocabulary=None, notices=[_NO_RECEIPT])
        return result_of(answer, Receipt(names, stored.ids))

    def assign(self, labels: Source, *, table: TableOptions | None = None) -> Labelled:
        """Place new objects, labelled by the same members, in the job's unchanged clusters."""
        if self._receipt is None:
            raise NotFound(
                "no_receipt",
                "New labels can be coded only with the job's receipt. Copy "
                f"{self._receipt_file.name} from the machine that submitted it to "
                f"{receipts_folder()}.",
            )
        names = self._receipt.names
        new = read_new_labels(labels, names.members, names.vocabulary, table or TableOptions())
        self._await_success(None)
        with names.in_errors():
            answer = send_codes(self._connection, f"{self._path}/assign", new.codes)
        return Labelled(writable(read_arrow(answer.content).objects), new.ids)

    def cancel(self) -> None:
        """Stop the work. The job stays listed as `cancelled` until it is erased or expires."""
        self._connection.request("POST", f"{self._path}/cancel")

    def erase(self) -> None:
        """Stop the work, and erase the job from the service and its receipt from this machine."""
        try:
            self._connection.request("DELETE", self._path)
        except NotFound:  # It has expired, and this is the only way to be rid of its receipt.
            self._receipt_file.unlink(missing_ok=True)
            raise
        self._receipt_file.unlink(missing_ok=True)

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

    def _await_success(self, progress: Progress | None) -> None:
        status = self.wait(progress)
        if status.state == "cancelled":
            raise Conflict("job_cancelled", "The job was cancelled. Submit it again.")
        if problem := status.error:
            raise (self._receipt.names.in_message(problem) if self._receipt else problem).to_error()
