"""The noise of a private study, and what it guarantees. Both come from OpenDP.

The noise is the discrete Gaussian (Canonne, Kamath and Steinke 2020), which is sampled exactly and
from the operating system's entropy. So neither a seed nor the gaps between floating-point numbers
can reveal it. Rounds and uploads are composed under zero-concentrated differential privacy (Bun and
Steinke 2016), which OpenDP converts to epsilon and delta.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
import opendp.prelude as dp
from numpy.typing import NDArray

from comitia.protocol.studies import DELTA

SENSITIVITY = 2**16
"""The most by which one object may change a round's integers, in Euclidean norm."""
ROUNDS = 8
GROWTH = 1.3
"""Each round has this many times the budget of the one before, since the last fixes the cells."""
MULTIPLIERS = (0.1, 5_000.0)
"""The range in which the noise is searched for. It covers every epsilon that the terms allow."""

# OpenDP puts whatever has not finished its proof review behind this flag, the Gaussian included.
dp.enable_features("contrib")


@dataclass(frozen=True)
class Noise:
    scales: tuple[float, ...]
    """Each round's standard deviation."""

    @classmethod
    def for_epsilon(cls, epsilon: float) -> Self:
        """The least noise with which all rounds together are (epsilon, `DELTA`)-private."""
        return cls(_scales(_least_multiplier(epsilon)))

    def added_to(self, values: NDArray[np.int64], round: int) -> NDArray[np.int64]:
        noisy = _gaussian(self.scales[round])(values.ravel().tolist())
        return np.array(noisy, np.int64).reshape(values.shape)

    def epsilon(self, uploads: int = 1) -> float:
        """What this many uploads, each with fresh noise, add up to at the same delta."""
        return float(_composed(self.scales * uploads).map(float(SENSITIVITY))[0])


@cache
def _least_multiplier(epsilon: float) -> float:
    return float(
        dp.binary_search_param(
            lambda multiplier: _composed(_scales(multiplier)),
            d_in=float(SENSITIVITY),
            d_out=(float(epsilon), DELTA),
            bounds=MULTIPLIERS,
        )
    )


def _scales(multiplier: float) -> tuple[float, ...]:
    """Scales that together protect as one Gaussian of scale `multiplier * SENSITIVITY` does."""
    budgets = GROWTH ** np.arange(ROUNDS)
    return tuple((multiplier * SENSITIVITY * np.sqrt(budgets.sum() / budgets)).tolist())


def _gaussian(scale: float) -> Any:
    return dp.m.make_gaussian(
        dp.vector_domain(dp.atom_domain(T="i64")), dp.l2_distance("f64"), scale
    )


def _composed(scales: Sequence[float]) -> Any:
    rounds = dp.c.make_composition([_gaussian(scale) for scale in scales])
    return dp.c.make_fix_delta(dp.c.make_zCDP_to_approxDP(rounds), DELTA)
