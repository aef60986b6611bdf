"""The part of `comitia.Client` that works on labels alone: consensus, scores and jobs."""

import os
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Unpack

from comitia.client.backend import Backend
from comitia.client.connection import RETRY_SECONDS, Connected, Connection
from comitia.client.jobs import Job
from comitia.client.over_http import OverHttp
from comitia.client.partitions import Partition, earlier_numbers, named_partitions, partition_codes
from comitia.client.receipts import Receipt
from comitia.client.result import Result
from comitia.protocol.answers import Methods
from comitia.protocol.jobs import JobPage, JobStatus, State
from comitia.protocol.keywords import ConsensusKeywords, TableChoices, consensus_parameters
from comitia.protocol.scores import Scores
from comitia.tables.labels.read import read_labels
from comitia.tables.source import ANY_SIZE, Source


class LabelClient(Connected):
    """Reads a table, hands its integer codes to a backend, and puts the ids and names back.

    `comitia.Client` adds the calls that need features, and describes the arguments.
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
        self.connection = Connection(
            url or os.environ.get("COMITIA_URL"),
            api_key or os.environ.get("COMITIA_API_KEY"),
            ca_file=ca_file,
            allow_http=allow_http,
            timeout=timeout,
            retry_seconds=retry_seconds,
        )

    def consensus(
        self,
        labels: Source,
        *,
        table: TableChoices = None,
        align: Partition | None = None,
        **parameters: Unpack[ConsensusKeywords],
    ) -> Result:
        """Combine many clusterings into one. `comitia.Client` adds the annotations."""
        asked = consensus_parameters(parameters)
        committee = read_labels(labels, table, ANY_SIZE)
        earlier = earlier_numbers(align, committee)
        receipt = Receipt.of(committee)
        with receipt.names.in_errors():
            answer = self._backend().consensus(committee.codes, asked, earlier)
        return receipt.result(answer)

    def scores(
        self,
        labels: Source,
        partitions: Partition | None = None,
        *,
        truth: Partition | None = None,
        weights: Sequence[float] | None = None,
        table: TableChoices = None,
    ) -> Scores:
        """Score partitions against a committee. `comitia.scores` describes the arguments.

        Returns:
            The `Scores` of each partition, and of the committee itself.

        Examples:
            >>> with comitia.Client() as client:
            ...     client.scores([[1, 5], [1, 5], [2, 6]], [0, 0, 1]).partitions[0].anmi
            1.0
        """
        asked = consensus_parameters({"weights": weights})
        committee = read_labels(labels, table, ANY_SIZE)
        named = named_partitions(partitions, len(committee))
        columns = [partition_codes(partition, committee) for partition in named.values()]
        classes = None if truth is None else partition_codes(truth, committee)
        # A column that is scored, or that holds the true classes, is not a member.
        if taken := {each for each in (*named.values(), truth) if isinstance(each, str)}:
            members = [at for at, name in enumerate(committee.members) if name not in taken]
            committee = committee.select(members)
        names = Receipt.of(committee).names
        with names.in_errors():
            scores = self._backend().scores(committee.codes, columns, classes, asked.weights)
        return names.in_scores(scores, list(named))

    def methods(self) -> Methods:
        """List the consensus methods.

        Returns:
            `Methods`, whose `methods` give each one's name, source, cost and options.

        Examples:
            >>> comitia.Client().methods().methods[0].name
            'auto'
        """
        return self._backend().methods()

    def submit(
        self,
        labels: Source,
        *,
        table: TableChoices = None,
        align: Partition | None = None,
        idempotency_key: str | None = None,
        **parameters: Unpack[ConsensusKeywords],
    ) -> Job:
        """Start a consensus as a job, which the service stores.

        Args:
            labels, table, align, parameters: As for `comitia.consensus`.
            idempotency_key: Submitting again with the same key gives the same job.

        Returns:
            A `Job`, without waiting for its result.

        Examples:
            >>> with comitia.Client(url) as client, client.submit([[1], [1], [2]], k=2) as job:
            ...     job.result().labels.tolist()
            [0, 0, 1]
        """
        asked = consensus_parameters(parameters)
        committee = read_labels(labels, table, ANY_SIZE)
        earlier = earlier_numbers(align, committee)
        receipt = Receipt.of(committee)
        with receipt.names.in_errors():
            status = OverHttp(self.connection).submit(
                committee.codes, asked, earlier, idempotency_key or uuid.uuid4().hex
            )
        return Job(self.connection, status.id, receipt)

    def job(self, id: str) -> Job:
        """Pick a job up again, with the receipt that its submission left on this machine.

        Args:
            id: The `id` of the job that `submit` returned.

        Returns:
            The `Job`.

        Examples:
            >>> with comitia.Client(url) as client, client.submit([[1], [1], [2]], k=2) as job:
            ...     client.job(job.id).result().k
            2
        """
        return Job(self.connection, id)

    def jobs(self, state: State | None = None) -> Iterator[JobStatus]:
        """List the jobs of this API key.

        Args:
            state: List only the jobs in this state, such as "running".

        Returns:
            The `JobStatus` of each job, the newest first.

        Examples:
            >>> with comitia.Client(url) as client, client.submit([[1], [1], [2]], k=2) as job:
            ...     next(client.jobs()).id == job.id
            True
        """
        query: dict[str, str] = {"state": state} if state else {}
        while True:
            answer = self.connection.request("GET", "/v1/jobs", query=query)
            page = JobPage.model_validate_json(answer.content)
            yield from page.jobs
            if page.next is None:
                return
            query["cursor"] = page.next

    def _backend(self) -> Backend:
        if not self.connection.is_private:
            return OverHttp(self.connection)
        # The engine loads numba and SciPy, which a client of a service does not need.
        from comitia.client.in_process import InProcess

        return InProcess()
