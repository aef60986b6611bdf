"""The coordinator's report, from a run's aggregates alone. It has no script and loads nothing."""

from dataclasses import dataclass

from comitia.protocol.answers import Asked
from comitia.protocol.studies import DELTA, Aggregates, Run, Study
from comitia.report.figures.sizes import sizes
from comitia.report.k_reason import Basis, without_evidence
from comitia.report.method import k_sentence, settings
from comitia.report.templates import templates
from comitia.report.verdict import BY_CHANCE, QUESTIONS, repeatability, structure_line
from comitia.report.wording import count, sentences
from comitia.studies.parties.guarantee import guarantee_in_words
from comitia.version import VERSION


@dataclass(frozen=True)
class RunVerdict:
    run: Run
    found: Aggregates

    @property
    def codes(self) -> set[str]:
        return {warning.code for warning in self.found.warnings}

    @property
    def basis(self) -> Basis:
        return Basis.GIVEN if self.run.parameters.k else Basis.CHOSEN

    @property
    def answers(self) -> list[tuple[str, str]]:
        k, owners = self.found.k, count(len(self.run.owners), "owner")
        answers = (
            f"The objects of {owners} were divided into {count(k, 'cluster')}.",
            self._how_sure(),
            without_evidence(k, self.basis, self.codes, Asked.of(self.run.parameters)),
            structure_line(None),
        )
        return list(zip(QUESTIONS, answers, strict=True))

    def _how_sure(self) -> str:
        if "chance_agreement" in self.codes:
            return BY_CHANCE
        stability = {step.k: step.stability for step in self.found.sweep}.get(self.found.k)
        if stability is None or self.found.k == 1:
            return (
                "Each owner has the confidence of their own objects. The coordinator is told the "
                "mean only for a k that is in the run's sweep."
            )
        return repeatability(stability)

    def method(self, link: str, epsilon: float | None) -> str:
        asked, found = self.run.parameters, self.found
        given = {"method": asked.method} | asked.model_dump(exclude_defaults=True)
        given["seed"] = asked.seed
        return sentences(
            f"In a Comitia study, {count(len(self.run.owners), 'data owner')}, linked by {link}, "
            "contributed cluster labels in place of their features. We combined these into one "
            f"consensus ({settings(given)}; our client was Comitia {VERSION}).",
            f"Each upload was differentially private (epsilon = {epsilon:g}, delta = {DELTA:g})."
            if epsilon
            else None,
            f"We left out {count(len(self.run.left_out), 'more owner')}, whose labels agreed with "
            "the others' no more than chance."
            if self.run.left_out
            else None,
            None if found.exact else "It was fitted on a sample, and extended to the rest.",
            k_sentence(found.k, self.basis, self.codes),
            "The mean normalised mutual information between the consensus and the owners' "
            f"clusterings (ANMI) was {found.anmi:.2f}.",
            "The clusterings agreed no more than chance."
            if "chance_agreement" in self.codes
            else None,
            "We did not test whether the data has groups.",
        )


def render_study_report(study: Study, run: Run) -> str:
    assert run.aggregates is not None
    found, terms, verdict = run.aggregates, study.terms, RunVerdict(run, run.aggregates)
    link = {"schema": "a schema", "reference rows": "a reference set", "ids": "their ids"}[
        terms.link
    ]
    clusters = list(zip(found.clusters, found.sizes, strict=True))
    page = templates("comitia.studies.parties").get_template("report.html")
    return page.render(
        study=study,
        terms=terms,
        run=run,
        found=found,
        link=link,
        verdict=verdict,
        method=verdict.method(link, terms.epsilon),
        guarantee=guarantee_in_words(terms),
        sizes=sizes(clusters),
        absent=[name for name in terms.owners if name not in run.owners + run.left_out],
    )
