"""`comitia.Client`: everything that an API key can ask of a service."""

import os
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack
from urllib.parse import quote

from comitia.client.connection import RETRY_SECONDS, Connected, Connection
from comitia.client.jobs import Job
from comitia.client.matrices import aligned, checked, result_of, send_codes
from comitia.client.receipts import Receipt
from comitia.client.result import Result
from comitia.client.scoring import request_scores
from comitia.protocol.answers import Methods
from comitia.protocol.jobs import JobPage, JobStatus, State
from comitia.protocol.keywords import CommitteeKeywords, ConsensusKeywords, TermsKeywords
from comitia.protocol.parameters import ConsensusParameters
from comitia.protocol.scores import Scores
from comitia.protocol.tables import TableOptions
from comitia.tables.features import read_features
from comitia.tables.labels import LabelTable
from comitia.tables.read import ANY_SIZE, read_labels
from comitia.tables.sources import Source

if TYPE_CHECKING:
    from comitia.clustering.findings import Findings
    from comitia.protocol.studies import Study
    from comitia.studies.coordinator import Coordinator
    from comitia.studies.schemas.schema_file import SchemaSource


class Client(Connected):
    """A connection to a Comitia service. It sends integer codes, never ids or names.

    `url` defaults to COMITIA_URL. Without either, the first request starts a private service,
    which ends with this client. `api_key` defaults to COMITIA_API_KEY, and then to the key of a
    service that this user runs at that address. `ca_file` is the certificate of a private CA.
    `timeout` bounds the wait for one answer, and `retry_seconds` the wait for a busy service.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        ca_file: str | Path | None = None,
        allow_http: bool = False,
        timeout: float | None = None,
        retry_seconds: float = RETRY_SECONDS,
    ) -> None:
        self._trust: dict[str, Any] = {"ca_file": ca_file, "allow_http": allow_http}
        url, key = (
            url or os.environ.get("COMITIA_URL"),
            api_key or os.environ.get("COMITIA_API_KEY"),
        )
        patience: dict[str, Any] = {"timeout": timeout, "retry_seconds": retry_seconds}
        self._connection = Connection(url, key, **patience, **self._trust)

    def consensus(
        self,
        labels: Source,
        *,
        table: TableOptions | None = None,
        align: Source = None,
        **parameters: Unpack[ConsensusKeywords],
    ) -> Result:
        """One partition from many. The service keeps nothing.

        `labels` has one row an object: an array, a list of rows, a data frame or a path, read as
        `table` says. `parameters` are those of `ConsensusParameters`: k, method, weights, seed...
        `align` is an earlier result, its file or its labels: its clusters keep their numbers.
        """
        asked, committee = checked(ConsensusParameters, parameters), _read(labels, table)
        return self._consensus(committee, asked, align)

    def cluster(
        self,
        features: Source,
        *,
        table: TableOptions | None = None,
        committee: CommitteeKeywords | None = None,
        test: bool = True,
        align: Source = None,
        **parameters: Unpack[ConsensusKeywords],
    ) -> "Findings":
        """Groups in a table of features, if it has any. Only labels leave this machine.

        `committee` holds keywords for `make_committee`, such as `{"standardize": False}`. Unless
        `test` is false, a table with no evidence of groups gets one cluster, or else the k given.
        """
        asked = checked(ConsensusParameters, parameters)
        data = read_features(features, table or TableOptions())
        self._connection.open()  # A private service then starts while the members are made.
        from comitia.clustering.findings import find  # It loads scikit-learn and numba.

        return find(self._consensus, data, asked, committee or {}, test=test, align=align)

    def _consensus(
        self, committee: LabelTable, asked: ConsensusParameters, align: Source
    ) -> Result:
        receipt = Receipt.of(committee)
        with receipt.names.in_errors():
            answer = send_codes(
                self._connection, "/v1/consensus", *aligned(committee, asked, align)
            )
        return result_of(answer, receipt)

    def scores(
        self,
        labels: Source,
        partitions: Any = None,
        *,
        truth: Any = None,
        weights: Any = None,
        table: TableOptions | None = None,
    ) -> Scores:
        """Describe a committee, and score partitions against it.

        A partition, and `truth`, is a vector of labels, a `Result`, or the name of a column, which
        is then not a member. `partitions` is one of them, a list, or a dict that names them.
        """
        return request_scores(self._connection, _read(labels, table), partitions, truth, weights)

    def methods(self) -> Methods:
        return Methods.model_validate_json(self._connection.request("GET", "/v1/methods").content)

    def submit(
        self,
        labels: Source,
        *,
        table: TableOptions | None = None,
        align: Source = None,
        idempotency_key: str | None = None,
        **parameters: Unpack[ConsensusKeywords],
    ) -> Job:
        """Start a consensus as a job. The same `idempotency_key` gives the same job again."""
        asked, committee = checked(ConsensusParameters, parameters), _read(labels, table)
        receipt, once = Receipt.of(committee), idempotency_key or uuid.uuid4().hex
        with receipt.names.in_errors():
            answer = send_codes(
                self._connection,
                "/v1/jobs",
                *aligned(committee, asked, align),
                idempotency_key=once,
            )
        return Job(self._connection, JobStatus.model_validate_json(answer.content).id, receipt)

    def job(self, id: str) -> Job:
        """Pick a job up again, with the receipt that its submission left on this machine."""
        return Job(self._connection, id)

    def jobs(self, state: State | None = None) -> Iterator[JobStatus]:
        """The status of each of this key's jobs, the newest first."""
        query: dict[str, str] = {"state": state} if state else {}
        while True:
            answer = self._connection.request("GET", "/v1/jobs", query=query)
            page = JobPage.model_validate_json(answer.content)
            yield from page.jobs
            if page.next is None:
                return
            query["cursor"] = page.next

    def create_study(
        self,
        name: str,
        owners: Sequence[str],
        out: str | Path,
        *,
        schema: "SchemaSource | None" = None,
        reference: Source = None,
        table: TableOptions | None = None,
        **terms: Unpack[TermsKeywords],
    ) -> "Coordinator":
        """Create a study, and write `coordinator.json` and each owner's invitation into `out`.

        `terms` are those of `Terms`. Owners who have no object in common need a `schema`: its file,
        or what `make_schema` returns. Or they need a `reference`: a table of public features,
        read as `table` says.

        The owners agree a linking secret among themselves. That keeps their ids from whoever runs
        the service, unless that is one of the owners.
        """
        from comitia.protocol.studies import Terms
        from comitia.studies.coordinator import Coordinator, create_study
        from comitia.studies.credentials import ReferenceSet
        from comitia.studies.schemas.schema_file import read_schema

        rows = None if reference is None else read_features(reference, table or TableOptions())
        public = None if rows is None else ReferenceSet.of(rows)
        given = {"name": name, "owners": owners, "reference": public and public.term()}
        agreed = None if schema is None else read_schema(schema)
        fixed = checked(Terms, given | terms | {"has_schema": agreed is not None})
        path = create_study(self._connection, fixed, public, agreed, Path(out).expanduser())
        return Coordinator(path, **self._trust)

    def resume_study(self, path: str | Path) -> "Coordinator":
        """Take a study up again after a restore, by this key and the coordinator's old file."""
        from comitia.studies.coordinator import Coordinator, resume_study

        resume_study(self._connection, Path(path).expanduser())
        return Coordinator(path, **self._trust)

    def studies(self) -> "list[Study]":
        """The studies that this key created."""
        from comitia.protocol.studies import StudyList

        answer = self._connection.request("GET", "/v1/studies")
        return StudyList.model_validate_json(answer.content).studies

    def delete_study(self, id: str) -> None:
        """Erase a study that this key created, even if the coordinator's file is lost."""
        self._connection.request("DELETE", f"/v1/studies/{quote(id, safe='')}")


def _read(labels: Source, options: TableOptions | None) -> LabelTable:
    return read_labels(labels, options or TableOptions(), ANY_SIZE)
