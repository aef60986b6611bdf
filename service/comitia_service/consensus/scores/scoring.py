"""Scores of given partitions against a committee, and of the committee itself."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from comitia.labelspace.arrays import Floats, Integers, Labels, Mask
from comitia.labelspace.committee import Committee
from comitia.labelspace.process_settings import single_threaded
from comitia.protocol.limits import Limits
from comitia.protocol.parameters import ConsensusParameters
from comitia.protocol.scores import (
    Agreement,
    CommitteeScores,
    MemberScores,
    PartitionScores,
    Scores,
)
from comitia.tables.label_table import LabelTable
from comitia_service.consensus.graph.matching import best_matching
from comitia_service.consensus.prepare.chance import COMPARED_CELLS, compare_members
from comitia_service.consensus.prepare.checks import check_sizes
from comitia_service.consensus.prepare.population import Population
from comitia_service.consensus.prepare.weights import about_members, voting_weights
from comitia_service.consensus.scores.information import Information, entropy, plogp, summed_tables


class ScoresInput(NamedTuple):
    committee: LabelTable
    partitions: Integers
    partition_names: list[str]
    truth: Integers | None
    weights: list[float] | None


def score(given: ScoresInput, limits: Limits, scratch: Path | None = None) -> Scores:
    """`partitions` has one column each. Everywhere, a negative number means "no label"."""
    table, partitions, partition_names, truth, weights = given
    labels, names = table.codes, table.members
    asked = ConsensusParameters(weights=weights)
    check_sizes(asked, len(labels), labels.shape[1], limits)
    limits.check("max_members", partitions.shape[1], "partitions")
    classes = None if truth is None else _numbered(truth)
    with single_threaded():
        committee = Committee.from_labels(labels, max_clusters=limits.max_clusters, scratch=scratch)
        committee = committee.weighted(voting_weights(committee, weights))
        scores = [
            _score_partition(committee, names, name, _numbered(column), classes)
            for name, column in zip(partition_names, partitions.T, strict=True)
        ]
        summary, chance = _score_committee(committee, names)
    warnings = list(about_members(committee, chance, names))
    return Scores(partitions=scores, committee=summary, warnings=warnings)


def error_rate(labels: Labels, truth: Labels) -> float | None:
    """The share of objects misplaced once clusters are matched one to one with classes."""
    both = np.count_nonzero((labels >= 0) & (truth >= 0))
    return 1 - best_matching(truth, labels, int(truth.max()) + 1)[1] / both if both else None


def _numbered(partition: Integers) -> Labels:
    values = np.unique(partition[partition >= 0])
    return np.where(partition >= 0, np.searchsorted(values, partition), -1).astype(np.int32)


def _score_partition(
    committee: Committee, names: Sequence[str], name: str, labels: Labels, truth: Labels | None
) -> PartitionScores:
    weights, sizes = committee.weights, np.bincount(labels + 1)[1:].astype(np.float64)
    counts, squares, sums = summed_tables(
        committee, labels, max(len(sizes), 1), np.asarray, np.square, plogp
    )
    information = Information.of(counts[0], *sums)
    bits, anmi = (
        float(entropy(sizes.sum(keepdims=True), plogp(sizes).sum())[0]),
        information.anmi(weights),
    )
    parsimony = -np.log(weights.sum() * np.sqrt(bits)) if bits and anmi else None

    # Ordered pairs of objects: in one cluster, in one base cluster, and in both.
    within, agreeing, both = squares - counts
    between = counts[0] * (counts[0] - 1) - within
    inside = _mean_distance(within - both, within, weights)
    across = _mean_distance(between - (agreeing - both), between, weights)
    columns = zip(names, information.nmi, information.mutual, information.joint, strict=True)
    return PartitionScores(
        name=name,
        k=len(sizes),
        entropy=bits,
        anmi=anmi,
        mean_mutual_information=information.mean(information.mutual, weights),
        lagrangian_f=None if parsimony is None else np.log(anmi) - parsimony,
        lagrangian_g=parsimony,
        hamming_within=inside,
        hamming_between=across,
        hamming_ratio=across / inside if inside and across is not None else None,
        error_rate=None if truth is None else error_rate(labels, truth),
        members=[
            Agreement(name=member, nmi=nmi, mutual_information=mutual, joint_entropy=joint)
            for member, nmi, mutual, joint in columns
        ],
    )


def _mean_distance(differing: Floats, pairs: Floats, weights: Floats) -> float | None:
    """The share of comparisons that differ, scaled to the whole committee."""
    compared = weights @ pairs
    return float(weights.sum() * (weights @ differing) / compared) if compared else None


def _score_committee(committee: Committee, names: Sequence[str]) -> tuple[CommitteeScores, Mask]:
    population = Population.of(committee, 0)
    agreement, places = compare_members(population, entropies=True)
    voting, information = places >= 0, Information.of(agreement.sums[0, 0], *agreement.sums[3])
    # Equal members were compared as one; each has its copies as partners that agree fully.
    partners = (information.objects > 0) * agreement.weights[agreement.partners]
    partners *= len(agreement.weights) / len(agreement.partners)
    copies = agreement.weights[places] - committee.weights
    totals = voting * ((partners * information.nmi).sum(axis=1)[places] + copies)
    shares = voting * (partners.sum(axis=1)[places] + copies)
    pairs = committee.weights @ shares
    labelled = committee.per_member(committee.cluster_sizes)
    bits = entropy(labelled, committee.per_member(plogp(committee.cluster_sizes)))
    chance, cells = agreement.at_chance()[places] & voting, int(population.labelled.sum())
    members = [
        MemberScores(
            name=name,
            k=int(committee.widths[j]),
            entropy=bits[j],
            coverage=labelled[j] / len(committee),
            mean_nmi=totals[j] / shares[j] if shares[j] else None,
            chance=bool(chance[j]),
        )
        for j, name in enumerate(names)
    ]
    scores = CommitteeScores(
        objects=len(committee),
        cells=cells,
        diversity=1 - committee.weights @ totals / pairs if pairs else None,
        exact=cells <= max(COMPARED_CELLS, population.enough)
        and len(agreement.partners) == len(agreement.weights),
        members=members,
    )
    return scores, chance
