"""A method with its options: checked against the request, fitted, and cut at any k."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.random import SeedSequence
from pydantic import JsonValue

from comitia.labelspace.arrays import Labels
from comitia.labelspace.committee import Committee
from comitia.labelspace.lazy import lazy
from comitia.protocol.errors import InvalidInput
from comitia.protocol.parameters import ConsensusParameters
from comitia.protocol.validation import refusing_invalid
from comitia_service.consensus.graph.dendrogram import Dendrogram
from comitia_service.consensus.graph.partitions import with_k_clusters
from comitia_service.consensus.methods.options import Options
from comitia_service.consensus.methods.registry import METHODS, Method


class Cut(NamedTuple):
    labels: Labels
    tree: Dendrogram | None = None


@dataclass(frozen=True)
class MethodCall:
    method: Method
    options: Options

    @classmethod
    def of(cls, name: str, options: Mapping[str, JsonValue]) -> Self:
        if name not in METHODS:
            raise InvalidInput(
                "unknown_method", f"There is no such method. Choose from: {', '.join(METHODS)}."
            )
        model = METHODS[name].options
        # The caller chooses the keys of `options` freely, so they count as submitted values.
        where = f"In the options of {name}: "
        with refusing_invalid(model, "invalid_options", where, repeat_names=False):
            return cls(METHODS[name], model.model_validate(options))

    def conflict(self, parameters: ConsensusParameters, members: int) -> str | None:
        """Why the method cannot give what is asked, if it cannot."""
        method, include = self.method, set(parameters.include)
        if "tree" in include and not method.gives_tree:
            trees = ", ".join(name for name, other in METHODS.items() if other.gives_tree)
            return f"{method.name} builds no dendrogram. These do: {trees}."
        if not method.takes_k and include & {"runner_up", "memberships"}:
            return f"{method.name} gives no runner_up or memberships. Use a method that takes a k."
        if not method.takes_k and parameters.sweep:
            return f"{method.name} takes no k, so it has no sweep."
        allowed = [name for name, other in METHODS.items() if other.fit]
        if not set(self.options.candidates()) <= set(allowed):
            return f"Option methods must be chosen from: {', '.join(allowed)}."
        return self.options.conflict(members)

    def fit(self, committee: Committee, seed: SeedSequence) -> "Cutter":
        return Cutter(self, committee, seed)


@dataclass(frozen=True)
class Cutter:
    """A method on one committee. No cut depends on those made before it."""

    call: MethodCall
    committee: Committee
    seed: SeedSequence

    def cut(self, k: int) -> Cut:
        """Exactly k clusters, of at least k rows."""
        method = self.call.method
        if k in (1, len(self.committee)) and not method.gives_tree:
            return Cut(np.arange(len(self.committee), dtype=np.int32) % k)
        found = self.fitted if method.fits_once else self._fit(k)
        labels = found if isinstance(found, np.ndarray) else found.cut(k)
        return Cut(
            with_k_clusters(self.committee, labels, k), found.tree if method.gives_tree else None
        )

    @lazy
    def fitted(self) -> Any:
        """What a method that is fitted once returned."""
        return self._fit()

    def _fit(self, *k: int) -> Any:
        assert self.call.method.fit is not None
        rng = np.random.default_rng(self.seed)
        return self.call.method.fit(self.committee, *k, rng, self.call.options)
