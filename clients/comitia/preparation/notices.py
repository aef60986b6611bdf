"""The warnings about wild values, patterns of gaps and batches that could not be corrected."""

import numpy as np

from comitia.labelspace.arrays import Mask, Positions
from comitia.preparation.batches import FEWEST_ROWS, BatchShifts
from comitia.preparation.components import principal_axes
from comitia.preparation.prepared import Preparation, Wild
from comitia.protocol.messages import NAMED, Cure, Notice
from comitia.tables.feature_table import FeatureTable
from comitia.tables.grid import listed, quoted

PATTERN = 1.5
"""Gaps have a pattern if their leading eigenvalue is this many times what chance would give."""
FEWEST_GAPS = 5


def reading_notices(table: FeatureTable, preparation: Preparation) -> list[Notice]:
    """The reader's warnings, with the one about gaps reworded if the steps fill them anew."""
    if table.gaps is None or not preparation.steps:
        return table.notices
    sources = np.unique(table.source_columns[table.gaps.any(axis=0)])
    names = listed([table.columns[source].name for source in sources])
    imputed = Notice.of("imputed", f"Gaps were filled by imputation in {names}.")
    return [imputed if notice.code == imputed.code else notice for notice in table.notices]


def wild_notices(table: FeatureTable, wild: Wild, *, are_new: bool = False) -> list[Notice]:
    """Warnings that name the wild rows and cells. `are_new` is for rows that a model places."""
    notices = []
    cures = [] if are_new else [Cure("To take all values as they are", "find_wild", False)]
    if len(wild.rows):
        names = [_row_name(table, row) for row in wild.rows[:NAMED]]
        outcome = "their labels are guesses" if are_new else "are left without a cluster"
        cause = f"These rows are far from all the others, and {outcome}: "
        cause += f"{_some(names, len(wild.rows))}."
        notices.append(Notice.of("wild_rows", cause, *cures, row=int(wild.rows[0]) + 1))
    if len(wild.cells):
        names = [
            f"{table.values[row, at]:.10g} in {quoted(table.names[at])} of {_row_name(table, row)}"
            for row, at in wild.cells[:NAMED]
        ]
        cause = "These values are far from the rest of their columns, and were treated as gaps: "
        cause += f"{_some(names, len(wild.cells))}."
        row, at = wild.cells[0]
        notices.append(
            Notice.of("wild_cells", cause, *cures, row=int(row) + 1, column=table.names[at])
        )
    return notices


def gap_notices(table: FeatureTable, rows: Positions, features: Positions) -> list[Notice]:
    """A warning if the same rows tend to lack the same columns.

    If gaps fall independently, the largest eigenvalue of their correlation matrix is about
    `(1 + sqrt(columns / rows))^2`, which is the edge of the Marchenko-Pastur distribution.
    """
    if table.gaps is None:
        return []
    sources, firsts = np.unique(table.source_columns[features], return_index=True)
    gaps: Mask = table.gaps[np.ix_(rows, features[firsts])]
    counts = gaps.sum(axis=0)
    tested = np.minimum(counts, len(gaps) - counts) >= FEWEST_GAPS
    if tested.sum() < 2:
        return []
    scores = gaps[:, tested].astype(np.float32)
    scores = (scores - scores.mean(axis=0)) / scores.std(axis=0)
    axis = principal_axes(scores, 1)[:, 0]
    chance = (1 + np.sqrt(tested.sum() / len(gaps))) ** 2
    if np.mean((scores @ axis) ** 2) < PATTERN * chance:
        return []
    columns = table.columns
    names = [columns[at].name for at in sources[tested][np.abs(axis) > np.abs(axis).max() / 2]]
    cause = (
        f"The gaps have a pattern: the same rows tend to lack {listed(names)}. Gaps were filled as "
        "if being absent said nothing about a value. If they are values below a detection limit, "
        "put the limit in their place, or a group may stay hidden."
    )
    return [Notice.of("patterned_gaps", cause)]


def batch_notices(table: FeatureTable, preparation: Preparation) -> list[Notice]:
    """A warning about the rows from which no batch's shift was removed, if any should have been."""
    shifts = next((step for step in preparation.steps if isinstance(step, BatchShifts)), None)
    if shifts is None:
        return []
    if table.batches is None:
        cause = "The model removes the shifts of batches, but these rows do not name their batch."
        return [Notice.of("uncorrected_batches", cause)]
    others = np.setdiff1d(table.batches.labels, shifts.names).tolist()
    cause = (
        f"No shift was removed from the batches {listed(others)}, since each is blank or had fewer "
        f"than {FEWEST_ROWS} rows among those that were fitted."
    )
    return [Notice.of("uncorrected_batches", cause)] if others else []


def _row_name(table: FeatureTable, row: int) -> str:
    return f"row {row + 1}" if table.ids is None else quoted(str(table.ids[int(row)].as_py()))


def _some(names: list[str], count: int) -> str:
    shown = ", ".join(names)
    return shown if count == len(names) else f"{shown} and {count - len(names):,} more"
