"""The regular grid of binary morphology clustering (Postaire et al.; Montalvão and Canuto)."""

import numpy as np
from pydantic import Field

from comitia.committees.generator import Generator, Random, Resample
from comitia.committees.rules import Line, Rule
from comitia.labelspace.arrays import Rows, dense
from comitia.protocol.errors import InvalidInput
from comitia.protocol.limits import Limits


class RegularGrid(Generator):
    """Each line of a regular grid is a member, so Hamming distance counts the lines crossed.

    These labels are binned features, and disclose as much.
    """

    name = "grid"

    resample: Resample = "none"
    feature_share: None = None
    projection: None = None
    bins: int | None = Field(None, ge=2)
    """The intervals on each feature. By default as many as the members allow, from 2 up."""
    line: Line | None = Field(None, repr=False)
    """The one line that `plan` gives a member."""

    def plan(self, rows: Rows, members: int) -> list[Generator]:
        low, high = dense(rows.min(axis=0)).ravel(), dense(rows.max(axis=0)).ravel()
        varying = np.flatnonzero(high > low).tolist() or [0]
        bins = self.bins or max(members // len(varying) + 1, 2)
        if (count := len(varying) * (bins - 1)) > Limits().max_members:
            raise InvalidInput(
                "grid_too_fine",
                f"A grid of {bins:,} bins on {len(varying):,} features has {count:,} members. "
                "Use fewer bins or features, or the hyperplanes generator.",
            )
        return [
            self.model_copy(update={"line": Line(feature, float(threshold))})
            for feature in varying
            for threshold in np.linspace(low[feature], high[feature], bins + 1)[1:-1]
        ]

    def most_rows(self) -> int:
        return 1  # The plan has fixed the line already.

    def fit(self, rows: Rows, rng: Random) -> Rule:
        assert self.line is not None
        return self.line
