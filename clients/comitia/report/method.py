"""The paragraph of method, for a paper. It says only what the answer records."""

import json
from collections.abc import Collection, Mapping, Sequence

from comitia.protocol.answers import Asked
from comitia.protocol.descriptions import Association, Survival
from comitia.report.k_reason import Basis
from comitia.report.verdict import Verdict
from comitia.report.wording import count, sentences, series, share


def method_paragraph(
    verdict: Verdict, annotations: Sequence[Association] = (), survival: Survival | None = None
) -> str:
    summary, codes = verdict.summary, verdict.codes
    tried = [each.k for each in summary.k_choice.scores] if summary.k_choice else []
    return sentences(
        _committee(verdict),
        _consensus(verdict),
        _fitting(verdict),
        k_sentence(summary.k, verdict.basis, codes, tried),
        _confidence(verdict),
        _test(verdict),
        _comparisons(annotations, survival),
    )


def settings(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in values.items())


def _continued(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:]


def _committee(verdict: Verdict) -> str | None:
    local = verdict.local
    if not local or local.n_features is None:
        return None
    made = f"clustered the objects {count(len(verdict.summary.members), 'time')}"
    how = settings(local.committee_options) or "Comitia's default committee"
    opening = f"From {count(local.n_features, 'feature')}, we {made} ({how})."
    if not local.support:
        return sentences(opening, _preparation("Before clustering", local.decisions))
    shares = series([f"{table.name} {share(table.weight)}" for table in local.support])
    is_given = (verdict.summary.provenance.asked or Asked()).weighted
    basis = "as we chose" if is_given else "by the agreement of their clusterings"
    return sentences(
        opening,
        f"Each of {len(local.support)} tables was prepared and clustered by itself, and the tables "
        f"were weighted {basis}: {shares}.",
        *(_preparation(f"In {table.name}", table.decisions) for table in local.support),
    )


def _preparation(opening: str, decisions: list[str]) -> str | None:
    steps = series([_continued(each).rstrip(".") for each in decisions])
    return f"{opening}, we {steps}." if steps else None


def _consensus(verdict: Verdict) -> str:
    summary, origin = verdict.summary, verdict.summary.provenance
    members, objects = count(len(summary.members), "clustering"), count(verdict.objects, "object")
    chosen: dict[str, object] = {"method": summary.method}
    chosen |= {name: json.dumps(value) for name, value in origin.options.items()}
    if origin.asked:
        chosen |= origin.asked.model_dump(exclude_defaults=True, exclude={"weighted"})
    if summary.sweep:
        chosen["sweep"] = [step.k for step in summary.sweep]
    given = settings(chosen | {"seed": origin.seed})
    if study := verdict.study:
        return (
            f"We contributed {members} of {objects} to a Comitia study, whose run {study.run} "
            f"combined the clusterings of {len(study.owners)} data owners into one consensus "
            f"({given}; our client was Comitia {origin.version})."
        )
    text = f"We combined {members} of {objects} into one consensus"
    text += f" with Comitia {origin.version} ({given})."
    if origin.description:
        text += f" The method is as follows ({origin.paper}): {_continued(origin.description)}"
    if summary.candidates:
        text += f" That was {max(summary.candidates, key=lambda each: each.anmi).method}."
    return text


def _fitting(verdict: Verdict) -> str:
    summary, origin = verdict.summary, verdict.summary.provenance
    asked, silent = origin.asked or Asked(), sum(not member.weight for member in summary.members)
    return sentences(
        "The clusterings had weights that we gave." if asked.weighted else None,
        f"Of the clusterings, {silent:,} had no vote." if silent else None,
        f"Up to {share(asked.prune)} of the objects, those with the rarest rows of labels, were "
        "set aside while fitting."
        if asked.prune
        else None,
        f"The method was fitted on {origin.fitted_cells:,} of the {origin.cells:,} distinct rows "
        "of labels, and extended to the rest."
        if origin.fitted_cells < origin.cells and not summary.exact
        else None,
    )


def k_sentence(k: int, basis: Basis, codes: Collection[str], tried: Sequence[int] = ()) -> str:
    number = f"The number of clusters, {k:,},"
    if "fewer_clusters" in codes:
        return f"{number} is fewer than was asked for, since the clusterings told no more apart."
    if len(tried) == 1:
        return f"{number} was the only candidate."
    among = f", comparing {tried[0]:,} to {tried[-1]:,}" if tried else ""
    doubt = "; the choice was uncertain" if "k_uncertain" in codes else ""
    if "k_at_edge" in codes:
        doubt += "; the range allowed limited the choice"
    return {
        Basis.CHOSEN: f"{number} was chosen automatically{among}{doubt}.",
        Basis.GIVEN: f"{number} was set by us.",
        Basis.CELLS: f"That gave {count(k, 'cluster')}.",
        Basis.UNDIVIDED: "The objects were left in one cluster, for want of evidence of groups.",
        Basis.UNTOLD: f"It has {count(k, 'cluster')}.",
    }[basis]


def _confidence(verdict: Verdict) -> str | None:
    summary = verdict.summary
    if verdict.by_chance:
        return "The clusterings agreed no more than chance."
    if summary.k == 1:
        return None
    whose = "our" if verdict.study else "the"
    return sentences(
        f"The mean normalised mutual information between the consensus and {whose} clusterings "
        f"(ANMI) was {summary.anmi:.2f}.",
        "Each object's confidence, its chance of staying in its cluster, was estimated by "
        f"refitting on halves of the clusterings; the mean over {whose} objects was "
        f"{verdict.confidence:.2f}."
        if verdict.confidence is not None
        else None,
    )


def _test(verdict: Verdict) -> str:
    if verdict.test is None:
        return "We did not test whether the data has groups."
    is_combined = verdict.local and verdict.local.support
    combined = ", run on each table and combined by Simes's method" if is_combined else ""
    return (
        "A Monte Carlo test for the presence of groups, against one cloud that was fitted to the "
        f"data{combined}, gave p = {verdict.test.p_value:.2f}."
    )


def _comparisons(annotations: Sequence[Association], survival: Survival | None) -> str:
    return sentences(
        f"We compared the clusters with {count(len(annotations), 'further variable')}, "
        "by the chi-squared test for categories and the Kruskal-Wallis test for "
        "numbers, and adjusted the p-values by the method of Benjamini and Hochberg."
        if annotations
        else None,
        "Survival was estimated by the Kaplan-Meier method and compared by the log-rank test."
        if survival
        else None,
    )
