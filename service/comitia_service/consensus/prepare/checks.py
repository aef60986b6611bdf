"""What can be refused without reading a label."""

from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import JsonValue, ValidationError

from comitia.protocol.errors import InvalidInput, LimitExceeded
from comitia.protocol.limits import Limits
from comitia.protocol.parameters import ConsensusParameters, Strict
from comitia_service.consensus.methods.best import Best
from comitia_service.consensus.methods.registry import METHODS, Method
from comitia_service.consensus.methods.voting import Voting
from comitia_service.consensus.prepare.weights import check_weights

MOST_MEMBERSHIPS = 50_000_000


@dataclass(frozen=True)
class Plan:
    method: Method
    options: Strict

    @classmethod
    def of(cls, name: str, options: Mapping[str, JsonValue]) -> "Plan":
        if name not in METHODS:
            raise InvalidInput(
                "unknown_method", f"There is no such method. Choose from: {', '.join(METHODS)}."
            )
        model = METHODS[name].options
        try:
            return cls(METHODS[name], model.model_validate(options))
        except ValidationError as invalid:
            known = [field.alias or key for key, field in model.model_fields.items()]
            error = invalid.errors()[0]
            detail = (
                f"Option {error['loc'][0]} of {name}: {error['msg']}."
                if error["loc"][0] in known
                else f"An option is unknown. {name} takes: {', '.join(known) or 'none'}."
            )
            raise InvalidInput("invalid_options", detail) from None


def check_request(
    parameters: ConsensusParameters, objects: int, members: int, limits: Limits
) -> Plan:
    if not objects or not members:
        raise InvalidInput("no_labels", "There are no labels. Send one row an object.")
    limits.check_shape(objects, members)
    check_weights(parameters.weights, members)
    limits.check("max_k", parameters.k or parameters.k_max or parameters.k_min or 1, "clusters")
    if (parameters.k or parameters.k_min or 1) > objects:
        raise InvalidInput(
            "invalid_k", f"There are only {objects:,} objects, so k can be at most {objects:,}."
        )
    check_memberships(parameters, objects, parameters.k or 1)
    plan = Plan.of(parameters.method, parameters.options)
    if cause := _conflict(plan, parameters, members):
        raise InvalidInput("invalid_options", cause)
    return plan


def check_memberships(parameters: ConsensusParameters, objects: int, k: int) -> None:
    if "memberships" in parameters.include and objects * k > MOST_MEMBERSHIPS:
        raise LimitExceeded(
            "limit_exceeded",
            f"Memberships are limited to {MOST_MEMBERSHIPS:,} numbers (objects x k). "
            "Include runner_up instead.",
        )


def _conflict(plan: Plan, parameters: ConsensusParameters, members: int) -> str | None:
    options, include = plan.options, set(parameters.include)
    if "tree" in include and not plan.method.gives_tree:
        trees = ", ".join(name for name, method in METHODS.items() if method.gives_tree)
        return f"{plan.method.name} builds no dendrogram. These do: {trees}."
    if plan.method.name == "cells" and include & {"runner_up", "memberships"}:
        return "cells gives no runner_up or memberships. Use a method that takes a k."
    if isinstance(options, Voting) and (options.reference or 0) >= members:
        return f"Option reference counts members from 0, so it must be below {members}."
    allowed = [name for name in METHODS if name not in ("best", "cells")]
    if isinstance(options, Best) and not set(options.methods) <= set(allowed):
        return f"Option methods must be chosen from: {', '.join(allowed)}."
    return None
