"""What each party is told of a finished run. Nothing else of its job ever leaves the service.

Left out on purpose: `n_labels` (who else holds an object), other owners' members, exact
confidence, the scores of each k, and the job's own messages, which name rows and counts.
"""

from pathlib import Path

import numpy as np

from comitia.protocol.answers import Answer, Summary
from comitia.protocol.encoding import read_arrow
from comitia.protocol.messages import Notice
from comitia.protocol.studies import CONFIDENCE_STEPS, Aggregates, OwnResult, Terms
from comitia_service.store.blobs import erased
from comitia_service.studies.run_inputs import RunInputs

_WARNINGS = {
    "chance_agreement": "The owners' labels agree no more than chance. Do not trust the clusters.",
    "fewer_clusters": "The labels support fewer clusters than were asked for.",
    "k_at_edge": "The chosen k is at the edge of the range that was tried.",
}


def aggregates(result: Path, inputs: RunInputs, terms: Terms) -> Aggregates:
    answer = _checked_answer(result, inputs)
    summary, labels = answer.summary, answer.objects.labels[: inputs.objects]
    warnings = _warnings(summary)
    if inputs.left_out:
        message = f"Left out, as constant or no better than chance: {', '.join(inputs.left_out)}."
        warnings.append(Notice.of("owners_left_out", message))
    return Aggregates(
        k=summary.k,
        anmi=round(summary.anmi, 4),
        exact=summary.exact,
        sizes=cluster_sizes(np.bincount(labels[labels >= 0], minlength=summary.k).tolist(), terms),
        agreement={owner: _agreement(summary, inputs, owner) for owner in inputs.owners},
        warnings=warnings,
    )


def own_result(
    result: Path, places: Path, inputs: RunInputs, number: int, owner: str, out: Path
) -> None:
    answer = _checked_answer(result, inputs)
    try:
        with np.load(places) as everyones:
            rows = everyones[f"arr_{list(inputs.owners).index(owner)}"]
    except FileNotFoundError:
        raise erased() from None
    assert answer.objects.confidence is not None
    steps = np.round(answer.objects.confidence[rows].astype(np.float64) * CONFIDENCE_STEPS)
    own = OwnResult(
        run=number,
        digest=inputs.owners[owner].digest,
        k=answer.summary.k,
        owners=list(inputs.owners),
        agreement=_agreement(answer.summary, inputs, owner),
        labels=[None if label < 0 else label for label in answer.objects.labels[rows].tolist()],
        confidence=(steps / CONFIDENCE_STEPS).tolist(),
        warnings=_warnings(answer.summary),
    )
    out.write_text(own.model_dump_json(), "utf-8")


def withheld(count: int, terms: Terms) -> int | None:
    return count if count >= terms.min_cell else None


def cluster_sizes(sizes: list[int], terms: Terms) -> list[int | None]:
    """With a small size the next one is withheld too, or the total would give it away."""
    shown = [withheld(size, terms) for size in sizes]
    if None in shown and (large := [size for size in shown if size]):
        shown[shown.index(min(large))] = None
    return shown


def _checked_answer(result: Path, inputs: RunInputs) -> Answer:
    """A chosen k is known only now, and it too needs enough shared objects."""
    try:
        answer = read_arrow(result).answer
    except FileNotFoundError:
        raise erased() from None
    inputs.link.require(answer.summary.k)
    return answer


def _agreement(summary: Summary, inputs: RunInputs, owner: str) -> float:
    return round(float(np.mean([m.nmi for m in summary.members[inputs.members_of(owner)]])), 3)


def _warnings(summary: Summary) -> list[Notice]:
    codes = [warning.code for warning in summary.warnings if warning.code in _WARNINGS]
    return [Notice.of(code, _WARNINGS[code]) for code in codes]
