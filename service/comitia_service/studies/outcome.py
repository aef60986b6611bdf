"""A run that has succeeded, read back from its blobs. This runs in a worker."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from comitia.labelspace.committee import Labels
from comitia.protocol.answers import Assignment, Summary
from comitia.protocol.encoding import read_arrow
from comitia_service.store.blobs import erased
from comitia_service.studies.linkage import Rows
from comitia_service.studies.run_inputs import RunFiles


@dataclass(frozen=True)
class Outcome:
    files: RunFiles
    summary: Summary
    objects: Assignment
    clusters: list[int]
    """The number that each of the job's clusters goes by."""
    labels: Labels
    """Those numbers, for each row of the joined matrix."""

    @classmethod
    def of(cls, files: RunFiles) -> Self:
        try:
            answer = read_arrow(files.result).answer
        except FileNotFoundError:
            raise erased() from None
        clusters = files.inputs.numbers or list(range(answer.summary.k))
        labels = np.array([*clusters, -1], np.int32)[answer.objects.labels]
        return cls(files, answer.summary, answer.objects, clusters, labels)

    @classmethod
    def to_tell(cls, files: RunFiles) -> Self:
        """A chosen k is known only now, and it too needs enough shared objects."""
        outcome = cls.of(files)
        files.inputs.link.require(outcome.summary.k)
        return outcome

    def rows(self, owner: str) -> Rows:
        """Where that owner's objects are, in the order that they sent them."""
        try:
            with np.load(self.files.rows) as everyones:
                return np.asarray(everyones[f"arr_{list(self.files.inputs.owners).index(owner)}"])
        except FileNotFoundError:
            raise erased() from None
