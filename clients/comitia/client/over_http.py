"""The backend that asks a service. Codes go out as one `.npy` matrix, and Arrow comes back."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

import httpx
import numpy as np
from pydantic import BaseModel

from comitia.client.body import ArrayBody
from comitia.client.connection import Connection
from comitia.labelspace.arrays import Integers
from comitia.protocol.answers import Answer, Assignment, Methods
from comitia.protocol.encoding import Payload, read_arrow
from comitia.protocol.jobs import JobStatus
from comitia.protocol.parameters import ConsensusParameters
from comitia.protocol.requests import ARROW, JSON, NPY, Alignment, ScoresColumns, to_query
from comitia.protocol.scores import Scores
from comitia.protocol.tables import TableOptions

# The table has been read and checked here, so the service is left nothing to guess.
_AS_CODED = TableOptions(missing=[-1], transpose=False)


@dataclass(frozen=True)
class OverHttp:
    connection: Connection

    def consensus(
        self, codes: Integers, parameters: ConsensusParameters, earlier: Integers | None
    ) -> Answer:
        response = self._send_request("/v1/consensus", codes, parameters, earlier)
        return read_response(response).answer

    def scores(
        self,
        codes: Integers,
        partitions: Sequence[Integers],
        truth: Integers | None,
        weights: list[float] | None,
    ) -> Scores:
        extra = [*partitions] if truth is None else [*partitions, truth]
        codes, names = _with_columns(codes, extra)
        roles = ScoresColumns(
            partition=names[: len(partitions)],
            truth=None if truth is None else names[-1],
            weights=weights,
        )
        response = self._send("/v1/scores", codes, [roles], {"Accept": JSON})
        return Scores.model_validate_json(response.content)

    def methods(self) -> Methods:
        return Methods.model_validate_json(self.connection.request("GET", "/v1/methods").content)

    def submit(
        self,
        codes: Integers,
        parameters: ConsensusParameters,
        earlier: Integers | None,
        idempotency_key: str,
    ) -> JobStatus:
        """Store the request as a job, which only a service can do."""
        headers = {"Idempotency-Key": idempotency_key}
        response = self._send_request("/v1/jobs", codes, parameters, earlier, headers)
        return JobStatus.model_validate_json(response.content)

    def assign(self, job_id: str, codes: Integers) -> Assignment:
        """Place new rows of codes in a job's clusters."""
        return read_response(self._send(f"/v1/jobs/{job_id}/assign", codes, [])).objects

    def _send_request(
        self,
        path: str,
        codes: Integers,
        parameters: ConsensusParameters,
        earlier: Integers | None,
        headers: dict[str, str] | None = None,
    ) -> httpx.Response:
        options: list[BaseModel] = [parameters]
        if earlier is not None:
            codes, (name,) = _with_columns(codes, [earlier])
            options.append(Alignment(align=name))
        return self._send(path, codes, options, headers)

    def _send(
        self,
        path: str,
        codes: Integers,
        options: list[BaseModel],
        headers: dict[str, str] | None = None,
    ) -> httpx.Response:
        return self.connection.request(
            "POST",
            path,
            ArrayBody.npy(codes),
            query=to_query(*options, _AS_CODED),
            headers={"Content-Type": NPY, "Accept": ARROW} | (headers or {}),
        )


def read_response(response: httpx.Response) -> Payload:
    """The answer, with arrays that are copied because Arrow's own views are read-only."""
    payload = read_arrow(response.content)
    return payload._replace(objects=deepcopy(payload.objects))


def _with_columns(codes: Integers, extra: Sequence[Integers]) -> tuple[Integers, list[str]]:
    """The matrix with more columns at its end, and the names by which the service knows those."""
    names = [str(codes.shape[1] + position) for position in range(len(extra))]
    return np.column_stack([codes, *extra]) if extra else codes, names
