"""Made-up tables with the troubles that real ones have. Groups are in consecutive blocks."""

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

AGREEMENT = np.array(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])


def blocks(groups, size):
    return np.repeat(np.arange(groups), size)


def named(values):
    """A data frame whose rows are s0, s1, ... and whose columns are f0, f1, ..."""
    frame = pd.DataFrame(values).add_prefix("f")
    return frame.set_axis(pd.Index([f"s{row}" for row in range(len(frame))], name="id"))


def measurements(rng, groups=3, size=30, width=4):
    """Each group is 8 standard deviations up on features of its own."""
    truth = blocks(groups, size)
    raised = np.arange(width) % groups == truth[:, None]
    return 20 + 8 * raised + rng.normal(size=raised.shape), truth


def counts(rng, depths, types=3, genes=200):
    """Poisson counts in which each type changes a fifth of the genes. Depths have a mean of 1."""
    truth = np.arange(len(depths)) * types // len(depths)
    changes = rng.lognormal(0, 1, (types, genes)) ** (rng.random((types, genes)) < 0.2)
    levels = rng.lognormal(-0.5, 1, genes) * changes
    return rng.poisson(levels[truth] * depths[:, None]), truth


def spending(rng):
    truth = blocks(3, 50)
    return rng.lognormal(3 + 3.5 * np.eye(3)[truth], 0.5), truth


def cytometry(rng):
    """Bright populations are log-normal, and dim ones are noise about 0."""
    truth = blocks(4, 60)
    is_bright = np.array([[1, 0, 0], [1, 1, 0], [0, 0, 1], [0, 0, 0]])[truth]
    bright = rng.lognormal(8.5, 0.4, is_bright.shape)
    return is_bright * bright + rng.normal(0, 50, is_bright.shape), truth


def ratings(rng):
    """Answers from 1 to 5 to nine questions."""
    truth = blocks(3, 40)
    means = np.where(np.arange(9) % 3 == truth[:, None], 4.5, 1.7)
    return (means + rng.normal(0, 0.6, means.shape)).round().clip(1, 5).astype(int), truth


def recovers(found, truth):
    """Whether the labelled objects among the first ones are in the true groups, all but a few."""
    labels = found.labels[: len(truth)]
    agreement = adjusted_rand_score(truth[labels >= 0], labels[labels >= 0])
    return found.k == truth.max() + 1 and agreement > 0.93


def warning(found, code):
    """The text of the warning with this code, or None."""
    return next((each.message for each in found.warnings if each.code == code), None)
