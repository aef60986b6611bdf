"""What each party is told of a finished run. Nothing else of its job ever leaves the service.

Left out on purpose: `n_labels` (who else holds an object), other owners' members, exact
confidence, the evidence for each k, and the job's own messages, which name rows and counts.
"""

from pathlib import Path
from typing import Any

import numpy as np

from comitia.labelspace.arrays import Labels
from comitia.protocol.answers import Summary
from comitia.protocol.messages import Notice
from comitia.protocol.studies import (
    CONFIDENCE_STEPS,
    Aggregates,
    Cells,
    FixedTerms,
    OwnResult,
    SweptLabels,
    SweptSizes,
)
from comitia_service.studies.finished_run import FinishedRun
from comitia_service.studies.outlines_v2 import outlines
from comitia_service.studies.run_inputs import K_UNCERTAIN, RunFiles, RunInputs
from comitia_service.studies.sites import batch_warnings
from comitia_service.studies.sweeps import bounded

NOTICEABLE = 0.05

_WARNINGS = {
    "chance_agreement": "The owners' labels agree no more than chance. Do not trust the clusters.",
    "fewer_clusters": "The labels support fewer clusters than were asked for.",
    "k_uncertain": K_UNCERTAIN,
    "arbitrary_merge": "Some groups have no label in common, so merging them was arbitrary.",
    "k_at_edge": "The labels point to a number of clusters outside the range allowed.",
}


def aggregates(files: RunFiles, terms: FixedTerms) -> Aggregates:
    finished, inputs = FinishedRun.to_tell(files), files.inputs
    summary, (sweep, coarsened) = finished.summary, _sweep(finished, terms)
    warnings = _warnings(finished) + coarsened
    if inputs.left_out:
        cause = "Left out, as their labels agree with the others' no more than chance: "
        warnings.append(Notice.of("owners_left_out", f"{cause}{', '.join(inputs.left_out)}."))

    def sizes(labels: Labels) -> list[int | None]:
        own = labels[: inputs.objects]
        weights = None if finished.counts is None else finished.counts[own >= 0]
        counts = np.bincount(own[own >= 0], weights, labels.max() + 1).astype(np.int64)
        return cluster_sizes(counts[np.unique(labels[labels >= 0])].tolist(), terms)

    return Aggregates(
        k=summary.k,
        anmi=round(summary.anmi, 4),
        exact=summary.exact,
        clusters=sorted(finished.clusters),
        sizes=sizes(finished.labels),
        agreement={owner: _agreement(summary, inputs, owner) for owner in inputs.owners},
        objects={owner: sent.objects for owner, sent in inputs.owners.items()},
        shared=inputs.shared,
        sweep=[SweptSizes(sizes=sizes(sweep[each["k"]]), **each) for each in _steps(summary)],
        warnings=warnings,
    )


def own_result(files: RunFiles, terms: FixedTerms, number: int, owner: str, out: Path) -> None:
    finished, inputs = FinishedRun.to_tell(files), files.inputs
    rows, confidence = finished.rows(owner), finished.objects.confidence
    assert confidence is not None
    steps = np.round(confidence[rows].astype(np.float64) * CONFIDENCE_STEPS)
    sweep, coarsened = _sweep(finished, terms)
    sweep = {step["k"]: sweep[step["k"]] for step in _steps(finished.summary)}
    cells = None
    if terms.epsilon is not None:
        # No row stands for the owner's own objects. They are placed by everyone's cells.
        cells, rows, steps = _all_cells(finished, sweep), rows[:0], steps[:0]

    def told(labels: Labels) -> list[int | None]:
        return [None if label < 0 else label for label in labels[rows].tolist()]

    own = OwnResult(
        run=number,
        digest=inputs.owners[owner].digest,
        k=finished.summary.k,
        clusters=sorted(finished.clusters),
        owners=list(inputs.owners),
        agreement=_agreement(finished.summary, inputs, owner),
        members=[round(m.nmi, 2) for m in finished.summary.members[inputs.members_of(owner)]],
        method=inputs.parameters.method,
        seed=inputs.parameters.seed,
        labels=told(finished.labels),
        confidence=(steps / CONFIDENCE_STEPS).tolist(),
        sweep=[
            SweptLabels(labels=told(sweep[each["k"]]), **each) for each in _steps(finished.summary)
        ],
        cells=cells,
        outlines=outlines(finished, owner, sweep) if terms.version == 2 else [],
        warnings=_warnings(finished) + coarsened,
    )
    out.write_text(own.model_dump_json(), "utf-8")


def _all_cells(finished: FinishedRun, sweep: dict[int, Labels]) -> Cells:
    """They are differentially private, so every owner may see them."""
    cells = np.concatenate([finished.kept(owner) for owner in finished.files.names])
    rows = np.append(cells["row"], np.arange(finished.files.inputs.objects, len(finished.labels)))
    return Cells(
        rows=cells["labels"].tolist(),
        counts=cells["count"].tolist(),
        labels=finished.labels[rows].tolist(),
        sweep=[labels[rows].tolist() for labels in sweep.values()],
    )


def cluster_sizes(sizes: list[int], terms: FixedTerms) -> list[int | None]:
    """With a small size the next one is withheld too, or the total would give it away."""
    shown = [size if size >= terms.min_cell else None for size in sizes]
    if None in shown and (large := [size for size in shown if size]):
        shown[shown.index(min(large))] = None
    return shown


def _sweep(finished: FinishedRun, terms: FixedTerms) -> tuple[dict[int, Labels], list[Notice]]:
    found, k = finished.objects.sweep or {}, finished.summary.k
    found = {each: finished.labels if each == k else labels for each, labels in found.items()}
    sweep = bounded(finished.labels, found, terms.k_max)
    changed = [each for each in found if np.mean(sweep[each] != found[each]) > NOTICEABLE]
    cause = (
        f"Taken together, a run's partitions may tell only {terms.k_max} kinds of object apart "
        f"(k_max). That moved over {NOTICEABLE:.0%} of the objects in the sweep at k = "
        f"{', '.join(map(str, changed))}. A shorter sweep, or a run at that k, would not."
    )
    return sweep, [Notice.of("sweep_coarsened", cause)] if changed else []


def _steps(summary: Summary) -> list[dict[str, Any]]:
    return [
        {name: value and round(value, 3) for name, value in step} for step in summary.sweep or []
    ]


def _agreement(summary: Summary, inputs: RunInputs, owner: str) -> float:
    return round(float(np.mean([m.nmi for m in summary.members[inputs.members_of(owner)]])), 3)


def _warnings(finished: FinishedRun) -> list[Notice]:
    codes = [warning.code for warning in finished.summary.warnings if warning.code in _WARNINGS]
    linked = finished.files.inputs.warnings + batch_warnings(finished)
    return linked + [Notice.of(code, _WARNINGS[code]) for code in codes]
