"""What a method's options can tell the pipeline, and the options that several methods share."""

from typing import Self

from pydantic import Field

from comitia.protocol.parameters import Strict


class Options(Strict):
    def conflict(self, members: int) -> str | None:
        """Why these options cannot be used on a committee of this many members."""
        return None

    def for_redraws(self) -> Self:
        """The options for the many quick refits behind the confidence."""
        return self

    def candidates(self) -> list[str]:
        """Other methods to run in this one's place, of which the highest ANMI wins."""
        return []


class Restarts(Options):
    restarts: int = Field(10, ge=1, le=1_000, description="Seeded starts; the best one is kept.")
    max_rounds: int = Field(50, ge=1, le=10_000, description="Rounds allowed to each start.")

    def for_redraws(self) -> Self:
        return self.model_copy(update={"restarts": 2})


class Balance(Options):
    imbalance: float = Field(
        0.2, ge=0, le=100, description="How much a part may exceed an equal share: 0.2 is 20%."
    )


class LocalWeighting(Options):
    theta: float = Field(
        0.4, ge=0.05, le=100, description="Lower values favour the unbroken base clusters more."
    )


class Best(Options):
    methods: list[str] = Field(
        ["average", "lwea", "mcla", "hbgf", "qmi", "voting", "greedy"],
        min_length=1,
        max_length=20,
        description="The methods to try, each with its default options.",
    )

    def candidates(self) -> list[str]:
        return list(dict.fromkeys(self.methods))
