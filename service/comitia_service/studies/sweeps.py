"""A run's sweep, kept from telling more kinds of object apart than the terms' `k_max`."""

import numpy as np

from comitia.labelspace.arrays import Labels
from comitia.labelspace.cells import find_cells
from comitia.labelspace.committee import Committee


def bounded(labels: Labels, sweep: dict[int, Labels], most: int) -> dict[int, Labels]:
    """The sweep, changed so that it and `labels` together cut the objects into `most` groups.

    Cuts at different k are not quite nested, so their intersection is finer than any of them.
    Objects in its rarest groups take the sweep of the nearest group within their own cluster.
    """
    if not sweep:
        return {}
    table = np.column_stack([labels, *sweep.values()])
    groups = find_cells(Committee.from_labels(table))
    rows = table[groups.rows]
    largest_first = np.argsort(-groups.sizes, kind="stable")
    # First a group for each cluster of each cut, beginning with `labels`, and then by size.
    wanted: list[int] = []
    for column in rows.T:
        for group in largest_first:
            if column[group] not in column[wanted]:
                wanted.append(int(group))
    kept = rows[list(dict.fromkeys([*wanted, *largest_first.tolist()]))[:most]]
    differs = rows[:, None] != kept
    nearest = (differs.sum(axis=2) + table.shape[1] * differs[:, :, 0]).argmin(axis=1)
    return {k: kept[nearest, at][groups.of_row] for at, k in enumerate(sweep, 1)}
