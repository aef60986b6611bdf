"""An owner's part of a run, with their ids put back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from comitia.client.result import Labelled, Swept
from comitia.protocol.answers import Assignment
from comitia.protocol.messages import Notice
from comitia.protocol.studies import OwnResult
from comitia.studies.receipts import StudyReceipt


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult(Labelled):
    """The joint consensus on this owner's objects. Confidence comes in steps of 0.05."""

    run: int
    k: int
    clusters: list[int]
    """The run's cluster numbers. One that persists from the run before keeps its number."""
    owners: list[str]
    agreement: float
    """The mean NMI between the consensus and this owner's own members."""
    sweep: list[Swept]
    warnings: list[Notice]

    @classmethod
    def of(cls, answer: OwnResult, receipt: StudyReceipt) -> Self:
        def placed(values: Sequence[float | None]) -> NDArray[np.float32]:
            # A place of -1, for an object that was not sent, picks the entry added at the end.
            return np.array([*values, None], np.float32)[receipt.places]

        def numbers(labels: Sequence[int | None]) -> NDArray[np.int32]:
            return np.nan_to_num(placed(labels), nan=-1).astype(np.int32)

        sweep = [Swept(s.k, numbers(s.labels), s.anmi, s.stability, s.pac) for s in answer.sweep]
        objects = Assignment(
            numbers(answer.labels),
            placed(answer.confidence),
            receipt.n_labels,
            sweep={step.k: step.labels for step in sweep} or None,
        )
        told = answer.run, answer.k, answer.clusters, answer.owners, answer.agreement
        return cls(objects, receipt.ids, *told, sweep, answer.warnings)
