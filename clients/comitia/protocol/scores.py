"""The answer to `POST /v1/scores`. Entropies and mutual information are in bits."""

from pydantic import BaseModel, Field

from comitia.protocol.messages import Notice


class Agreement(BaseModel):
    """A partition against one member, on the objects that both label."""

    name: str
    nmi: float
    mutual_information: float
    joint_entropy: float


class PartitionScores(BaseModel):
    name: str
    k: int
    entropy: float
    anmi: float
    mean_mutual_information: float = Field(description="Not normalised, and not adjusted.")
    lagrangian_f: float | None = Field(description="The fit term; log(ANMI) = f + g.")
    lagrangian_g: float | None = Field(description="The parsimony term.")
    hamming_within: float | None = Field(description="Jw: the mean distance inside clusters.")
    hamming_between: float | None = Field(description="Jb: the mean distance between clusters.")
    hamming_ratio: float | None = Field(description="Jb/Jw; null when Jw is 0.")
    error_rate: float | None = Field(description="Against `truth`, after Hungarian matching.")
    members: list[Agreement]


class MemberScores(BaseModel):
    name: str
    k: int
    entropy: float
    coverage: float
    mean_nmi: float | None = Field(description="With the other members.")
    chance: bool = Field(description="It agrees with the other members no more than chance.")


class CommitteeScores(BaseModel):
    objects: int
    cells: int
    diversity: float | None = Field(description="One minus the mean NMI between members.")
    exact: bool = Field(description="false: members were compared on a sample.")
    members: list[MemberScores]


class Scores(BaseModel):
    partitions: list[PartitionScores]
    committee: CommitteeScores
    warnings: list[Notice]
