"""A run that has succeeded, read back from its blobs. This runs in a worker."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from comitia.labelspace.arrays import Labels, Positions
from comitia.protocol.answers import Assignment, Summary
from comitia.protocol.encoding import read_arrow
from comitia_service.store.blobs import erased
from comitia_service.studies.contribution import NAMED_ROW
from comitia_service.studies.counted_cells import kept_cell
from comitia_service.studies.run_inputs import RunFiles


@dataclass(frozen=True)
class FinishedRun:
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
        finished = cls.of(files)
        if files.inputs.link:
            files.inputs.link.require(finished.summary.k)
        return finished

    @cached_property
    def counts(self) -> Positions | None:
        """The objects that each row accounts for, unless that is one."""
        counted = any(sent.cells is not None for sent in self.files.inputs.owners.values())
        return self._array("counts") if counted else None

    def kept(self, owner: str) -> NDArray[Any]:
        """What the run kept of that owner's rows: nothing, once they have been revoked."""
        source, inputs = self.files.names[owner], self.files.inputs
        record = kept_cell(inputs.owners[owner].members) if inputs.counted else NAMED_ROW
        try:
            return np.fromfile(source, record)
        except FileNotFoundError:
            raise erased() from None

    def rows(self, owner: str) -> Positions:
        """Where that owner's objects are, in the order that they sent them."""
        return self._array(f"arr_{list(self.files.inputs.owners).index(owner)}")

    def _array(self, name: str) -> Positions:
        try:
            with np.load(self.files.rows) as everyones:
                return np.asarray(everyones[name])
        except FileNotFoundError:
            raise erased() from None
