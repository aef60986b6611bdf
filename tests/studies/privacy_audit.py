"""An empirical audit of the mechanism: how well can one worst-case object be detected?

python -m tests.studies.privacy_audit [TRIALS]

The attacker knows every other object, and sees every round's noisy numbers, which is more than ever
leaves an owner. The attack is the likelihood-ratio test. Clopper-Pearson bounds on its two error
rates give a lower bound on epsilon, by way of Gaussian differential privacy (Nasr et al. 2023).
"""

import sys
from unittest.mock import patch

import numpy as np
from scipy import optimize, stats

from comitia.protocol.studies import DELTA
from comitia.studies.by_schema import private_cells as mechanism
from comitia.studies.by_schema.noise import Noise

OTHERS = np.random.default_rng(0).normal(size=(12, 2)).astype(np.float32)
WORST = np.array([[1_000, -1_000]], np.float32)
"""So far away that its offset is clipped in every round, and has the greatest length allowed."""
LEVEL = 0.001


def log_likelihood_ratio(table, noise):
    """Run the mechanism, and weigh its noisy numbers for and against the worst object."""
    tally, rounds = mechanism.tally, []

    def watched(points, places, radius):
        rounds.append([tally(each, places, radius) for each in (OTHERS, WORST)])
        return tally(points, places, radius)

    class Watched(Noise):
        def added_to(self, values, round):
            rounds[-1].append(super().added_to(values, round))
            return rounds[-1][-1]

    with patch.object(mechanism, "tally", watched):
        mechanism.private_cells(table, 2**0.5, Watched(noise.scales), 5)
    return sum(
        np.sum((released - without - added / 2) * added) / scale**2
        for (without, added, released), scale in zip(rounds, noise.scales, strict=True)
    )


def epsilon_found(noise, trials):
    """A lower bound on epsilon, which is wrong with a chance of at most twice `LEVEL`."""
    tables = {False: OTHERS, True: np.vstack([OTHERS, WORST])}
    errors = [
        sum((log_likelihood_ratio(table, noise) > 0) != has_it for _ in range(trials))
        for has_it, table in tables.items()
    ]
    mu = sum(stats.norm.isf(stats.beta.isf(LEVEL, each + 1, trials - each)) for each in errors)

    def excess_delta(epsilon):
        tails = stats.norm.cdf([mu / 2 - epsilon / mu, -mu / 2 - epsilon / mu])
        return tails[0] - np.exp(epsilon) * tails[1] - DELTA

    return optimize.brentq(excess_delta, 0, 100) if mu > 0 and excess_delta(0) > 0 else 0.0


def halved(noise):
    return Noise(tuple(scale / 2 for scale in noise.scales))


if __name__ == "__main__":
    noise, trials = Noise.for_epsilon(8.0), int(sys.argv[1]) if sys.argv[1:] else 2_000
    print(f"Stated 8; found {epsilon_found(noise, trials):.1f}")
    print(f"With half of the noise: {epsilon_found(halved(noise), trials):.1f}")
