"""The whole computation, whether it came as a request, a job or a study."""

from collections.abc import Sequence
from pathlib import Path

from comitia.labelspace.arrays import Integers
from comitia.labelspace.process_settings import single_threaded
from comitia.protocol.errors import InvalidInput
from comitia.protocol.jobs import Progress
from comitia.protocol.limits import Limits
from comitia.protocol.parameters import ConsensusParameters
from comitia_service.consensus.answer.labelling import label_objects
from comitia_service.consensus.answer.summary import Outcome, conclude
from comitia_service.consensus.methods.call import MethodCall
from comitia_service.consensus.methods.fitting import fit_method
from comitia_service.consensus.prepare.checks import check_sizes
from comitia_service.consensus.prepare.prepared import Request, prepare


def find_consensus(
    labels: Integers,
    parameters: ConsensusParameters,
    *,
    names: Sequence[str] | None = None,
    limits: Limits | None = None,
    scratch: Path | None = None,
    progress: Progress | None = None,
    with_model: bool = False,
    earlier: Integers | None = None,
) -> Outcome:
    """The consensus of an integer matrix, objects x members, where negative means "no label".

    `progress` hears each stage and the share of the work done. Large codes spill into `scratch`.
    Clusters keep the numbers that they have in the `earlier` labels of the same objects.
    """
    limits, report = limits or Limits(), progress or (lambda stage, done: None)
    check_request(parameters, len(labels), labels.shape[1], limits)
    names = names or [str(member) for member in range(labels.shape[1])]
    with single_threaded():
        report("finding cells", 0.05)
        prepared = prepare(Request(labels, parameters, names, limits, scratch, with_model, earlier))
        report("fitting", 0.4)
        fit = fit_method(prepared)
        solution = label_objects(fit)
        report("scoring", 0.9)
        return conclude(solution)


def check_request(asked: ConsensusParameters, objects: int, members: int, limits: Limits) -> None:
    """Refuse what can be refused without reading a label."""
    check_sizes(asked, objects, members, limits)
    if cause := MethodCall.of(asked.method, asked.options).conflict(asked, members):
        raise InvalidInput("invalid_options", cause)
