"""Checking the engine's choice of k against the features, and saying what the check found."""

from collections.abc import Callable

import numpy as np

from comitia.client.result import Result
from comitia.findings.splits import candidates, largest_k_apart
from comitia.labelspace.arrays import Floats, Positions
from comitia.protocol.messages import Cure, Notice
from comitia.tables.label_table import LabelTable


def checked_against_features(
    result: Result,
    committee: LabelTable,
    tables: list[tuple[Floats, Positions]],
    consensus: Callable[..., Result],
) -> Result:
    """The result, or the consensus at another k if the features support that one better.

    Each of `tables` gives the points of some objects, and those objects' rows in the committee.
    `consensus` repeats the request behind `result` on any labels, with the keywords it is given.
    """
    choice = result.summary.k_choice
    if choice is None or len(choice.scores) < 2:
        return result
    # The candidates are needed only on the objects that are tested, which bounds their cost.
    tested = np.unique(np.concatenate([rows for _, rows in tables]))
    labels = LabelTable(committee.codes[tested], committee.members)
    ks = [k for k in candidates(choice) if 1 < k <= len(labels)]
    swept = consensus(labels, **_at(2), sweep=ks, include=[], confidence=False, align=None)
    apart = largest_k_apart(
        [(points, tested.searchsorted(rows)) for points, rows in tables],
        {step.k: step.labels for step in swept.sweep},
    )

    if apart is None:
        _doubt(
            result,
            f"Some of the {result.k} clusters touch each other in the features, and so do those of "
            "every other likely k. The boundaries may run through a continuum.",
        )
    elif apart != result.k:
        favoured, result = result.k, consensus(committee, **_at(apart))
        rivals = sorted({favoured, *choice.near_ties} - {apart})
        result.summary.k_choice = choice.model_copy(update={"near_ties": rivals})
        _doubt(
            result,
            f"The clusterings alone favour {favoured} clusters, but {apart} is the largest likely "
            "k at which all clusters are apart in the features.",
        )
    return result


def _at(k: int) -> dict[str, int | None]:
    return {"k": k, "k_min": None, "k_max": None}


def _doubt(result: Result, cause: str) -> None:
    """Give this cause for `k_uncertain`, in place of any that the engine gave."""
    cures = [] if result.summary.sweep else [Cure("To compare several", "sweep")]
    others = [warning for warning in result.warnings if warning.code != "k_uncertain"]
    result.summary.warnings = [*others, Notice.of("k_uncertain", cause, *cures)]
