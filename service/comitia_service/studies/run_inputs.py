"""What the API process and a worker tell each other about a run."""

from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel

from comitia.protocol.errors import Conflict, InvalidInput
from comitia.protocol.messages import Notice
from comitia.protocol.studies import SHARED_PER_CLUSTER, Contribution, FixedTerms, RunParameters

K_UNCERTAIN = "The number of clusters is uncertain. A sweep would let you compare several."


class Stored(NamedTuple):
    contribution: Contribution
    path: Path


class WeakestLink(BaseModel):
    """The fewest objects that any set of owners shares with the rest, and that set."""

    shared: int
    owners: list[str]

    def require(self, k: int) -> None:
        """Refuse to match `k` clusters across too few objects. The count itself stays unsaid."""
        if self.shared >= SHARED_PER_CLUSTER * k:
            return
        who = ", ".join(self.owners)
        if not self.shared:
            raise InvalidInput(
                "no_overlap",
                f"There is no overlap between {who} and the other owners, and labels cannot link "
                "owners who have no object in common. Check that they write their ids alike, or "
                "create a study with a reference set.",
            )
        raise InvalidInput(
            "too_little_overlap",
            f"There is too little overlap between {who} and the other owners: {k} clusters need "
            f"{SHARED_PER_CLUSTER * k} shared objects. Ask for fewer clusters, or share more "
            "objects or reference rows.",
        )


class RunInputs(BaseModel):
    """A run's frozen inputs, and the little that is settled after them."""

    format: Literal[2] = 2
    parameters: RunParameters
    owners: dict[str, Contribution]
    """In the order of their members in the joined matrix."""
    left_out: list[str]
    objects: int
    """The joined matrix's rows, up to the reference rows."""
    link: WeakestLink | None
    """None: the rows are counted cells, and the owners share members instead of rows."""
    shared: dict[str, int | None] = {}
    """Each owner's overlap with the rest, as they may be told it."""
    warnings: list[Notice] = []
    numbers: list[int] | None = None
    """The number that each of the job's clusters goes by, once the run has succeeded.

    An empty list leaves the clusters with the job's own numbers.
    """
    departed: list[str] = []
    """The owners who have been revoked since. Their successors inherit nothing."""
    has_names: bool = True
    """Whether the run kept a name for each row, by which a later run recognises its clusters."""

    @property
    def is_numbered(self) -> bool:
        return self.numbers is not None

    @property
    def counted(self) -> bool:
        return self.link is None

    def serves(self, owner: str) -> bool:
        return owner in self.owners and owner not in self.departed

    def names_blob(self, owner: str) -> str:
        return f"names-{list(self.owners).index(owner)}"

    def members_of(self, owner: str) -> slice:
        if self.counted:
            return slice(None)
        counts = [sent.members for sent in self.owners.values()]
        position = list(self.owners).index(owner)
        return slice(sum(counts[:position]), sum(counts[: position + 1]))


class RunFiles(NamedTuple):
    """The blobs of a run that has succeeded."""

    inputs: RunInputs
    result: Path
    rows: Path
    names: dict[str, Path]
    """For each owner, the blob with the names of their rows."""


def rounded(overlap: int, terms: FixedTerms) -> int | None:
    """Down, to the study's step or to two significant digits, whichever is coarser."""
    step: int = max(terms.overlap_step(), 10 ** max(len(str(overlap)) - 2, 0))
    return overlap // step * step or None


def changed() -> Conflict:
    return Conflict(
        "contributions_changed", "A contribution was replaced or withdrawn meanwhile. Try again."
    )
