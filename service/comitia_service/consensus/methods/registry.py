"""Every method, with what the pipeline and `GET /v1/methods` need to know about it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from comitia.protocol.methods import MethodInfo, Methods
from comitia.protocol.parameters import Strict
from comitia_service.consensus.graph.balanced_cuts import Balance
from comitia_service.consensus.graph.partitions import Restarts
from comitia_service.consensus.graph.reliability import LocalWeighting
from comitia_service.consensus.methods import linkage
from comitia_service.consensus.methods.auto import auto
from comitia_service.consensus.methods.best import Best, best
from comitia_service.consensus.methods.cells import cells
from comitia_service.consensus.methods.cspa import cspa
from comitia_service.consensus.methods.em import em
from comitia_service.consensus.methods.greedy import Greedy, greedy
from comitia_service.consensus.methods.hbgf import hbgf
from comitia_service.consensus.methods.hgpa import Hypergraph, hgpa
from comitia_service.consensus.methods.ivc import ivc
from comitia_service.consensus.methods.lwea import lwea
from comitia_service.consensus.methods.lwgp import lwgp
from comitia_service.consensus.methods.mcla import MetaClustering, mcla
from comitia_service.consensus.methods.qmi import qmi
from comitia_service.consensus.methods.voting import Voting, voting


@dataclass(frozen=True)
class Reach:
    """How many cells a method is fitted on."""

    sample: int
    """When there are too many for all of them."""
    exact: int
    """All of them, by default, up to this many."""
    most: int
    """All of them, with `exact: true`, up to this many."""
    redrawn: int = 1_000
    """In each refit for the confidence."""


PAIRS = Reach(sample=3_000, exact=10_000, most=20_000)
PASSES = Reach(sample=5_000, exact=20_000, most=1_000_000)
MOVES = Reach(sample=3_000, exact=5_000, most=100_000)
EDGES = Reach(sample=1_000, exact=1_000, most=3_000, redrawn=300)


@dataclass(frozen=True)
class Method:
    """`fit(committee, k, rng, options)` returns labels or a dendrogram.

    Its docstring is the method's description, and ends with a paragraph "Paper. Cost."
    """

    fit: Callable[..., Any]
    reach: Reach
    options: type[Strict] = Strict
    tables: bool = False
    """It holds dense tables of base clusters x k."""
    screens: bool = False
    """Members at chance lose their vote."""

    @property
    def name(self) -> str:
        return self.fit.__name__

    @property
    def gives_tree(self) -> bool:
        return "Dendrogram" in str(self.fit.__annotations__["return"])


METHODS = {
    method.name: method
    for method in (
        Method(auto, Reach(sample=2_000, exact=2_000, most=12_000), screens=True),
        Method(linkage.single, PAIRS),
        Method(linkage.average, PAIRS),
        Method(linkage.complete, PAIRS),
        Method(cspa, EDGES, Balance),
        Method(hgpa, MOVES, Hypergraph),
        Method(mcla, PASSES, MetaClustering, tables=True),
        Method(qmi, PASSES, Restarts, tables=True),
        Method(voting, PASSES, Voting, tables=True),
        Method(ivc, PASSES, Restarts, tables=True),
        Method(greedy, MOVES, Greedy, tables=True),
        Method(cells, PAIRS),
        Method(em, PASSES, Restarts, tables=True),
        Method(hbgf, PASSES, tables=True),
        Method(lwea, PAIRS, LocalWeighting),
        Method(lwgp, PASSES, LocalWeighting, tables=True),
        Method(best, MOVES, Best),
    )
}


def describe() -> Methods:
    return Methods(methods=[_describe(method) for method in METHODS.values()])


def _describe(method: Method) -> MethodInfo:
    *paragraphs, last = (" ".join(p.split()) for p in str(inspect.getdoc(method.fit)).split("\n\n"))
    paper, cost = last.removesuffix(".").rsplit(". ", 1)
    takes_k = method.fit is not cells
    return MethodInfo(
        name=method.name,
        description=" ".join(paragraphs),
        paper=paper,
        cost=cost,
        takes_k=takes_k,
        tree=method.gives_tree,
        exact_cells=method.reach.exact if takes_k else None,
        max_exact_cells=method.reach.most if takes_k else None,
        options={key: method.options.model_json_schema()[key] for key in ("type", "properties")},
    )
