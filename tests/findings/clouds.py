"""Generated tables with and without groups, for the structure test and for its benchmark.

Each function takes a number of rows, a number of features and a random generator.
"""

import numpy as np
import pandas as pd
from sklearn.datasets import make_circles, make_moons

ANSWERS = np.array(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])


def gaussian(rows, width, rng):
    return rng.normal(size=(rows, width)) * rng.uniform(0.5, 3, width)


def uniform(rows, width, rng):
    return rng.random((rows, width)) * rng.uniform(1, 3, width)


def heavy_tailed(rows, width, rng):
    """Student's t with 3 degrees of freedom, for whole rows or for each value."""
    divisors = np.sqrt(rng.chisquare(3, (rows, rng.choice([1, width]))) / 3)
    return rng.normal(size=(rows, width)) / divisors


def along(trait, width, rng):
    """Noise, plus a trait of the rows that every feature follows to its own degree."""
    return rng.normal(size=(len(trait), width)) + np.outer(trait, rng.normal(size=width))


def one_factor(rows, width, rng):
    return along(2 * rng.normal(size=rows), width, rng)


def even_gradient(rows, width, rng):
    return along(rng.uniform(-2, 2, rows), width, rng)


def correlated_noise(rows, width, rng):
    """Eight Gaussian factors of falling strength."""
    factors = rng.normal(size=(rows, 8)) / np.sqrt(np.arange(1, 9))
    return rng.normal(size=(rows, width)) + factors @ rng.normal(size=(8, width))


def skewed(rows, width, rng):
    """Log-normal features, which are either independent or share one factor."""
    if rng.random() < 0.5:
        return rng.lognormal(size=(rows, width))
    return np.exp(0.6 * along(rng.normal(size=rows), width, rng))


def in_noise(plane, noise, width, rng):
    """Points in a plane, turned at random in `width` dimensions, with noise in every dimension."""
    axes = np.linalg.qr(rng.normal(size=(width, 2)))[0].T
    # The noise of hundreds of features would otherwise drown the shape.
    noise /= max(width / 10, 1) ** 0.25
    return plane @ axes + rng.normal(0, noise, (len(plane), width))


def parabola(rows, width, rng):
    x = rng.normal(size=rows) if rng.random() < 0.5 else rng.uniform(-2, 2, rows)
    return in_noise(np.column_stack([x, x**2]), rng.uniform(0.1, 0.4), width, rng)


def arc(rows, width, rng):
    """From a half to three quarters of a circle."""
    angles = rng.uniform(-1, 1, rows) * rng.uniform(0.5, 0.75) * np.pi
    plane = np.column_stack([np.cos(angles), np.sin(angles)])
    return in_noise(plane, rng.uniform(0.04, 0.2), width, rng)


def s_curve(rows, width, rng):
    angles = rng.uniform(-1.5, 1.5, rows) * np.pi
    plane = np.column_stack([np.sin(angles), np.sign(angles) * (np.cos(angles) - 1)])
    return in_noise(plane, rng.uniform(0.05, 0.25), width, rng)


def duplicates(rows, width, rng):
    copies = rng.integers(2, 6)
    return np.repeat(gaussian(rows // copies, width, rng), copies, axis=0)


def replicates(rows, width, rng):
    originals = duplicates(rows, width, rng)
    return rng.normal(originals, rng.uniform(0.02, 0.3) * originals.std(axis=0))


def with_gaps(values, share, rng):
    """Gaps at random, or in half of the features of some rows. Each row keeps a value."""
    rows, width = values.shape
    gaps = rng.random((rows, width)) < share
    if rng.random() < 0.5:
        gaps = np.outer(gaps[:, 0], np.arange(width) % 2 == 0)
    gaps[np.arange(rows), rng.integers(width, size=rows)] &= ~gaps.all(axis=1)
    return np.where(gaps, np.nan, values)


def heavy_gaps(rows, width, rng):
    cloud = gaussian if rng.random() < 0.5 else one_factor
    return with_gaps(cloud(rows, width, rng), rng.uniform(0.3, 0.75), rng)


def one_trait(rows, width, rng):
    loadings = rng.uniform(0.5, 0.9, width)
    return rng.normal(np.outer(rng.normal(size=rows), loadings), np.sqrt(1 - loadings**2))


def ordinal_answers(rows, width, rng):
    """Answers on a scale of five, as words or as numbers, that all measure one trait."""
    levels = np.digitize(
        one_trait(rows, width, rng) + rng.normal(0, 0.3, width), [-1.3, -0.5, 0.5, 1.3]
    )
    return pd.DataFrame(ANSWERS[levels] if rng.random() < 0.5 else levels + 1).add_prefix("q")


def yes_or_no(rows, width, rng):
    """Binary answers that all measure one trait."""
    return (one_trait(rows, width, rng) > rng.normal(0, 0.7, width)).astype(float)


def unrelated_categories(rows, width, rng):
    """Up to 30 independent columns with two to five categories each."""
    columns = {}
    for column in range(min(width, 30)):
        shares = rng.dirichlet(np.full(rng.integers(2, 6), 3))
        columns[f"c{column}"] = rng.choice(list("vwxyz")[: len(shares)], rows, p=shares)
    return pd.DataFrame(columns)


def small_counts(rows, width, rng):
    return rng.poisson(rng.uniform(0.5, 6, width), (rows, width))


def counts_at_depths(rows, width, rng):
    """Counts of at least 200 genes in one type of sample, at two or at many sequencing depths."""
    depths = rng.choice([1, 5], rows) if rng.random() < 0.5 else rng.lognormal(0.7, 0.7, rows)
    means = np.outer(depths, rng.lognormal(rng.uniform(0, 2), 1.2, max(width, 200)))
    return rng.poisson(means * rng.gamma(10, 0.1, means.shape))


def two_groups(distance, rows, width, rng):
    """Two Gaussian groups, `distance` standard deviations apart on one feature or on all."""
    direction = rng.normal(size=width) if rng.random() < 0.5 else np.eye(width)[0]
    shift = distance * direction / np.linalg.norm(direction)
    return rng.normal(size=(rows, width)) + np.outer(np.arange(rows) % 2, shift)


def moons(rows, rng):
    return make_moons(rows, noise=0.06, random_state=rng.integers(2**31))[0]


def rings(rows, rng):
    return make_circles(rows, noise=0.05, factor=0.45, random_state=rng.integers(2**31))[0]


def spirals(rows, rng):
    """Two or three arms, each of which makes a little more than one turn."""
    radii, arms = 2.5 * np.pi * np.sqrt(np.linspace(0.05, 1, rows)), rng.integers(2, 4)
    angles = radii + 2 * np.pi * (np.arange(rows) % arms) / arms
    return rng.normal(np.column_stack([np.cos(angles), np.sin(angles)]) * radii[:, None], 0.1)


def small_distant_group(rows, rng):
    values = rng.normal(size=(rows, 4))
    values[: rows * 3 // 100, 0] += 9
    return values


CLOUDS = [
    gaussian,
    uniform,
    heavy_tailed,
    one_factor,
    even_gradient,
    correlated_noise,
    skewed,
    parabola,
    arc,
    s_curve,
    duplicates,
    replicates,
    heavy_gaps,
    ordinal_answers,
    yes_or_no,
    unrelated_categories,
    small_counts,
    counts_at_depths,
]
SHAPES = [moons, rings, spirals, small_distant_group]
