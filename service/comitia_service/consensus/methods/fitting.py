"""The method of a request, fitted on as many cells as it can take."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from pydantic import JsonValue

from comitia.protocol.errors import LimitExceeded
from comitia_service.consensus.methods.call import Cutter, MethodCall
from comitia_service.consensus.methods.registry import METHODS, PAIRS, PASSES, Method
from comitia_service.consensus.prepare.prepared import Prepared
from comitia_service.consensus.prepare.sample import Sample

MOST_TABLE_ENTRIES = 10_000_000
MOST_EXACT_ENTRIES = 120_000_000
MOST_SHARES = 20_000_000
"""Fitted cells x k, as the confidence holds them."""


@dataclass(frozen=True)
class Fit:
    """The work is done by the first cut, and kept for the next: a large k needs a larger sample."""

    prepared: Prepared
    call: MethodCall

    @classmethod
    def of(cls, prepared: Prepared, name: str, options: Mapping[str, JsonValue]) -> Self:
        call = MethodCall.of(name, options)
        return cls(prepared.screened if call.method.as_given else prepared, call)

    def at(self, k: int) -> tuple[Sample, Cutter]:
        """The sample that suits this k, and the method on it."""
        method = self.call.method
        sample = self.prepared.sample(cells_to_fit(self.prepared, method, k))
        if id(sample) not in self._cutters:
            committee = sample.observed if method.as_given else sample.completed
            self._cutters[id(sample)] = self.call.fit(committee, self.prepared.seed(0))
        return sample, self._cutters[id(sample)]

    @cached_property
    def _cutters(self) -> dict[int, Cutter]:
        return {}


def fit_method(prepared: Prepared) -> Fit:
    asked = prepared.request.parameters
    return Fit.of(prepared, asked.method, asked.options)


def cells_to_fit(prepared: Prepared, method: Method, k: int) -> int:
    """How many cells to fit on; or a refusal, before any work, of what would not fit in memory."""
    committee, cells, reach = prepared.committee, prepared.n_cells, method.reach
    exact = prepared.request.parameters.exact
    if method.tables and k * len(committee.member_of) > MOST_TABLE_ENTRIES:
        raise LimitExceeded(
            "too_large_for_method",
            f"{method.name} holds tables of base clusters x k, and here they would pass "
            f"{MOST_TABLE_ENTRIES:,} entries. Use auto or average, which hold none.",
        )
    most = min(reach.most, max(reach.exact, MOST_EXACT_ENTRIES // (committee.n_members + 8 * k)))
    if committee.n_labels.min() < committee.n_members and not method.as_given:
        most = min(most, PAIRS.most)  # Completing missing labels compares every pair.
    if exact and cells > most:
        larger = ", ".join(name for name, other in METHODS.items() if other.reach == PASSES)
        raise LimitExceeded(
            "too_large_for_exact",
            f"This committee has {cells:,} cells, and {method.name} can be exact on at most "
            f"{most:,} of them. Leave exact out to fit on a sample"
            + (f", or use one of: {larger}." if reach != PASSES else "."),
        )
    if exact or (exact is None and cells <= reach.exact):
        return cells
    enough = prepared.population.enough
    grown = min(enough, MOST_SHARES // k) if reach.sparse else min(enough, most)
    return max(reach.sample, min(8 * k, reach.most), grown)
