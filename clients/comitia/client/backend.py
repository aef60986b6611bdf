"""The one interface behind a client. `in_process` and `over_http` implement it."""

from collections.abc import Sequence
from typing import Protocol

from comitia.labelspace.arrays import Integers
from comitia.protocol.answers import Answer, Methods
from comitia.protocol.parameters import ConsensusParameters
from comitia.protocol.scores import Scores


class Backend(Protocol):
    """Where integer codes are turned into answers. Both implementations end in the same pipeline.

    A backend never sees an id, a name or a feature. It knows each member by its position.
    """

    def consensus(
        self, codes: Integers, parameters: ConsensusParameters, earlier: Integers | None
    ) -> Answer:
        """The consensus of objects x members. Clusters keep their numbers in `earlier` labels."""

    def scores(
        self,
        codes: Integers,
        partitions: Sequence[Integers],
        truth: Integers | None,
        weights: list[float] | None,
    ) -> Scores:
        """The scores of the committee, and of each partition against it."""

    def methods(self) -> Methods:
        """The consensus methods on offer."""
