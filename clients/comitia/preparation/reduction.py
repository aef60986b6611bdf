"""Reducing the scaled features to the views that the members of a committee cluster.

The data seldom say how many features or components carry the groups. So the members get different
views, the consensus keeps what the views agree on, and the confidence shows where they do not.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from comitia.labelspace.arrays import Floats, Positions
from comitia.preparation.components import principal_axes

WIDE, COMPONENTS = 50, 30
"""A table with more features than the first is reduced to the second number of components."""
ASSAY_VIEWS = 12
VARIABLE_SHARES = (0.1, 0.3, 1)
"""A view of an assay starts from one of these shares of its features, the most variable first."""
DRAWN_SHARE = 0.8
FEWEST_FEATURES = 30
FEWEST_COMPONENTS = 8


class Reduction(NamedTuple):
    axes: NDArray[np.float32] | None
    """Features x coordinates: the projections of all views side by side, or None for no change."""
    views: list[Positions]
    """The coordinates that belong to each view."""
    decision: str | None


def reduce_assay(
    scaled: Floats,
    is_number: NDArray[np.bool_],
    shares: tuple[float, ...],
    components: int | None,
    rng: np.random.Generator,
) -> Reduction:
    """Views that each take the principal components of a random part of the most variable features.

    Categories have no variance that compares with a number's, so every view may draw them.
    """
    count, width = scaled.shape
    ranking = np.argsort(-np.where(is_number, scaled.var(axis=0), np.inf), kind="stable")
    sizes = np.geomspace(FEWEST_COMPONENTS, COMPONENTS, ASSAY_VIEWS).round().astype(int)
    projections = []
    for share, size in zip(np.resize(shares, ASSAY_VIEWS), sizes, strict=True):
        numbers = max(int(share * is_number.sum()), FEWEST_FEATURES)
        variable = ranking[: numbers + np.count_nonzero(~is_number)]
        drawn = np.sort(rng.choice(variable, round(DRAWN_SHARE * len(variable)), replace=False))
        kept = min(components or min(size, _most_components(count)), count, len(drawn))
        projection = np.zeros((width, kept), np.float32)
        projection[drawn] = principal_axes(scaled[:, drawn], kept)
        projections.append(projection)
    least, most = (extreme(each.shape[1] for each in projections) for extreme in (min, max))
    source = f" of the most variable {min(shares):.0%} to {max(shares):.0%} of them"
    return _side_by_side(
        projections,
        f"Reduced the features to {ASSAY_VIEWS} views, each with "
        f"{least if least == most else f'{least} to {most}'} principal components"
        f"{source if len(shares) > 1 else ''}.",
    )


def reduce_table(scaled: Floats, weightings: list[Floats], components: int | None) -> Reduction:
    """One view for each weighting of the features, reduced by PCA if there are many features."""
    count, width = scaled.shape
    varying = np.count_nonzero(np.ptp(scaled, axis=0))
    if components is None:
        components = min(COMPONENTS, _most_components(count)) if varying > WIDE else 0
    components = min(components, count, width)
    if not components:
        if len(weightings) == 1:
            return Reduction(None, [np.arange(width)], None)
        return _side_by_side([np.diag(weights) for weights in weightings], None)
    return _side_by_side(
        [weights[:, None] * principal_axes(scaled * weights, components) for weights in weightings],
        f"Reduced {varying:,} features to {components} principal components.",
    )


def _most_components(rows: int) -> int:
    return max(rows // 3, 2)


def _side_by_side(projections: list[Floats], decision: str | None) -> Reduction:
    ends = np.cumsum([projection.shape[1] for projection in projections])
    views = np.split(np.arange(ends[-1]), ends[:-1])
    return Reduction(np.hstack(projections).astype(np.float32), views, decision)
