"""Fitting the preparation and the members that a committee's options ask for."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, NonNegativeInt, PositiveInt

from comitia.committees.clusterer import Clusterer
from comitia.committees.fitted import FittedCommittee, Labeller
from comitia.committees.generator import Generator, GeneratorWithK, Random
from comitia.committees.member import FittedMember
from comitia.committees.mixed import mixed_members
from comitia.committees.names import member_name
from comitia.committees.progress import in_parallel
from comitia.committees.registry import resolve
from comitia.labelspace.arrays import Positions
from comitia.labelspace.process_settings import single_threaded
from comitia.preparation.decisions import Decided, decide, only_standardized
from comitia.preparation.default import PreparationOptions, Prepared, prepare
from comitia.preparation.notices import reading_notices, wild_notices
from comitia.preparation.prepared import Preparation, PreparedSample
from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure, Notice
from comitia.protocol.validation import checked
from comitia.tables.feature_table import FeatureTable

PLAN_ROWS = 20_000
"""The most rows from which the members are planned, and on which the default members are fitted."""


class _Choices(BaseModel, extra="forbid"):
    """The options of `make_committee` that belong neither to a generator nor to the preparation."""

    members: PositiveInt | None = None
    seed: NonNegativeInt = 0
    finest: PositiveInt | None = None
    progress: bool = True


@dataclass(frozen=True)
class Recipe:
    """The options of `make_committee`, checked and sorted by what they apply to."""

    choices: _Choices
    steps: PreparationOptions
    generators: list[Generator]
    """The named generators, or none for the default mixture."""
    expected_k: int = 0
    """The most clusters that the consensus will be asked for, if the caller knows that."""

    @classmethod
    def of(cls, keywords: Mapping[str, Any], expected_k: int = 0) -> Self:
        rest = dict(keywords)

        def taken(model: type[BaseModel]) -> dict[str, Any]:
            return {name: rest.pop(name) for name in model.model_fields if name in rest}

        choices = checked(_Choices, taken(_Choices), "bad_options")
        steps = checked(PreparationOptions, taken(PreparationOptions), "bad_options")
        generator = rest.pop("generator", None)
        if generator is None and not rest:
            return cls(choices, steps, [], expected_k)
        generators = resolve("kmeans" if generator is None else generator, rest)
        members = choices.members or max(each.default_members for each in generators)
        if members < len(generators):
            raise InvalidInput("bad_options", "Ask for at least one member for each generator.")
        generators = [_at_least(each, choices.finest) for each in generators]
        return cls(choices.model_copy(update={"members": members}), steps, generators)

    def fit(self, data: FeatureTable) -> tuple[FittedCommittee, PreparedSample | None]:
        """The committee, and the sample of the default preparation if that was used.

        The sample is returned beside the committee, because a committee must hold no rows.
        """
        choices, rng = self.choices, np.random.default_rng(self.choices.seed)
        with single_threaded():
            if self.generators and data.batches is None and not self.steps.needs_default_steps:
                decided, sample = self._by_fixed_rules(data, rng), None
                preparation = Preparation(decided.scaling)
                decisions, notices = decided.decisions, decided.notices
                fitted = self._named_members(data, preparation, rng)
            else:
                prepared = prepare(data, self.steps, rng, several_views=not self.generators)
                preparation, sample = prepared.preparation, prepared.sample
                decisions, notices = prepared.decisions, prepared.notices
                if self.generators:
                    fitted = self._named_members(data, preparation, rng)
                else:
                    fitted = self._default_members(data, prepared, rng)

        members = [member for _, member in fitted]
        batch_column = None if data.batches is None else data.batches.column
        labeller = Labeller(data.columns, data.id_column, preparation, members, batch_column)
        codes, wild = labeller.label(data, progress=choices.progress)
        codes[wild.rows] = -1
        for labels, member in zip(codes.T, members, strict=True):
            if member.sample is not None:
                labels[~np.isin(np.arange(len(data)), member.sample, kind="table")] = -1
        committee = FittedCommittee(
            codes=codes,
            members=[member_name(kind, number) for number, (kind, _) in enumerate(fitted)],
            ids=data.ids,
            notices=[
                *reading_notices(data, preparation),
                *notices,
                *wild_notices(data, wild),
                *_thinning_notices(self.generators, len(data)),
            ],
            id_column=data.id_column,
            index=data.index,
            labeller=labeller,
            decisions=decisions,
            wild=wild,
        )
        return committee, sample

    def _by_fixed_rules(self, data: FeatureTable, rng: Random) -> Decided:
        steps = self.steps
        if steps.log is None and steps.components is None:
            return only_standardized(data, standardize=steps.standardize is not False)
        return decide(data, rng, steps.standardize, steps.log, steps.components)

    def _named_members(
        self, data: FeatureTable, preparation: Preparation, rng: Random
    ) -> list[tuple[str, FittedMember]]:
        """The members, shared evenly among the generators, each with its generator's name."""
        assert self.choices.members is not None
        sample = preparation.apply(data, _planning_rows(data, rng))
        shares = np.array_split(np.arange(self.choices.members), len(self.generators))
        plan = [
            planned
            for generator, share in zip(self.generators, shares, strict=True)
            for planned in generator.plan(sample, len(share))
        ]

        def fit(task: tuple[Generator, Random]) -> tuple[str, FittedMember]:
            generator, own_rng = task
            return generator.name, FittedMember.fit(generator, data, preparation, own_rng)

        tasks = list(zip(plan, rng.spawn(len(plan)), strict=True))
        return in_parallel(fit, tasks, "Clustering", progress=self.choices.progress)

    def _default_members(
        self, data: FeatureTable, prepared: Prepared, rng: Random
    ) -> list[tuple[str, FittedMember]]:
        """The members of the default mixture, each with the name of its kind."""
        choices = self.choices
        rows = prepared.preparation.apply(data, _planning_rows(data, rng), without_wild=True)
        return mixed_members(
            rows,
            prepared,
            choices.members,
            choices.finest,
            rng,
            expected_k=self.expected_k,
            progress=choices.progress,
        )


def _planning_rows(data: FeatureTable, rng: Random) -> Positions:
    return np.sort(rng.choice(len(data), min(len(data), PLAN_ROWS), replace=False))


def _at_least(generator: Generator, finest: int | None) -> Generator:
    """The generator with `finest` as its least k, unless it has a k of its own or takes none."""
    if finest and isinstance(generator, GeneratorWithK) and generator.k is None:
        return generator.model_copy(update={"k": (finest, 2 * finest)})
    return generator


def _thinning_notices(generators: list[Generator], count: int) -> Iterator[Notice]:
    """Warn of scikit-learn clusterers that saw only a sample, in which the rows are less dense."""
    for part in generators:
        thinned = not part.sampled_only and count > (part.max_rows or count)
        if isinstance(part, Clusterer) and thinned:
            fitted = f"Each {type(part.estimator).__name__} was fitted on {part.max_rows:,} rows."
            cure = Cure("If its settings depend on density", "max_rows", count)
            yield Notice.of("sampled_members", fitted, cure)
