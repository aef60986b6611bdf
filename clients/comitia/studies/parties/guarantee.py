"""What a study's terms guarantee, in plain words."""

import math

from comitia.protocol.studies import DELTA, FixedTerms


def guarantee_in_words(terms: FixedTerms) -> str:
    if terms.epsilon is None:
        return (
            "There is no guarantee of privacy (epsilon is none): the labels that are sent can "
            "reveal something of single objects."
        )
    from comitia.studies.by_schema.noise import Noise  # It loads OpenDP.

    words = (
        f"Each upload is differentially private, with epsilon {terms.epsilon:g} and delta "
        f"{DELTA:g}: adding or removing any one object makes no upload over "
        f"{_factor(terms.epsilon)} times likelier, but for a chance of one in a million. "
        "That holds even against the service and all other owners together. "
        "An owner may choose a lower epsilon for their own upload."
    )
    if (uploads := terms.max_uploads or 1) > 1:
        total = math.ceil(10 * Noise.for_epsilon(terms.epsilon).epsilon(uploads)) / 10
        words += f" All {uploads} uploads that an owner may make add up to epsilon {total:g}."
    return words


def _factor(epsilon: float) -> str:
    """`exp(epsilon)`, rounded up, so that the words never promise too much."""
    factor = math.exp(epsilon)
    return f"{math.ceil(100 * factor) / 100:g}" if factor < 10 else f"{math.ceil(factor):,}"
