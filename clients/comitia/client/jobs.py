"""A job on the service, together with its receipt on this machine."""

import re
import warnings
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
from comitia.tables.read import ANY_SIZE, read_new_labels
from comitia.tables.sources import Source


class UnsavedReceipt(UserWarning):
    """Only this `Job` object can put the ids and names back into the result."""


class Job:
    """Leaving a `with` block erases the job."""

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
        notice = Notice.of("no_receipt", f"{self._why_no_receipt} Its names cannot be put back.")
        names = Names(members=members, vocabulary=None, notices=[notice])
        return result_of(answer, Receipt(names, stored.ids))

    def assign(self, labels: Source, *, table: TableOptions | None = None) -> Labelled:
        """Place new objects, labelled by the same members, in the job's unchanged clusters."""
        if self._receipt is None:
            raise NotFound(
                "no_receipt",
                f"{self._why_no_receipt} New labels can be coded only with it. Copy "
                f"{self._receipt_file.name} from the machine that submitted the job to "
                f"{receipts_folder()}.",
            )
        names = self._receipt.names
        options = table or TableOptions()
        new = read_new_labels(labels, names.members, names.vocabulary, options, ANY_SIZE)
        self._await_success(None)
        with names.in_errors():
            answer = send_codes(self._connection, f"{self._path}/assign", new.codes)
        return Labelled(writable(read_arrow(answer.content).objects), new.ids, index=new.index)

    def cancel(self) -> None:
        """Stop the work. The job stays listed as `cancelled` until it is erased or expires."""
        self._connection.request("POST", f"{self._path}/cancel")

    def erase(self) -> None:
        """Stop the work, and erase the job from the service and its receipt from this machine."""
        try:
            self._connection.request("DELETE", self._path)
        except NotFound:  # It has expired, and this is the only way to be rid of its receipt.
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
        """Only the names depend on it, so nothing else may fail for want of it."""
        try:
            self._receipt = Receipt.load(self._receipt_file)
        except InvalidInput as damage:
            self._why_no_receipt = damage.detail
        except FileNotFoundError:
            pass
        except OSError as error:
            self._why_no_receipt = f"The job's receipt cannot be read ({error})."

    def _save_receipt(self, receipt: Receipt) -> None:
        """The job exists by now, so its caller has to get it whatever happens here."""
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
