"""Choosing the number of clusters, from the default method's tree and one spectrum.

The Laplacian's eigenvalue `cost[k]` is about what it costs to cut off a cluster beyond the k-th.
If splits are worth making up to some price, the right k has `cost[k - 1] < price < cost[k]`. That
price is unknown, even in its order of magnitude, so each k is as likely as its interval is wide on
a logarithmic scale:

    gap(k) = log((cost[k] + floor) / (cost[k - 1] + floor)) ^ SHARPNESS
    belief(k) ~ gap(k) / sum(gap) + VOTES * share(k) * sum(share^2)

`floor = FREE + cost[1] / 3` is noise, which even the cleanest cut pays. `share(k)` is the share of
members that have k clusters, and counts as far as they agree on one number. The k chosen is the
one whose cut has the highest expected adjusted Rand index with the right cut. Where the finer half
of the members clearly shows more groups than all of them do, its belief counts instead.
"""

from dataclasses import replace

import numpy as np

from comitia.labelspace.arrays import Floats, Integers, Mask
from comitia.labelspace.extension import inverse_sizes
from comitia.protocol.answers import KChoice, KScore
from comitia.protocol.errors import LimitExceeded
from comitia.protocol.messages import Cure
from comitia_service.consensus.methods.auto import AutoFit
from comitia_service.consensus.methods.fitting import Fit

FREE = 0.002
"""Costs below this are all as good as nothing."""
SHARPNESS = 1.25
VOTES = 2
CLEAR = 0.3
NOTHING, CHEAP = 1e-6, 0.03
ALWAYS_TRIED = 40
MOST_TRIED = 3_000
NEAR_TIES = 5


def choose_k(fit: Fit) -> tuple[int, KChoice | None]:
    """The k to fit, which is the same for every method and never more than the cells."""
    asked, limit = fit.prepared.request.parameters, fit.prepared.request.limits.max_k
    if asked.k is not None:
        return min(asked.k, fit.prepared.n_cells), None
    sample, cutter = (fit if asked.method == "auto" else _default(fit)).at(1)
    default: AutoFit = cutter.fitted
    groups, leaves = int(sample.groups.max()) + 1, len(default.tree.pairs) + 1
    # The evidence sets the range: there are seldom many more groups than most members have.
    widths = sample.observed.widths
    reach = max(
        ALWAYS_TRIED, groups, int(1.5 * np.median(widths)), asked.k_max or 0, asked.k_min or 0
    )
    least = min(asked.k_min or 2, asked.k_max or 2, 2, leaves)
    ks = np.arange(least, min(reach, leaves, MOST_TRIED) + 1)
    together = _together(default, ks)
    agreement, belief = _expected_agreement(together), _belief(default, ks, together, widths > 0)
    # A member with few clusters has to merge groups, which is no evidence that they are one. So the
    # finer half of the members decides, where it clearly shows more groups.
    if not (finer := widths >= np.median(widths)).all():
        second = _belief(default, ks, together, finer)
        best = int((agreement @ second).argmax())
        belief = second if second[best] > CLEAR and best > (agreement @ belief).argmax() else belief
    scores = agreement @ belief

    favoured = int(ks[scores.argmax()])
    if favoured > limit and not asked.k_max:
        raise LimitExceeded(
            "limit_exceeded",
            f"The labels show {max(favoured, groups):,} clusters or more, and the limit on k is "
            f"{limit:,} (max_k). Ask the operator to raise COMITIA_MAX_K.",
            Cure("To have them merged into fewer all the same", "k"),
        )
    allowed = (ks >= min(asked.k_min or 1, ks[-1])) & (ks <= (asked.k_max or limit))
    ks, scores, belief = ks[allowed], scores[allowed], belief[allowed]
    chosen = int(scores.argmax())
    rivals = [i for i in np.argsort(-belief) if i != chosen and belief[i] > belief[chosen] / 3]
    return int(ks[chosen]), KChoice(
        scores=[
            KScore(k=k, score=score, evidence=evidence)
            for k, score, evidence in zip(ks, scores.round(5), belief.round(4), strict=True)
        ],
        near_ties=sorted(ks[rivals[:NEAR_TIES]].tolist()),
        favoured=favoured,
    )


def _default(fit: Fit) -> Fit:
    """`auto` beside another method, on a sample even where that one must be exact."""
    request = fit.prepared.request
    request = replace(request, parameters=request.parameters.model_copy(update={"exact": None}))
    return Fit.of(replace(fit.prepared, request=request), "auto", {})


def _belief(default: AutoFit, ks: Integers, together: Floats, members: Mask) -> Floats:
    committee, most = default.committee, int(ks[-1])
    heard = members[committee.member_of]
    spectrum = default.spectrum(most, None if members.all() else default.strengths * heard)
    # Past the last eigenvalue the cost is 1, since a leaf cannot be cut.
    costs = np.append(spectrum.costs, 1)
    floor = FREE + costs[1] / 3
    gaps = np.log((costs[ks] + floor) / (costs[ks - 1] + floor)).clip(min=1e-9) ** SHARPNESS
    # A lopsided cut shows one distinct group. Unless it is clean, it says little about the rest.
    evenness = ((1 - together + 1e-9) / (1 - 1 / ks + 1e-9)).clip(1e-6, 1)
    gaps *= evenness ** (2 * min(costs[1] / CHEAP, 1) ** 2)
    labels = committee.weights * committee.per_member(committee.cluster_sizes)
    shares = np.bincount(committee.widths, labels * members / labels.sum(), most + 1)
    belief = gaps / gaps.sum() + VOTES * shares[ks] * (shares @ shares)
    belief /= belief.sum()
    if costs[1] < NOTHING and committee.codes.all():
        # Groups that no member joins are the answer as far as none of them is cheap to split. Here
        # broken base clusters count in full, as they are what holds a group together.
        plain = np.append(default.spectrum(most, inverse_sizes(committee) * heard).costs, 1)
        if (groups := np.count_nonzero(plain < NOTHING)) in ks and groups > 1:
            whole = 1 / (1 + (CHEAP / plain[groups]) ** 4)
            belief = (1 - whole) * belief + whole * (ks == groups)
    return np.asarray(belief)


def _together(default: AutoFit, ks: Integers) -> Floats:
    """The share of pairs of objects that each cut of the tree keeps together."""
    parted = 2 * default.tree.sides.prod(axis=1) / default.committee.sizes.sum() ** 2
    return np.array([1 - parted[default.splits(k)].sum() for k in ks.tolist()])


def _expected_agreement(together: Floats) -> Floats:
    """ks x ks: the adjusted Rand index between two nested cuts of the tree."""
    both, chance = np.minimum.outer(together, together), np.outer(together, together)
    most = np.add.outer(together, together) / 2
    return np.asarray((both - chance + 1e-12) / (most - chance + 1e-12))
