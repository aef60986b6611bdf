"""The backend that computes in the caller's own process.

This is the only module of the client that imports the service, and it imports only the engine.
"""

import os
from collections.abc import Sequence

import numpy as np

from comitia.labelspace.arrays import Integers
from comitia.protocol.answers import Answer, Methods
from comitia.protocol.limits import Limits
from comitia.protocol.parameters import ConsensusParameters
from comitia.protocol.scores import Scores
from comitia.protocol.validation import refusing_invalid
from comitia.tables.label_table import LabelTable, positions
from comitia_service.consensus.methods.registry import describe
from comitia_service.consensus.pipeline import find_consensus
from comitia_service.consensus.scores.scoring import ScoresInput, score


class InProcess:
    """It starts no process, opens no socket and writes no file."""

    def consensus(
        self, codes: Integers, parameters: ConsensusParameters, earlier: Integers | None
    ) -> Answer:
        return find_consensus(codes, parameters, limits=_limits(), earlier=earlier).answer

    def scores(
        self,
        codes: Integers,
        partitions: Sequence[Integers],
        truth: Integers | None,
        weights: list[float] | None,
    ) -> Scores:
        committee = LabelTable(codes, positions(codes.shape[1]))
        columns = np.column_stack(partitions) if partitions else codes[:, :0]
        given = ScoresInput(committee, columns, positions(len(partitions)), truth, weights)
        return score(given, _limits())

    def methods(self) -> Methods:
        return describe()


def _limits() -> Limits:
    """The service's default limits, which the same environment variables raise."""
    variables = {name: os.environ.get(f"COMITIA_{name.upper()}") for name in Limits.model_fields}
    given = {name: value for name, value in variables.items() if value}
    with refusing_invalid(Limits, "bad_options", "In the COMITIA_MAX_ variables: "):
        return Limits.model_validate(given)
