"""Studies on the wire. What these models leave out is as deliberate as what they hold."""

import hmac
import math
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Final, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from comitia.protocol.answers import SweepStep
from comitia.protocol.errors import Conflict, Problem
from comitia.protocol.jobs import State
from comitia.protocol.messages import Notice
from comitia.protocol.parameters import KRange, Strict, Sweep

PSEUDONYM_BYTES, CODE_BYTES = 16, 2
PSEUDONYM: Final = "S16"
CODE: Final = "<i2"
"""A contribution is its pseudonyms in ascending order, then one row of codes for each of them,
then one for each reference row. -1 is "no label"."""

COUNT_BYTES = 4
COUNT: Final = "<i4"
"""With a schema, each cell's number of objects stands in place of the pseudonyms."""

COORDINATOR = "coordinator"
MOST_OWNERS = 64
MIN_CELL, MOST_MIN_CELL = 5, 1_000
SHARED_PER_CLUSTER = 3
CONFIDENCE_STEPS = 20
MAX_UPLOADS, MAX_RUNS = 3, 3
EPSILON, DELTA = 8.0, 1e-6
"""The default guarantee of one upload, for adding or removing one object. Delta is fixed."""
LEAST_EPSILON, MOST_EPSILON = 0.01, 50.0

TOO_SMALL_CURES = (
    "The cures are more objects, fewer features in the schema, or a study with a greater epsilon."
)

Epsilon = Annotated[float, Field(ge=LEAST_EPSILON, le=MOST_EPSILON)]

OwnerName = Annotated[
    str, Field(pattern=r"^\w([\w .-]*\w)?$", max_length=40, examples=["clinic-a"])
]
Digest = Annotated[str, Field(pattern="^[0-9a-f]{64}$", description="SHA-256, in hex.")]
Fingerprint = Annotated[str, Field(pattern="^[0-9a-f]{16}$", description="Of the linking key.")]
PublicKey = Annotated[
    str, Field(pattern="^[0-9a-f]{128}$", description="An X25519 and an Ed25519 key, in hex.")
]
Action = Literal[
    "created",
    "joined",
    "reuse_refused",
    "token_replaced",
    "sealed",
    "contributed",
    "replaced",
    "withdrew",
    "revoked",
    "invited",
    "ran",
    "run_refused",
    "run_erased",
    "read_result",
    "restored",
]


def contribution_digest(token: str, body: Iterable[bytes]) -> str:
    """Keyed by the owner's token, or the others could test guesses against the audit trail."""
    digest = hmac.new(token.encode(), digestmod="sha256")
    for chunk in body:
        digest.update(chunk)
    return digest.hexdigest()


def _example(**fields: JsonValue) -> ConfigDict:
    """What `/docs` offers as the body. It would otherwise make one up from the patterns."""
    return ConfigDict(json_schema_extra={"examples": [fields]})


class Reference(Strict):
    """Public rows that every owner labels. The rows themselves travel in the invitations."""

    rows: int = Field(ge=1, le=100_000)
    digest: Digest


class _CommonTerms(Strict):
    name: str = Field(
        min_length=1, max_length=100, pattern=r"^[^\x00-\x1f\x7f-\x9f]+$", examples=["Heart cohort"]
    )
    owners: list[OwnerName] = Field(min_length=2, max_length=MOST_OWNERS, fail_fast=True)
    min_cell: int = Field(
        MIN_CELL,
        ge=1,
        le=MOST_MIN_CELL,
        description="The fewest objects that may share a row of labels.",
    )
    min_owners: int = Field(2, ge=2, description="The fewest owners that a run may join.")
    k_max: int = Field(20, ge=2, description="The most clusters that a run may have.")
    fold_case: bool = Field(True, description="Ids that differ only in case are one object.")
    days: float = Field(30, gt=0, le=366, description="Everything is erased after this long.")
    reference: Reference | None = None
    has_schema: bool = Field(
        False,
        description="The owners send counted cells. The schema itself is in the invitations.",
    )
    epsilon: Epsilon | None = Field(
        None,
        description=f"Each upload is ({{epsilon}}, {DELTA:g})-differentially private; null: no "
        f"guarantee. Absent at creation: {EPSILON:g} with a schema or a reference set.",
    )

    @property
    def link(self) -> Literal["ids", "schema", "reference rows"]:
        """The one way in which the owners' labels are related to each other.

        A private study takes its schema from its reference set, if it has one.
        """
        if self.has_schema or self.epsilon is not None:
            return "schema"
        return "reference rows" if self.reference else "ids"

    @model_validator(mode="after")
    def _check_owners(self) -> Self:
        if len({COORDINATOR, *map(str.casefold, self.owners)}) <= len(self.owners):
            raise ValueError(f"the owners' names must differ, and none may be '{COORDINATOR}'")
        if self.min_owners > len(self.owners):
            raise ValueError("min_owners is greater than the number of owners")
        if self.has_schema and self.reference:
            raise ValueError("a study has a schema or a reference set, and not both")
        if self.epsilon is not None and not (self.has_schema or self.reference):
            raise ValueError(
                "epsilon takes a schema or a reference set, since a study by ids sends a row for "
                "each object"
            )
        return self


class Terms(_CommonTerms):
    """What a study is created with. They never change."""

    model_config = _example(name="Heart cohort", owners=["clinic-a", "clinic-b", "lab"])

    max_uploads: int = Field(
        MAX_UPLOADS,
        ge=1,
        le=1_000,
        description="The most contributions that one owner may send. Absent: 1 if groups' means "
        "are sent without a guarantee, since two uploads could be subtracted.",
    )
    max_runs: int = Field(
        MAX_RUNS, ge=1, le=1_000, description="An erased run counts, if its result was read."
    )

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, given: object) -> object:
        """The defaults that depend on the kind of study."""
        if not isinstance(given, dict):
            return given
        sends_means = bool(given.get("has_schema") or given.get("reference"))
        epsilon = given.get("epsilon", EPSILON if sends_means else None)
        epsilon = None if epsilon == "none" else epsilon
        uploads = 1 if sends_means and epsilon is None else MAX_UPLOADS
        return {"max_uploads": uploads, **given, "epsilon": epsilon}

    def fixed(self) -> "FixedTerms":
        return FixedTerms(version=3, **dict(self))


class FixedTerms(_CommonTerms):
    """The terms of a study that exists."""

    version: Literal[1, 2, 3] = Field(
        description="A study of version 1 is read-only, and one of version 2 has no epsilon."
    )
    max_uploads: int | None = Field(None, description="null in a study of version 1.")
    max_runs: int | None = Field(None, description="null in a study of version 1.")

    @property
    def is_read_only(self) -> bool:
        """Release 0.1.0 gave the coordinator the linking secret, with which ids can be tested."""
        return self.version == 1

    def require_open(self) -> None:
        """Refuse to add anything to a read-only study."""
        if self.is_read_only:
            raise Conflict(
                "study_read_only",
                "This study was created by release 0.1.0, which gave the linking secret to the "
                "coordinator. Its results can still be read, but it takes no new contribution, "
                "run or invitation. Create a new study, in which only the owners hold the secret.",
            )

    def overlap_step(self) -> int:
        """Overlaps are rounded down to a multiple of this, so that one more id seldom shows."""
        return 10 * math.ceil(self.min_cell / 10)


class NewToken(Strict):
    digest: Digest
    public_key: PublicKey | None = Field(None, description="An owner's. It cannot be changed.")


class Sealed(Strict):
    """The linking secret, as only one owner can read it. docs/study-bytes.md gives the bytes."""

    sender: OwnerName
    recipient: OwnerName
    public_key: PublicKey = Field(description="The recipient's, to which it was sealed.")
    fingerprint: Fingerprint
    ciphertext: str = Field(pattern="^[0-9a-f]{160}$", description="By HPKE, in hex.")
    signature: str = Field(pattern="^[0-9a-f]{128}$", description="The sender's, in hex.")


class SealedCopies(Strict):
    copies: list[Sealed] = Field(min_length=1, max_length=MOST_OWNERS, fail_fast=True)


class Keyring(BaseModel):
    """What the service relays between the owners."""

    public_keys: dict[OwnerName, PublicKey] = Field(description="Of the owners who have joined.")
    holders: list[OwnerName] = Field(description="Those to whom the secret has been sealed.")
    own: Sealed | None = Field(description="The caller's copy.")


class Upload(BaseModel, extra="forbid"):
    """The query string of a contribution."""

    members: int = Field(ge=1)
    fingerprint: Fingerprint
    committee: Fingerprint | None = Field(
        None,
        description="The start of the common committee's digest, if the body is counted cells.",
    )


class Contribution(Upload, extra="ignore"):
    digest: Digest
    objects: int = Field(description="In a private study, the sum of the cells' noisy counts.")
    cells: int | None = Field(None, description="The number of counted cells, if any.")


class OwnerStatus(BaseModel):
    name: str
    state: Literal["invited", "joined", "contributed", "revoked"]
    contribution: Contribution | None
    uploads: int = Field(description="How many of `max_uploads` they have used.")


class RunParameters(KRange):
    """A run takes nothing that could return one owner's partition to another.

    That rules out member weights, a method's own options, pruning and `include`.
    """

    model_config = _example(k=3)

    sweep: Sweep = Field(default_factory=list)
    method: str = Field("auto", max_length=40, description="Any method that takes a k.")
    seed: int = Field(0, ge=0, lt=2**32)
    weights: dict[OwnerName, Annotated[float, Field(ge=1, le=4)]] = Field(
        default_factory=dict,
        max_length=MOST_OWNERS,
        description="An owner's total weight, from 1 to 4. Absent: 1.",
    )

    @property
    def least_k(self) -> int:
        """The run will make at least this many clusters, at some step."""
        return max([self.k or self.k_min or 2, *self.sweep])


class SweptSizes(SweepStep):
    sizes: list[int | None] = Field(description="In the order of the clusters' numbers.")


class SweptLabels(SweepStep):
    labels: list[int | None]


class Aggregates(BaseModel):
    """What the coordinator learns from a run."""

    k: int
    anmi: float
    exact: bool
    clusters: list[int] = Field(description="Their numbers. One that persists keeps its number.")
    sizes: list[int | None] = Field(description="Of each of `clusters`; null: withheld.")
    agreement: dict[str, float] = Field(description="Each owner's members' mean NMI with it.")
    objects: dict[str, int] = Field(description="How many each owner had in this run.")
    shared: dict[str, int | None] = Field(description="Each owner's linked rows, rounded down.")
    sweep: list[SweptSizes]
    warnings: list[Notice]


class Run(BaseModel):
    number: int
    state: State
    progress: float
    parameters: RunParameters
    owners: list[str]
    left_out: list[str] = Field(description="They agree with the others no more than chance.")
    error: Problem | None = None
    aggregates: Aggregates | None = None

    @property
    def finished(self) -> bool:
        return self.state not in ("queued", "running")


class Study(BaseModel):
    id: str
    terms: FixedTerms
    created_at: datetime
    expires_at: datetime
    owners: list[OwnerStatus]
    runs: list[int] = Field(description="The runs that have not been erased.")
    runs_used: int = Field(description="How many of `max_runs` are used.")


class StudyList(BaseModel):
    studies: list[Study]


class Invited(BaseModel):
    code: str = Field(description="Good for one trade against a token.")


class Created(BaseModel):
    study: Study
    token: str = Field(description="The coordinator's.")
    codes: dict[str, str] = Field(description="Each owner's single-use code.")


class Overlap(BaseModel):
    """Counts are rounded down, and the smallest are null.

    An owner is told only their own line, without `pairs`, as of the last run that they were in.
    """

    owner: str
    shared: int | None = Field(description="Objects that any other owner holds too.")
    pairs: dict[str, int | None] | None


class Overlaps(BaseModel):
    overlaps: list[Overlap]


class Outline(BaseModel):
    """Roughly where the other owners' part of a cluster lies, under terms of version 2."""

    label: int
    row: list[int] = Field(description="Each member's commonest code in its core; -1: withheld.")
    confidence: float
    sweep: list[int] = Field(description="Its commonest label at each step of the sweep.")


class Cells(BaseModel):
    """All owners' cells in a private study, from which each owner makes the study's model."""

    rows: list[list[int]] = Field(description="Each cell's codes.")
    counts: list[int]
    labels: list[int] = Field(description="The cells' clusters, and then the reference rows'.")
    sweep: list[list[int]] = Field(description="The same at each step of the sweep.")


class OwnResult(BaseModel):
    """One owner's part of a run, in the order of the contribution that it was made from.

    The labels of counted cells are followed by those of any reference rows.
    """

    run: int
    digest: Digest
    k: int
    clusters: list[int] = Field(description="The numbers of all the run's clusters.")
    owners: list[str]
    agreement: float = Field(description="This owner's members' mean NMI with the consensus.")
    members: list[float] = Field(description="The same for each of them, in the order sent.")
    method: str
    seed: int
    labels: list[int | None]
    confidence: list[float | None] = Field(
        description="In steps of 0.05: exact values would tell the other owners' cells apart."
    )
    sweep: list[SweptLabels]
    cells: Cells | None = None
    outlines: list[Outline] = Field([], exclude_if=lambda outlines: not outlines)
    warnings: list[Notice]


class Event(BaseModel):
    at: datetime
    who: str
    action: Action
    detail: str
    digest: str | None


class Trail(BaseModel):
    events: list[Event]
