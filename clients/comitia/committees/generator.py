"""What every generator shares: the rows and features that a member sees, and its k."""

import math
from abc import abstractmethod
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, PositiveInt, model_validator

from comitia.committees.rules import Rule
from comitia.labelspace.arrays import Rows
from comitia.protocol.limits import MOST_CLUSTERS

Random = np.random.Generator
Resample = Literal["bootstrap", "subsample", "none"]
Share = Annotated[float, Field(gt=0, le=1)]
Count = Annotated[int, Field(ge=1, le=MOST_CLUSTERS)]

FEATURE_SHARE_NAMES = ("feature_share", "features")
"""The option's name, and the other name by which the manual has shown it."""
FINEST_K = 25
ROWS_A_CLUSTER = 20


class Generator(BaseModel):
    """A way to make members. To add one, subclass this and list it in the registry."""

    model_config = ConfigDict(extra="forbid", frozen=True, arbitrary_types_allowed=True)

    name: ClassVar[str]
    default_members: ClassVar[int] = 50

    resample: Resample = "bootstrap"
    fraction: Share | None = None
    """The share of the rows to draw. The default is 0.8 for a subsample, and otherwise 1."""
    max_rows: PositiveInt | None = 20_000
    """A member is fitted on at most this many rows, and then labels all of them."""
    sampled_only: bool = False
    """Leave the rows that a member was not fitted on without its label."""
    feature_share: Share | None = Field(None, validation_alias=AliasChoices(*FEATURE_SHARE_NAMES))
    """The share of the features that each member sees."""
    projection: PositiveInt | None = None
    """Each member sees a Gaussian random projection to this many dimensions."""

    def plan(self, rows: Rows, members: int) -> list["Generator"]:
        """One generator for each member to be made. `rows` is a sample of the prepared data."""
        return [self] * members

    def draw_rows(self, count: int, rng: Random) -> NDArray[np.intp]:
        share = self.fraction or (0.8 if self.resample == "subsample" else 1)
        size = max(round(share * count), 1)
        # A member that labels only its own sample needs all of that sample.
        if not self.sampled_only:
            size = min(size, self.most_rows() or size)
        return np.sort(rng.choice(count, size, replace=self.resample == "bootstrap"))

    def most_rows(self) -> int | None:
        return self.max_rows

    @abstractmethod
    def fit(self, rows: Rows, rng: Random) -> Rule:
        """Fit one member on its sample."""


class GeneratorWithK(Generator):
    k: Count | tuple[Count, Count] | None = None
    """Each member's number of clusters, or a range to draw it from. The default is `fine_k`."""

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if isinstance(self.k, tuple) and self.k[0] > self.k[1]:
            raise ValueError("the range of k must run from low to high")
        return self

    def draw_k(self, count: int, rng: Random) -> int:
        low, high = (self.k, self.k) if isinstance(self.k, int) else self.k or fine_k(count)
        return min(int(rng.integers(low, high, endpoint=True)), count)

    def most_rows(self) -> int | None:
        largest = max(self.k) if isinstance(self.k, tuple) else self.k or 0
        return self.max_rows and max(self.max_rows, ROWS_A_CLUSTER * largest)


def fine_k(count: int) -> tuple[int, int]:
    """The range of k for fine members: from sqrt(N) to twice that, and at most from 25 to 50.

    Members that are much finer than the groups can follow any shape, and the consensus joins the
    pieces.
    """
    low = min(max(math.isqrt(count), 2), FINEST_K)
    return low, 2 * low


def draw_seed(rng: Random) -> int:
    """A `random_state` for scikit-learn."""
    return int(rng.integers(2**31))
