"""Studies on the wire. What these models leave out is as deliberate as what they hold."""

import hmac
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Final, Literal, Self

from pydantic import BaseModel, Field, model_validator

from comitia.protocol.errors import Problem
from comitia.protocol.jobs import State
from comitia.protocol.messages import Notice
from comitia.protocol.parameters import KRange, Strict

PSEUDONYM_BYTES, CODE_BYTES = 16, 2
PSEUDONYM: Final = "S16"
CODE: Final = "<i2"
"""A contribution is its pseudonyms in ascending order, then one row of codes for each of them,
then one for each reference row. -1 is "no label"."""

COORDINATOR = "coordinator"
MOST_OWNERS = 64
MIN_CELL, MOST_MIN_CELL = 5, 1_000
SHARED_PER_CLUSTER = 3
CONFIDENCE_STEPS = 20

OwnerName = Annotated[str, Field(pattern=r"^\w([\w .-]*\w)?$", max_length=40)]
Digest = Annotated[str, Field(pattern="^[0-9a-f]{64}$", description="SHA-256, in hex.")]
Action = Literal[
    "created",
    "joined",
    "reuse_refused",
    "token_replaced",
    "contributed",
    "replaced",
    "withdrew",
    "revoked",
    "invited",
    "ran",
    "run_refused",
    "run_erased",
    "read_result",
]


def contribution_digest(token: str, body: Iterable[bytes]) -> str:
    """Keyed by the owner's token, or the others could test guesses against the audit trail."""
    digest = hmac.new(token.encode(), digestmod="sha256")
    for chunk in body:
        digest.update(chunk)
    return digest.hexdigest()


class Reference(Strict):
    """Public rows that every owner labels. The rows themselves travel in the invitations."""

    rows: int = Field(ge=1, le=100_000)
    digest: Digest


class Terms(Strict):
    """Fixed when the study is created."""

    name: str = Field(min_length=1, max_length=100, pattern=r"^[^\x00-\x1f\x7f-\x9f]+$")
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

    @model_validator(mode="after")
    def _check_owners(self) -> Self:
        if len({COORDINATOR, *map(str.casefold, self.owners)}) <= len(self.owners):
            raise ValueError(f"the owners' names must differ, and none may be '{COORDINATOR}'")
        if self.min_owners > len(self.owners):
            raise ValueError("min_owners is greater than the number of owners")
        return self


class NewToken(Strict):
    digest: Digest


class Upload(BaseModel, extra="forbid"):
    """The query string of a contribution."""

    members: int = Field(ge=1)
    fingerprint: str = Field(pattern="^[0-9a-f]{16}$", description="Of the linking key.")


class Contribution(Upload, extra="ignore"):
    digest: Digest
    objects: int


class OwnerStatus(BaseModel):
    name: str
    state: Literal["invited", "joined", "contributed", "revoked"]
    contribution: Contribution | None


class RunParameters(KRange):
    """A run takes nothing that could return one owner's partition to another.

    That rules out member weights, a method's own options, pruning and `include`.
    """

    method: str = Field("auto", max_length=40, description="Any method that takes a k.")
    seed: int = Field(0, ge=0, lt=2**32)
    weights: dict[OwnerName, Annotated[float, Field(ge=1, le=4)]] = Field(
        default_factory=dict,
        max_length=MOST_OWNERS,
        description="An owner's total weight, from 1 to 4. Absent: 1.",
    )


class Aggregates(BaseModel):
    """What the coordinator learns from a run."""

    k: int
    anmi: float
    exact: bool
    sizes: list[int | None] = Field(description="Of each cluster; null: withheld.")
    agreement: dict[str, float] = Field(description="Each owner's members' mean NMI with it.")
    warnings: list[Notice]


class Run(BaseModel):
    number: int
    state: State
    progress: float
    parameters: RunParameters
    owners: list[str]
    left_out: list[str] = Field(description="Their labels were constant or no better than chance.")
    error: Problem | None = None
    aggregates: Aggregates | None = None

    @property
    def finished(self) -> bool:
        return self.state not in ("queued", "running")


class Study(BaseModel):
    id: str
    terms: Terms
    created_at: datetime
    expires_at: datetime
    owners: list[OwnerStatus]
    runs: list[int] = Field(description="The runs that have not been erased.")


class StudyList(BaseModel):
    studies: list[Study]


class Invited(BaseModel):
    code: str = Field(description="Good for one trade against a token.")


class Created(BaseModel):
    study: Study
    token: str = Field(description="The coordinator's.")
    codes: dict[str, str] = Field(description="Each owner's single-use code.")


class Overlap(BaseModel):
    """Counts below `min_cell` are null. An owner is told only their own line, without `pairs`."""

    owner: str
    shared: int | None = Field(description="Objects that any other owner holds too.")
    pairs: dict[str, int | None] | None


class Overlaps(BaseModel):
    overlaps: list[Overlap]


class OwnResult(BaseModel):
    """One owner's part of a run, in the order of the contribution that it was made from."""

    run: int
    digest: Digest
    k: int
    owners: list[str]
    agreement: float = Field(description="This owner's members' mean NMI with the consensus.")
    labels: list[int | None]
    confidence: list[float | None] = Field(
        description="In steps of 0.05: exact values would tell the other owners' cells apart."
    )
    warnings: list[Notice]


class Event(BaseModel):
    at: datetime
    who: str
    action: Action
    detail: str
    digest: str | None


class Trail(BaseModel):
    events: list[Event]
