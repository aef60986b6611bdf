"""A study's agreed features. It travels in the invitations, and never reaches the service."""

import math
from collections import Counter
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, field_validator, model_validator

from comitia.tables.feature_table import FeatureColumn, FeatureTable
from comitia.tables.text import category

Number = Annotated[float, Field(allow_inf_nan=False, gt=-1e30, lt=1e30)]


class Feature(BaseModel, extra="forbid"):
    """A number with its centre and spread, or a list of categories."""

    name: str = Field(min_length=1)
    centre: Number | None = None
    spread: Annotated[Number, Field(ge=0)] | None = None
    categories: list[str] | None = None
    weight: float = Field(default=1, gt=0, le=100)

    @field_validator("categories")
    @classmethod
    def _as_tables_are_read(cls, given: list[str] | None) -> list[str] | None:
        words = {category(word) for word in given or []}
        return sorted(words - {""}) or None

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if [self.centre, self.spread].count(None) != (2 if self.categories else 0):
            raise ValueError("give either a centre and a spread, or categories")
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


class Schema(BaseModel):
    """The features on which owners of different objects agree. `make_schema` returns one."""

    format: Literal[1] = 1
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
    def factors(self) -> NDArray[np.float64]:
        """The factor by which each offset from the centre is multiplied before distances are taken.

        Each number is divided by its own standard deviation if those differ widely, and otherwise
        by their root mean square. The arithmetic is correctly rounded, since these numbers go into
        the committee's digest.
        """
        # This module loads scikit-learn, which reading an invitation does not need.
        from comitia.preparation.decisions import spreads_differ
        from comitia.preparation.scales import CATEGORY

        spreads = [feature.spread for feature in self.features if feature.spread]
        typical = math.sqrt(math.fsum(each * each for each in spreads) / max(len(spreads), 1))
        equalise, factors = spreads_differ(np.array(spreads)), []
        for feature in self.features:
            if feature.categories:
                factors += [feature.weight * CATEGORY] * len(feature.categories)
            else:
                unit = feature.spread if equalise else typical
                factors.append(feature.weight / unit if unit else 0.0)
        return np.array(factors)

    def table(self, offsets: NDArray[np.float32]) -> FeatureTable:
        columns = self.columns
        names = [name for column in columns for name in column.names]
        return FeatureTable(offsets + self.centre, names, read_as=columns)
