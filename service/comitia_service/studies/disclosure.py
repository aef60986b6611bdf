"""What each party is told of a finished run. Nothing else of its job ever leaves the service.

Left out on purpose: `n_labels` (who else holds an object), other owners' members, exact
confidence, the scores of each k, and the job's own messages, which name rows and counts.
"""

from pathlib import Path

import numpy as np

from comitia.protocol.answers import Summary
from comitia.protocol.messages import Notice
from comitia.protocol.studies import CONFIDENCE_STEPS, Aggregates, FixedTerms, OwnResult
from comitia_service.studies.outcome import Outcome
from comitia_service.studies.run_inputs import RunFiles, RunInputs

_WARNINGS = {
    "chance_agreement": "The owners' labels agree no more than chance. Do not trust the clusters.",
    "fewer_clusters": "The labels support fewer clusters than were asked for.",
    "k_at_edge": "The chosen k is at the edge of the range that was tried.",
}


def aggregates(files: RunFiles, terms: FixedTerms) -> Aggregates:
    outcome, inputs = Outcome.to_tell(files), files.inputs
    summary, labels = outcome.summary, outcome.labels[: inputs.objects]
    warnings = _warnings(summary, inputs)
    if inputs.left_out:
        cause = "Left out, as their labels agree with the others' no more than chance: "
        warnings.append(Notice.of("owners_left_out", f"{cause}{', '.join(inputs.left_out)}."))
    clusters = sorted(outcome.clusters)
    sizes = np.bincount(labels[labels >= 0], minlength=clusters[-1] + 1)[clusters]
    return Aggregates(
        k=summary.k,
        anmi=round(summary.anmi, 4),
        exact=summary.exact,
        clusters=clusters,
        sizes=cluster_sizes(sizes.tolist(), terms),
        agreement={owner: _agreement(summary, inputs, owner) for owner in inputs.owners},
        objects={owner: sent.objects for owner, sent in inputs.owners.items()},
        shared=inputs.shared,
        warnings=warnings,
    )


def own_result(files: RunFiles, terms: FixedTerms, number: int, owner: str, out: Path) -> None:
    outcome, inputs = Outcome.to_tell(files), files.inputs
    rows, confidence = outcome.rows(owner), outcome.objects.confidence
    assert confidence is not None
    steps = np.round(confidence[rows].astype(np.float64) * CONFIDENCE_STEPS)
    own = OwnResult(
        run=number,
        digest=inputs.owners[owner].digest,
        k=outcome.summary.k,
        clusters=sorted(outcome.clusters),
        owners=list(inputs.owners),
        agreement=_agreement(outcome.summary, inputs, owner),
        labels=[None if label < 0 else label for label in outcome.labels[rows].tolist()],
        confidence=(steps / CONFIDENCE_STEPS).tolist(),
        warnings=_warnings(outcome.summary, inputs),
    )
    out.write_text(own.model_dump_json(), "utf-8")


def rounded(overlap: int, terms: FixedTerms) -> int | None:
    """Down, to the study's step or to two significant digits, whichever is coarser."""
    step: int = max(terms.overlap_step(), 10 ** max(len(str(overlap)) - 2, 0))
    return overlap // step * step or None


def cluster_sizes(sizes: list[int], terms: FixedTerms) -> list[int | None]:
    """With a small size the next one is withheld too, or the total would give it away."""
    shown = [size if size >= terms.min_cell else None for size in sizes]
    if None in shown and (large := [size for size in shown if size]):
        shown[shown.index(min(large))] = None
    return shown


def _agreement(summary: Summary, inputs: RunInputs, owner: str) -> float:
    return round(float(np.mean([m.nmi for m in summary.members[inputs.members_of(owner)]])), 3)


def _warnings(summary: Summary, inputs: RunInputs) -> list[Notice]:
    codes = [warning.code for warning in summary.warnings if warning.code in _WARNINGS]
    return inputs.warnings + [Notice.of(code, _WARNINGS[code]) for code in codes]
