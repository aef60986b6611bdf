"""What can be refused without reading a label."""

from comitia.protocol.errors import InvalidInput, LimitExceeded
from comitia.protocol.limits import Limits
from comitia.protocol.messages import Cure
from comitia.protocol.parameters import MOST_PAIRED, ConsensusParameters

MOST_MEMBERSHIPS = 50_000_000
MOST_SWEPT = 200_000_000


def check_sizes(
    parameters: ConsensusParameters, objects: int, members: int, limits: Limits
) -> None:
    if not objects or not members:
        raise InvalidInput("no_labels", "There are no labels. Send one row an object.")
    limits.check_shape(objects, members)
    if (weights := parameters.weights) is not None and not (
        len(weights) == members and any(weights)
    ):
        cause = f"There are {len(weights)} weights for {members} members. Give one each, not all 0."
        raise InvalidInput("invalid_weights", cause, option="weights")
    least = max([parameters.k or parameters.k_min or 1, *parameters.sweep])
    limits.check("max_k", max(least, parameters.k_max or 1), "clusters")
    if least > objects:
        raise InvalidInput(
            "invalid_k", f"There are only {objects:,} objects, so k can be at most {objects:,}."
        )
    check_memberships(parameters, objects, parameters.k or 1)
    if "coassociation" in parameters.include and objects > MOST_PAIRED:
        cause = f"The co-association matrix is limited to {MOST_PAIRED:,} objects."
        cure = Cure("For its means over bands of objects", "include", ["diagnostics"])
        raise LimitExceeded("limit_exceeded", cause, cure)
    if objects * len(parameters.sweep) > MOST_SWEPT:
        cause = f"A sweep is limited to {MOST_SWEPT:,} labels (objects x values of k)."
        raise LimitExceeded("limit_exceeded", cause, option="sweep")


def check_memberships(parameters: ConsensusParameters, objects: int, k: int) -> None:
    if "memberships" in parameters.include and objects * k > MOST_MEMBERSHIPS:
        raise LimitExceeded(
            "limit_exceeded",
            f"Memberships are limited to {MOST_MEMBERSHIPS:,} numbers (objects x k). "
            "Include runner_up instead.",
        )
