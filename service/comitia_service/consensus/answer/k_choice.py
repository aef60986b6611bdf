"""Choosing the number of clusters, from the default method's tree and the spectrum of its graph.

The evidence for k is a probability from a conditional logit model:

    P(k) ~ exp(sqrt(B) * evenness(k)^2 * gap(k) - COST * l(k) + VOTE * vote(k))

- `l(k)` is the k-th smallest eigenvalue of the normalised Laplacian of the similarity graph, in
  which objects are joined as they share small, unbroken base clusters (`graph.similarity`). It is
  near 0 if the graph can be cut cleanly into k parts.
- `gap(k) = log((l(k + 1) + FLOOR) / (l(k) * k / (k - 1) + FLOOR))` is the eigengap (von Luxburg
  2007, "A Tutorial on Spectral Clustering") on a logarithmic scale, less the gap that a surface
  without groups would have. By Weyl's law, the eigenvalues of a surface grow in proportion to
  k - 1. Without that correction, the first gap is nearly always the widest.
- B is the number of distinct members, up to `MOST_INDEPENDENT`. The sampling error of a gap falls
  as the square root of B.
- `evenness(k)` is the share of pairs of objects that the cut into k clusters separates, relative to
  k clusters of equal size. Cutting off one small group says little about the rest of the data.
- `vote(k)` is the share of members that have exactly k clusters. Each counts by its weight times
  the number of objects that it labels.

The k that is chosen is not the likeliest one, but the one with the highest expected adjusted Rand
index: `score(k) = sum_j P(j) ARI(cut k, cut j)`. If several are likely, a middle value wins.

The constants were fitted to public and simulated committees. docs/benchmarks.md gives the cost of
leaving out each.
"""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from comitia.labelspace.arrays import Floats, Integers
from comitia.protocol.answers import KChoice, KScore
from comitia.protocol.errors import LimitExceeded
from comitia.protocol.messages import Cure
from comitia.protocol.parameters import KRange
from comitia_service.consensus.methods.auto import AutoFit
from comitia_service.consensus.methods.fitting import Fit

COST, VOTE = 3.5, 8.0
MOST_INDEPENDENT = 36
"""Further members cluster the same objects again, so they make the gaps no more certain."""
FLOOR = 0.003
"""Eigenvalues below this are all as good as 0, so their ratios must not count as gaps."""

ALWAYS_TRIED, MOST_TRIED = 40, 3_000
NEAR_TIES = 5
"""The most other values of k that an answer lists as nearly as likely."""


def choose_k(fit: Fit) -> tuple[int, KChoice | None]:
    """The k to fit, which is the same for every method and never more than the cells."""
    asked, limit = fit.prepared.request.parameters, fit.prepared.request.limits.max_k
    if asked.k is not None:
        return min(asked.k, fit.prepared.n_cells), None
    # The sample and the tree that serve k = 1 serve every small k.
    sample, cutter = (fit if asked.method == "auto" else _default(fit)).at(1)
    default: AutoFit = cutter.fitted
    components = int(sample.groups.max()) + 1
    ks = _candidates(default, components, asked)
    together = _together(default, ks)
    evidence, gaps = _evidence(default, ks, together)
    scores = rand_indices(together) @ evidence

    favoured, widest_gap = int(ks[scores.argmax()]), int(ks[gaps.argmax()])
    if favoured > limit and not asked.k_max:
        raise LimitExceeded(
            "limit_exceeded",
            f"The labels show {max(favoured, components):,} clusters or more, and the limit on k "
            f"is {limit:,} (max_k). Ask the operator to raise COMITIA_MAX_K.",
            Cure("To have them merged into fewer all the same", "k"),
        )
    allowed = (ks >= min(asked.k_min or 1, ks[-1])) & (ks <= (asked.k_max or limit))
    ks, scores, evidence = ks[allowed], scores[allowed], evidence[allowed]
    chosen = int(scores.argmax())
    rivals = [
        i for i in np.argsort(-evidence) if i != chosen and evidence[i] > evidence[chosen] / 3
    ]
    return int(ks[chosen]), KChoice(
        scores=[
            KScore(k=k, score=score, evidence=share)
            for k, score, share in zip(ks, scores.round(5), evidence.round(4), strict=True)
        ],
        near_ties=sorted(ks[rivals[:NEAR_TIES]].tolist()),
        favoured=favoured,
        widest_gap=widest_gap,
    )


def _default(fit: Fit) -> Fit:
    """A fit of `auto`, whose tree chooses k for the other methods too.

    A sample is enough for that, even if the other method was asked to be exact.
    """
    request = fit.prepared.request
    request = replace(request, parameters=request.parameters.model_copy(update={"exact": None}))
    return Fit.of(replace(fit.prepared, request=request), "auto", {})


def _candidates(default: AutoFit, components: int, asked: KRange) -> Integers:
    """The values of k to weigh. There are seldom many more groups than most members have."""
    leaves = len(default.tree.pairs) + 1
    usual = int(1.5 * np.median(default.committee.widths))
    most = max(ALWAYS_TRIED, components, usual, asked.k_max or 0, asked.k_min or 0)
    # Labels cannot show that there are no groups, so 1 is tried only if nothing else is possible.
    least = min(2, asked.k_max or 2, leaves)
    return np.arange(least, min(most, leaves, MOST_TRIED) + 1)


def _evidence(default: AutoFit, ks: Integers, together: Floats) -> tuple[Floats, Floats]:
    """P(k) for each of `ks`, as the module's docstring defines it, and its term of gaps."""
    committee, most = default.committee, int(ks[-1])
    # A leaf of the tree cannot be cut, so the eigenvalue after the last one is taken to be 1.
    eigenvalues = np.append(default.spectrum(most).eigenvalues, 1)
    evenness = ((1 - together + 1e-9) / (1 - 1 / ks + 1e-9)).clip(0, 1)
    gaps = eigengaps(eigenvalues, ks, committee.n_members) * evenness**2
    # A member that labels only some of the objects has that share of a vote.
    voices = committee.weights * committee.per_member(committee.cluster_sizes)
    votes = np.bincount(committee.widths, voices / voices.sum(), most + 1)
    return softmax(gaps - COST * eigenvalues[ks - 1] + VOTE * votes[ks]), gaps


def eigengaps(eigenvalues: Floats, ks: Integers, members: int) -> Floats:
    """`sqrt(B) * gap(k)` for each of `ks`."""
    without_groups = eigenvalues[ks - 1] * ks / np.maximum(ks - 1, 1)
    gaps = np.log((eigenvalues[ks] + FLOOR) / (without_groups + FLOOR))
    return np.asarray(np.sqrt(min(members, MOST_INDEPENDENT)) * gaps)


def _together(default: AutoFit, ks: Integers) -> Floats:
    """The share of pairs of objects that each cut of the tree keeps together."""
    parted = 2 * default.tree.sides.prod(axis=1) / default.committee.sizes.sum() ** 2
    return np.array([1 - parted[default.splits(k)].sum() for k in ks.tolist()])


def rand_indices(together: Floats) -> Floats:
    """ks x ks: the adjusted Rand index between two cuts of the tree, taking them to be nested.

    If two cuts keep shares a and b of the pairs together, then `min(a, b)` are together in both,
    and the index is `(min(a, b) - a b) / ((a + b) / 2 - a b)`.
    """
    both, chance = np.minimum.outer(together, together), np.outer(together, together)
    most = np.add.outer(together, together) / 2
    return np.asarray((both - chance + 1e-12) / (most - chance + 1e-12))
