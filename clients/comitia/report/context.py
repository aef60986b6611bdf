"""What a report can be told beside the answer: things that the service never knew."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class FromFeatures:
    """What is known only where the features are."""

    p_value: float | None
    decisions: list[str]
    profiles: Sequence[Any] = ()
    features: int | None = None
    """How many the members were made from, if they were made from these."""
    recipe: Mapping[str, str] = field(default_factory=dict)
    """The committee's options that were not left to their defaults."""


@dataclass(frozen=True)
class FromStudy:
    """The answer is one owner's part of a run: their objects and their members."""

    run: int
    owners: list[str]
