"""The test of whether a table has groups at all, against simulated tables that have none.

Stability cannot answer that question, because members cut one long cloud in the same places every
time. The null tables are uniform, with the table's principal variances, since the uniform is the
unimodal distribution that looks most like having groups. Two statistics are computed on the table
and on each null table:

- The depth of the deepest valley in density finds compact groups. Skew cannot imitate a valley.
- The smallest Laplacian eigenvalues of a neighbour graph find curved and thin groups. Long tails
  would imitate those, so each feature is first made symmetric.
"""

import numpy as np
from numpy.random import Generator
from sklearn.utils.extmath import randomized_svd

from comitia.committees.progress import in_parallel
from comitia.findings.valleys import deepest_valley
from comitia.labelspace.arrays import Floats, Rows, dense
from comitia.labelspace.process_settings import single_threaded
from comitia.labelspace.spectral import anchor_graph, nearest_anchors
from comitia.preparation.scaling import Scaling

SIGNIFICANCE_LEVEL = 0.05
"""A table has groups if its p-value is at most this."""
CLOUDS = 99
MOST_ROWS, MOST_FEATURES, DIMENSIONS = 3_000, 2_000, 10
CENTRES = (2, 3, 6, 12)
ANCHORS, LINKS, EIGENVALUES = 100, 5, 7


def p_value(rows: Rows, scaling: Scaling, seed: int, *, progress: bool) -> float:
    """The Monte Carlo p-value: the share of tables, with this one, that look as grouped."""
    rng = np.random.default_rng([seed, 1])
    with single_threaded():
        sample = _sample(rows, scaling, rng)
        views = _components(sample), _components(_symmetric(sample))
    spreads = [view.std(axis=0) for view in views]

    def measure(task: tuple[int, Generator]) -> Floats:
        number, rng = task
        plain, symmetric = views
        if number:
            cloud = _cloud(len(plain), plain.shape[1], rng)
            plain, symmetric = cloud * spreads[0], cloud * spreads[1]
        return np.append(_valley(plain, rng), _looseness(symmetric))

    tasks = list(enumerate(rng.spawn(CLOUDS + 1)))
    found = np.array(in_parallel(measure, tasks, "Testing for structure", progress=progress))
    z = (found - found[1:].mean(axis=0)) / (found[1:].std(axis=0) + 0.02)
    valley, graph = z[:, 0], z[:, 1:].max(axis=1)
    scores = np.maximum(1.5 * valley, (valley + graph) / 1.5)
    return float(np.mean(scores >= scores[0]))


def _sample(rows: Rows, scaling: Scaling, rng: Generator) -> Floats:
    """Rows as the committee sees them, in random order, each spread over the step of its scale.

    Whole numbers and categories leave gaps between their values, which are not groups.
    """
    drawn = rng.permutation(rows.shape[0])[:MOST_ROWS]
    widest = np.argsort(-dense(scaling.rescale(rows[drawn[:300]])).std(axis=0))[:MOST_FEATURES]
    parts = np.array_split(drawn, len(drawn) // 300 + 1)
    sample = np.vstack([dense(scaling.rescale(rows[part]))[:, widest] for part in parts])
    gaps = np.sort(np.diff(np.sort(sample, axis=0), axis=0), axis=0)
    # The median gap between distinct values; of two, the wider, as a filled gap adds a small one.
    ranks = len(gaps) - np.maximum(np.count_nonzero(gaps, axis=0) + 1, 2) // 2
    steps = np.take_along_axis(gaps, ranks[None], axis=0)[0]
    return np.asarray(sample + steps * (rng.random(sample.shape, np.float32) - 0.5), np.float32)


def _symmetric(sample: Floats) -> Floats:
    """Each skewed feature under the shifted logarithm that evens its deciles, and no long tails."""
    low, middle, high = np.quantile(sample, [0.1, 0.5, 0.9], axis=0).astype(np.float32)
    below, above = middle - low + 1e-12, high - middle + 1e-12
    sign, short = np.where(above < below, np.float32(-1), np.float32(1)), np.minimum(below, above)
    bend = np.maximum(1 - short / np.maximum(below, above), 1e-3)
    logs = np.log1p(
        np.maximum(sign * (sample - middle) * (bend / short), -1 + (1 - bend) / 4 + 1e-6)
    )
    evened = np.where(bend > 1 / 3, sign * logs * (short / bend), sample - middle)
    low, high = np.quantile(evened, [0.1, 0.9], axis=0)
    return np.asarray(evened.clip(1.5 * low - high / 2, 1.5 * high - low / 2), np.float32)


def _components(sample: Floats) -> Floats:
    count = min(DIMENSIONS, len(sample) // 3, sample.shape[1])
    left, values, _ = randomized_svd(sample - sample.mean(axis=0), count, n_iter=4, random_state=0)
    return np.asarray(left * (values * len(sample) ** 0.5 / max(values[0], 1e-30)), np.float32)


def _cloud(count: int, width: int, rng: Generator) -> Floats:
    """Uniform, with exactly the unit covariance: the table's components have theirs exactly too."""
    cloud = rng.random((count, width))
    cloud -= cloud.mean(axis=0)
    whitening = np.linalg.inv(np.linalg.cholesky(cloud.T @ cloud / count)).T
    return np.asarray(cloud @ whitening, np.float32)


def _valley(points: Floats, rng: Generator) -> float:
    draws, ks = rng.random(max(CENTRES)), [k for k in CENTRES if k <= max(len(points) / 8, 2)]
    widths = {min(2, points.shape[1]), points.shape[1]}
    return max(deepest_valley(points[:, :width], k, draws) for width in widths for k in ks)


def _looseness(points: Floats) -> Floats:
    """Minus the logarithms of the smallest non-trivial Laplacian eigenvalues of an anchor graph."""
    anchors = points[:ANCHORS]
    count, links = len(anchors), min(LINKS, len(anchors) // 2)
    graph = anchor_graph(nearest_anchors(points, anchors, links)[0], count)
    scale = np.maximum(graph.sum(axis=1), 1) ** -0.5
    costs = 1 - np.linalg.eigvalsh(graph * np.outer(scale, scale))[::-1]
    return np.asarray(-np.log(costs[1 : 1 + EIGENVALUES] + 2e-4))
