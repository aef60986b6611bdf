"""The steps of a study that run in a worker, as the API process sees them.

Each function imports its work only when a worker calls it. The API process can therefore refer to
a step, with its types checked, and still start without NumPy and numba.
"""

from pathlib import Path

from comitia.protocol.limits import Limits
from comitia.protocol.parameters import ConsensusParameters
from comitia.protocol.studies import Aggregates, FixedTerms, Overlaps, RunParameters, Upload
from comitia_service.studies.run_inputs import RunFiles, RunInputs, Stored


def check(path: Path, upload: Upload, terms: FixedTerms, limits: Limits) -> dict[str, int]:
    """Refuse an upload that breaks the terms, whichever client made it, and return its sizes."""
    from comitia_service.studies.links import link_of

    return link_of(terms).check(path, upload, limits)


def overlaps(stored: dict[str, Stored], terms: FixedTerms) -> Overlaps:
    from comitia_service.studies.links import link_of

    return Overlaps(overlaps=link_of(terms).overlaps(stored))


def join(
    stored: dict[str, Stored], terms: FixedTerms, asked: RunParameters, limits: Limits, out: Path
) -> tuple[RunInputs, ConsensusParameters]:
    from comitia_service.studies import joining

    return joining.join(stored, terms, asked, limits, out)


def number_clusters(run: RunFiles, earlier: RunFiles | None) -> list[int]:
    from comitia_service.studies import numbering

    return numbering.number_clusters(run, earlier)


def aggregates(run: RunFiles, terms: FixedTerms) -> Aggregates:
    from comitia_service.studies import disclosure

    return disclosure.aggregates(run, terms)


def own_result(run: RunFiles, terms: FixedTerms, number: int, owner: str, out: Path) -> None:
    from comitia_service.studies import disclosure

    disclosure.own_result(run, terms, number, owner, out)
