"""From features to a committee, on this machine."""

from collections.abc import Iterator
from typing import Any, Unpack

import numpy as np
from pydantic import BaseModel, NonNegativeInt, PositiveInt

from comitia.committees.clusterer import Clusterer
from comitia.committees.fitted import FittedCommittee, Labeller
from comitia.committees.generator import Generator, GeneratorWithK, Random, fine_k
from comitia.committees.member import FittedMember, View
from comitia.committees.mixed import mixed_members
from comitia.committees.names import member_name
from comitia.committees.progress import in_parallel
from comitia.committees.registry import resolve
from comitia.labelspace.arrays import Positions, Rows
from comitia.labelspace.process_settings import single_threaded
from comitia.preparation.decisions import decide, only_standardized
from comitia.preparation.scaling import Scaling
from comitia.protocol.errors import InvalidInput
from comitia.protocol.keywords import GeneratorKeywords, TableChoices
from comitia.protocol.messages import Cure, Notice
from comitia.protocol.validation import checked
from comitia.tables.features.read import read_features
from comitia.tables.source import Source

PLAN_ROWS = 20_000
"""The most rows from which the members are planned, and on which the default members are fitted."""


class _Choices(BaseModel, extra="forbid"):
    """The options of `make_committee` that do not belong to a generator."""

    members: PositiveInt | None
    seed: NonNegativeInt
    standardize: bool | None
    log: bool | None
    components: NonNegativeInt | None
    finest: PositiveInt | None


def make_committee(
    X: Source,
    generator: Any = None,
    *,
    members: int | None = None,
    seed: int = 0,
    standardize: bool | None = None,
    log: bool | None = None,
    components: int | None = None,
    finest: int | None = None,
    table: TableChoices = None,
    progress: bool = True,
    **options: Unpack[GeneratorKeywords],
) -> FittedCommittee:
    """Cluster a table of features many times. Nothing leaves this process.

    Every other call that makes a committee takes these options as `committee={...}`.

    Args:
        X: One row for each object: an array, a sparse matrix, a data frame or a path.
        generator: A generator's name, a `Generator` or a scikit-learn clusterer. The items of a
            list share the members evenly. The default is a mixture that suits the table, or
            "kmeans" if any of a generator's `options` is given.
        members: The number of clusterings. The default is 50, or 100 for hyperplanes.
        seed: The same seed gives the same committee, on any number of cores.
        standardize: Divide each feature by its standard deviation. By default this is decided from
            the data, except that a named generator always standardises.
        log: Take log(1 + x) first. By default this is decided from the data, except that a named
            generator takes no logarithm.
        components: The number of principal components to keep, or 0 for no PCA. The default is
            as for `log`.
        finest: Fine members have from this many clusters to twice as many. The default is the
            square root of the number of rows, and at most 25.
        table: How to read `X`. See `TableOptions`.
        progress: Show a progress bar when standard error is a terminal.
        options: The generator's own options, such as `k=(10, 20)`, `resample="subsample"`,
            `feature_share=0.5` or `projection=5`.

    Returns:
        A `FittedCommittee`, which `consensus` takes and which can label new rows.

    Examples:
        >>> from sklearn.datasets import load_wine
        >>> committee = comitia.make_committee(load_wine().data, members=20)
        >>> committee.shape
        (178, 20)
        >>> comitia.consensus(committee, k=3).k
        3
    """
    given = {"members": members, "seed": seed, "finest": finest}
    given |= {"standardize": standardize, "log": log, "components": components}
    choices = checked(_Choices, given, "bad_options")
    generators = []
    if generator is not None or options:
        generators = resolve("kmeans" if generator is None else generator, dict(options))
    defaults = [Generator.default_members, *(each.default_members for each in generators)]
    members = choices.members or max(defaults)
    if members < len(generators):
        raise InvalidInput("bad_options", "Ask for at least one member for each generator.")

    data = read_features(X, table)
    rng = np.random.default_rng(choices.seed)
    with single_threaded():
        if generators and choices.log is None and choices.components is None:
            prepared = only_standardized(data, standardize=choices.standardize is not False)
        else:
            prepared = decide(data, rng, choices.standardize, choices.log, choices.components)
        if generators:
            generators = [_at_least(each, choices.finest) for each in generators]
            fitted = _named_members(
                data.values, prepared.scaling, generators, members, rng, progress
            )
        else:
            finest = choices.finest or fine_k(len(data))[0]
            fitted = _default_members(data.values, prepared.scaling, finest, members, rng, progress)

    labeller = Labeller(data.columns, data.id_column, prepared.scaling, [m for _, m in fitted])
    codes = labeller.label(data.values, progress=progress)
    for labels, member in zip(codes.T, labeller.members, strict=True):
        if member.sample is not None:
            labels[~np.isin(np.arange(len(data)), member.sample, kind="table")] = -1
    return FittedCommittee(
        codes=codes,
        members=[member_name(kind, number) for number, (kind, _) in enumerate(fitted)],
        ids=data.ids,
        notices=[*data.notices, *prepared.notices, *_thinning_notices(generators, len(data))],
        id_column=data.id_column,
        index=data.index,
        labeller=labeller,
        decisions=prepared.decisions,
    )


def _named_members(
    rows: Rows,
    scaling: Scaling,
    generators: list[Generator],
    count: int,
    rng: Random,
    progress: bool,
) -> list[tuple[str, FittedMember]]:
    """`count` members, shared evenly among the generators, each with its generator's name."""
    sample = scaling.apply(rows[_planning_rows(rows, rng)])
    shares = np.array_split(np.arange(count), len(generators))
    plan = [
        planned
        for generator, share in zip(generators, shares, strict=True)
        for planned in generator.plan(sample, len(share))
    ]

    def fit(task: tuple[Generator, Random]) -> tuple[str, FittedMember]:
        generator, own_rng = task
        return generator.name, FittedMember.fit(generator, rows, scaling, own_rng)

    tasks = list(zip(plan, rng.spawn(len(plan)), strict=True))
    return in_parallel(fit, tasks, "Clustering", progress=progress)


def _default_members(
    rows: Rows, scaling: Scaling, finest: int, count: int, rng: Random, progress: bool
) -> list[tuple[str, FittedMember]]:
    """`count` members of the default mixture, each with the name of its kind."""
    drawn = _planning_rows(rows, rng)
    # A few hundred rows at a time, since wide sparse rows are made dense before they are reduced.
    parts = np.array_split(drawn, len(drawn) // 500 + 1)
    sample = np.vstack([scaling.apply(rows[part]) for part in parts])
    rules = mixed_members(sample, count, finest, rng, progress=progress)
    return [(kind, FittedMember(View(), rule)) for kind, rule in rules]


def _planning_rows(rows: Rows, rng: Random) -> Positions:
    count = rows.shape[0]
    return np.sort(rng.choice(count, min(count, PLAN_ROWS), replace=False))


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
