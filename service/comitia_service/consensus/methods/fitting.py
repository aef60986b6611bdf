"""The method of a request, fitted on as many cells as it can take."""

from collections.abc import Callable
from dataclasses import dataclass, field

from comitia.protocol.errors import LimitExceeded
from comitia_service.consensus.methods.call import Cut, MethodCall
from comitia_service.consensus.methods.registry import METHODS, PAIRS, PASSES, Method
from comitia_service.consensus.prepare.prepared import Prepared
from comitia_service.consensus.prepare.sample import Sample

MOST_TABLE_ENTRIES = 10_000_000
MOST_EXACT_ENTRIES = 120_000_000


@dataclass(frozen=True)
class Fit:
    """The work is done by the first cut, and kept for the next: a large k needs a larger sample."""

    prepared: Prepared
    call: MethodCall
    _cuts: dict[int, Callable[[int], Cut]] = field(default_factory=dict)

    def cut(self, k: int) -> tuple[Sample, Cut]:
        prepared, method = self.prepared, self.call.method
        sample = prepared.sample(cells_to_fit(prepared, method, k), screened=method.screens)
        if id(sample) not in self._cuts:
            self._cuts[id(sample)] = self.call.fit(sample.completed, prepared.rng(0))
        return sample, self._cuts[id(sample)](k)


def fit_method(prepared: Prepared) -> Fit:
    asked = prepared.request.parameters
    return Fit(prepared, MethodCall.of(asked.method, asked.options))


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
    if committee.n_labels.min() < committee.n_members:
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
    return max(reach.sample, min(8 * k, reach.most))
