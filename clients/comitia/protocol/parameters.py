"""What a caller may ask of a consensus, whichever way the labels travel."""

from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    field_validator,
    model_validator,
)

MOST_PAIRED = 5_000
"""The most objects of which the co-association matrix is given."""

Extra = Literal["runner_up", "memberships", "tree", "diagnostics", "coassociation"]
Weights = Annotated[
    list[Annotated[float, Field(ge=0, le=1e12, allow_inf_nan=False)]],
    Field(fail_fast=True, description="One a member. A weight of 2 counts that member twice."),
]
Sweep = Annotated[
    list[Annotated[int, Field(ge=1)]],
    Field(max_length=50, fail_fast=True, description="More values of k to give the consensus at."),
    AfterValidator(lambda ks: sorted(set(ks))),
]


def _as_int(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


class Strict(BaseModel):
    """A request model: unknown fields are refused, and `true` is never read as 1."""

    model_config = ConfigDict(extra="forbid", strict=True, hide_input_in_errors=True)


class KRange(Strict):
    k: int | None = Field(None, ge=1, description="The number of clusters. Absent: chosen.")
    k_min: int | None = Field(None, ge=1, description="The least k to try. Absent: 2.")
    k_max: int | None = Field(
        None, ge=1, description="The greatest k to try. Absent: by the evidence."
    )

    @field_validator("k", "k_min", "k_max", "seed", "sweep", mode="before", check_fields=False)
    @classmethod
    def _whole(cls, value: object) -> object:
        """JSON has one kind of number, so 3.0 is 3."""
        return list(map(_as_int, value)) if isinstance(value, list) else _as_int(value)

    @model_validator(mode="after")
    def _check_k(self) -> Self:
        if self.k is not None and (self.k_min or self.k_max):
            raise ValueError("give either k, or k_min and k_max to choose it from")
        if self.k_min and self.k_max and self.k_min > self.k_max:
            raise ValueError("k_min is greater than k_max")
        return self


class ConsensusParameters(KRange):
    sweep: Sweep = []
    method: str = Field("auto", max_length=40, description="A name from `GET /v1/methods`.")
    options: dict[str, JsonValue] = Field(
        default_factory=dict, description="The method's own options."
    )
    weights: Weights | None = None
    seed: int = Field(0, ge=0, lt=2**32, description="The same seed gives the same answer.")
    confidence: bool = Field(True, description="Estimate each object's confidence.")
    exact: bool | None = Field(
        None,
        description="true: fit on every object, or refuse. false: fit on a sample when that is "
        "faster. Absent: exact up to a size that suits the method.",
    )
    prune: float = Field(
        0, ge=0, lt=1, description="The share of objects, in the sparsest cells, to set aside."
    )
    include: list[Extra] = Field(
        default_factory=list, fail_fast=True, description="What else the answer should hold."
    )
