"""A study's agreed features. It travels in the invitations, and never reaches the service."""

import math
from collections import Counter
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, field_validator, model_validator

from comitia.tables.feature_table import FeatureColumn, FeatureTable
from comitia.tables.text import category

if TYPE_CHECKING:
    from comitia.preparation.block import Step
    from comitia.preparation.prepared import Preparation

CATEGORY = 0.5**0.5
"""The factor of a category's indicator, which puts two categories one spread apart."""
CLIPPED_BEYOND = 4
"""A number is moved to within this many spreads of its centre, so that no object stands out."""
LINEAR_BELOW = 0.1
"""A log scale becomes linear below this share of the median, so that it can take zeros."""

Number = Annotated[float, Field(allow_inf_nan=False, gt=-1e30, lt=1e30)]


class Feature(BaseModel, extra="forbid"):
    """A number with its centre and spread, or a list of categories."""

    name: str = Field(min_length=1)
    centre: Number | None = None
    spread: Annotated[Number, Field(ge=0)] | None = None
    categories: list[str] | None = None
    weight: float = Field(default=1, gt=0, le=100)
    scale: Literal["log"] | None = None
    """`log` compares the numbers by their ratios. The centre and spread keep the column's units."""

    @field_validator("scale", mode="before")
    @classmethod
    def _in_any_case(cls, given: object) -> object:
        word = given.casefold() if isinstance(given, str) else given
        return None if word == "linear" else word

    @field_validator("categories")
    @classmethod
    def _as_tables_are_read(cls, given: list[str] | None) -> list[str] | None:
        words = {category(word) for word in given or []}
        return sorted(words - {""}) or None

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if [self.centre, self.spread].count(None) != (2 if self.categories else 0):
            raise ValueError("give either a centre and a spread, or categories")
        if self.scale and not ((self.centre or 0) > 0 and self.spread):
            raise ValueError("a log scale takes a centre and a spread that are above 0")
        return self

    @property
    def column(self) -> FeatureColumn:
        """The feature as the table reader takes it.

        A missing number is imputed with the centre, and a missing category with equal shares of
        all.
        """
        if self.categories:
            count = len(self.categories)
            return FeatureColumn(self.name, self.categories, [1 / count] * count)
        return FeatureColumn(self.name, None, [self.centre or 0.0])


class Axes(NamedTuple):
    """A value x becomes `(t - centre) * factor`.

    t is `arcsinh(x / cofactor)` on a log scale, which is a logarithm but for a shift and near 0,
    and x itself where the cofactor is 0.
    """

    cofactors: NDArray[np.float64]
    centre: NDArray[np.float64]
    factors: NDArray[np.float64]
    spreads: NDArray[np.float64]
    """The standard deviation of t."""


def _axes_of(feature: Feature) -> list[tuple[float, float, float, float]]:
    """The feature's entries in `Axes`. Dividing by the spread makes its units irrelevant."""
    if feature.categories:
        count = len(feature.categories)
        return [(0, 1 / count, feature.weight * CATEGORY, math.sqrt(count - 1) / count)] * count
    cofactor, centre, spread = 0.0, feature.centre or 0.0, feature.spread or 0.0
    if feature.scale:
        # A log-normal with this mean and standard deviation gives the median and the spread of the
        # logarithm. The cofactor is a fixed share of that median, so the centre is always the same.
        inflation = 1 + (spread / centre) ** 2
        cofactor = LINEAR_BELOW * centre / math.sqrt(inflation)
        centre, spread = math.asinh(1 / LINEAR_BELOW), math.sqrt(math.log(inflation))
    return [(cofactor, centre, feature.weight / spread if spread else 0, spread)]


class Schema(BaseModel):
    """The features on which owners of different objects agree. `make_schema` returns one."""

    format: Literal[1, 2] = 2
    """Format 1 is that of studies whose terms have version 2. `_format_1_factors` scales it."""
    features: list[Feature]

    @model_validator(mode="after")
    def _check_features(self) -> Self:
        counts = Counter(feature.name.casefold() for feature in self.features)
        if twice := [name for name, count in counts.items() if count > 1]:
            raise ValueError(f"the feature {twice[0]!r} is listed twice")
        if not any(each.spread or len(each.categories or []) > 1 for each in self.features):
            raise ValueError("no feature has a spread above 0, or two categories")
        return self

    @property
    def columns(self) -> list[FeatureColumn]:
        return [feature.column for feature in self.features]

    @property
    def centre(self) -> NDArray[np.float64]:
        return np.array([fill for column in self.columns for fill in column.fill or []])

    @property
    def axes(self) -> "Axes":
        """How each column of the matrix becomes a coordinate."""
        axes = Axes(*np.array([axis for each in self.features for axis in _axes_of(each)]).T)
        if self.format == 2:
            return axes
        return axes._replace(factors=np.array(self._format_1_factors()))

    def _format_1_factors(self) -> list[float]:
        """Numbers were divided by their own spreads only if those differed widely."""
        # This module loads scikit-learn, which reading an invitation does not need.
        from comitia.preparation.decisions import spreads_differ

        spreads = [feature.spread for feature in self.features if feature.spread]
        typical = math.sqrt(math.fsum(each * each for each in spreads) / max(len(spreads), 1))
        equalise, factors = spreads_differ(np.array(spreads)), []
        for feature in self.features:
            if feature.categories:
                factors += [feature.weight * CATEGORY] * len(feature.categories)
            else:
                unit = feature.spread if equalise else typical
                factors.append(feature.weight / unit if unit else 0.0)
        return factors

    @property
    def variances(self) -> dict[str, float]:
        """What each feature adds to the variance of the points, if the schema is right."""
        axes, columns = self.axes, self.columns
        sources = np.repeat(np.arange(len(columns)), [len(each.names) for each in columns])
        sums = np.bincount(sources, np.square(axes.factors * axes.spreads))
        return {each.name: float(total) for each, total in zip(columns, sums, strict=True)}

    @property
    def spread(self) -> float:
        """The root of the points' total variance."""
        return math.sqrt(sum(self.variances.values()))

    @property
    def preparation(self) -> "Preparation":
        """The steps from a row to its point. They depend on no owner's data."""
        from comitia.preparation.clipping import Clipping
        from comitia.preparation.prepared import Preparation
        from comitia.preparation.scaling import Scaling
        from comitia.preparation.skew import Arcsinh

        cofactors, centre, factors, spreads = self.axes
        # An indicator is within 1 of its centre anyway, however rare the category.
        is_category = [bool(each.categories) for each in self.columns for _ in each.names]
        reach = np.where(is_category, 1, spreads * CLIPPED_BEYOND)
        reach[(factors == 0) | (self.format == 1)] = np.inf
        is_log = cofactors > 0
        with np.errstate(divide="ignore"):
            scaling = Scaling(False, centre, 1 / factors)
        steps: list[Step] = (
            [Arcsinh(is_log, np.where(is_log, cofactors, 1))] if is_log.any() else []
        )
        return Preparation(scaling, [*steps, Clipping(centre, centre - reach, centre + reach)])

    def points(self, table: FeatureTable) -> NDArray[np.float32]:
        preparation, points = self.preparation, np.empty(table.shape, np.float32)
        for block in preparation.blocks(table):
            points[block] = preparation.rescale(table, block)[0]
        return points

    def table(self, offsets: NDArray[np.float32]) -> FeatureTable:
        columns = self.columns
        names = [name for column in columns for name in column.names]
        return FeatureTable(offsets + self.centre, names, read_as=columns)
