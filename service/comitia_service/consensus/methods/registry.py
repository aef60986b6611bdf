"""Every method, with what the pipeline and `GET /v1/methods` need to know about it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from comitia.protocol.answers import MethodInfo, Methods
from comitia_service.consensus.methods import (
    auto,
    cspa,
    em,
    greedy,
    hbgf,
    hgpa,
    ivc,
    linkage,
    lwea,
    lwgp,
    mcla,
    qmi,
    voting,
)
from comitia_service.consensus.methods.options import (
    Balance,
    Best,
    LocalWeighting,
    Options,
    Restarts,
)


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
    sparse: bool = False
    """Where base clusters are small it can take any number, even past `most`."""


TREE = Reach(sample=2_000, exact=2_000, most=12_000, sparse=True)
PAIRS = Reach(sample=3_000, exact=10_000, most=20_000)
PASSES = Reach(sample=5_000, exact=20_000, most=1_000_000)
MOVES = Reach(sample=3_000, exact=5_000, most=100_000)
EDGES = Reach(sample=1_000, exact=1_000, most=3_000, redrawn=300)


@dataclass(frozen=True)
class Method:
    name: str
    fit: Callable[..., Any] | None
    """`fit(committee, k, rng, options)` gives labels, or a `Dendrogram`. None: it fits nothing."""
    reach: Reach
    about: tuple[str, str, str]
    """What it does, its paper and its cost."""
    options: type[Options] = Options
    takes_k: bool = True
    fits_once: bool = False
    """`fit` takes no k, and gives something with `cut(k)`. Other methods are refitted for each."""
    gives_tree: bool = False
    tables: bool = False
    """It holds dense tables of base clusters x k."""
    as_given: bool = False
    """It takes missing labels as they are, and members at chance lose their vote."""


_STREHL, _FRED = "Strehl and Ghosh 2002", "Fred and Jain 2002"
_HUANG, _MINAEI = "Huang, Wang and Lai 2018", "Minaei-Bidgoli, Topchy and Punch 2004"
_PAIRS, _ROUNDS = "O(n^2 B)", "O(n B k) a round"

# fmt: off
METHODS = {method.name: method for method in (
    Method("auto", auto.auto, TREE, fits_once=True, gives_tree=True, as_given=True, about=(
        "A tree on the base clusters that other members confirm, refined by learning each member's "
        "errors.", f"Comitia, after {_HUANG}, and Dawid and Skene 1979", _PAIRS)),
    Method("single", linkage.single, PAIRS, gives_tree=True, about=(
        "Merge the clusters with the closest pair of objects. Follows any shape, and any outlier.",
        _FRED, _PAIRS)),
    Method("average", linkage.average, PAIRS, fits_once=True, gives_tree=True, about=(
        "Merge the clusters with the highest mean co-association.", _FRED, _PAIRS)),
    Method("complete", linkage.complete, PAIRS, gives_tree=True, about=(
        "Merge the clusters whose furthest objects are closest. Needs coarse members.",
        _MINAEI, _PAIRS)),
    Method("cspa", cspa.cspa, EDGES, options=Balance, about=(
        "The least balanced cut of the co-association graph. Suits groups of similar size.",
        _STREHL, _PAIRS)),
    Method("hgpa", hgpa.hgpa, MOVES, options=hgpa.Hypergraph, about=(
        "The balanced cut that splits base clusters into the fewest pieces, then one vote. Suits "
        "groups of similar size, and fine members.", _STREHL, "O(n B) a round")),
    Method("mcla", mcla.mcla, PASSES, options=mcla.MetaClustering, tables=True, about=(
        "Cut the Jaccard graph of base clusters into k; an object joins the part that holds it "
        "most. Suits groups of similar size.", _STREHL, "O(n B^2 + M^2)")),
    Method("qmi", qmi.qmi, PASSES, options=Restarts, tables=True, about=(
        "The least sum of squares of the centred one-hot labels: k-means, with restarts.",
        "Topchy, Jain and Punch 2003", _ROUNDS)),
    Method("voting", voting.voting, PASSES, options=voting.Voting, tables=True, about=(
        "Match each member's labels to a reference by the Hungarian method, then take the "
        "plurality.", "Dudoit and Fridlyand 2003", "O(n B k + B k^3) a round")),
    Method("ivc", ivc.ivc, PASSES, options=Restarts, tables=True, about=(
        "The least Hamming distance from each object to its cluster's modal labels: k-modes.",
        "Nguyen and Caruana 2007", _ROUNDS)),
    Method("greedy", greedy.greedy, MOVES, options=greedy.Greedy, tables=True, about=(
        "Move one cell at a time while that raises f + lambda g; at lambda = 1 this is log ANMI.",
        f"{_STREHL}; Montalvão and Canuto 2010, equation 5", _ROUNDS)),
    Method("cells", None, PAIRS, takes_k=False, about=(
        "One cluster for each distinct row of labels, which maximises the mean mutual information.",
        "Montalvão and Canuto 2010, Theorem 3.1", "O(n B)")),
    Method("em", em.em, PASSES, options=Restarts, tables=True, about=(
        "The likeliest model in which members label independently, given an object's cluster.",
        "Topchy, Jain and Punch 2004", _ROUNDS)),
    Method("hbgf", hbgf.hbgf, PASSES, tables=True, about=(
        "The least normalised cut, found spectrally, of the graph from objects to base clusters.",
        "Fern and Brodley 2004", _ROUNDS)),
    Method("lwea", lwea.lwea, PAIRS, options=LocalWeighting, fits_once=True, gives_tree=True,
           about=("Average link that discounts the base clusters which other members break up.",
                  _HUANG, "O(n^2 B + n B^2)")),
    Method("lwgp", lwgp.lwgp, PASSES, options=LocalWeighting, tables=True, about=(
        "The least normalised cut of the bipartite graph, with base clusters weighted as in lwea.",
        _HUANG, "O(n B k) a round, and O(n B^2) once")),
    Method("best", None, MOVES, options=Best, about=(
        "Run several methods and keep the highest ANMI, which is not always the most accurate.",
        f"{_MINAEI}, section 4.3", "The sum of the methods' costs")),
)}
# fmt: on


def describe() -> Methods:
    return Methods(methods=[_describe(method) for method in METHODS.values()])


def _describe(method: Method) -> MethodInfo:
    description, paper, cost = method.about
    return MethodInfo(
        name=method.name,
        description=description,
        paper=paper,
        cost=cost,
        takes_k=method.takes_k,
        tree=method.gives_tree,
        exact_cells=method.reach.exact if method.takes_k else None,
        max_exact_cells=method.reach.most if method.takes_k else None,
        options={key: method.options.model_json_schema()[key] for key in ("type", "properties")},
    )
