"""An owner's part of a run, with their ids put back."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from comitia.client.result import Labelled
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
    warnings: list[Notice]

    @classmethod
    def of(cls, answer: OwnResult, receipt: StudyReceipt) -> Self:
        # A place of -1, for an object that was not sent, picks the entry added at the end.
        places = receipt.places
        labels = np.nan_to_num(np.array([*answer.labels, None], np.float32), nan=-1)
        confidence = np.array([*answer.confidence, None], np.float32)
        objects = Assignment(labels.astype(np.int32)[places], confidence[places], receipt.n_labels)
        told = answer.run, answer.k, answer.clusters, answer.owners, answer.agreement
        return cls(objects, receipt.ids, *told, answer.warnings)
