"""From features to a committee, on this machine."""

from collections.abc import Iterator
from typing import Any, Unpack

import numpy as np

from comitia.committees.clusterer import Clusterer
from comitia.committees.fitted import FittedCommittee, Labeller
from comitia.committees.generator import Generator, GeneratorWithK, fine_k
from comitia.committees.member import FittedMember, View
from comitia.committees.mixed import mixed_members
from comitia.committees.preparation import Preparation, decide
from comitia.committees.progress import spread
from comitia.committees.registry import resolve
from comitia.committees.rules import Rows
from comitia.committees.scaling import Scaling
from comitia.labelspace.blocks import single_threaded
from comitia.protocol.errors import InvalidInput
from comitia.protocol.keywords import GeneratorKeywords
from comitia.protocol.messages import Cure, Notice
from comitia.protocol.tables import TableOptions
from comitia.tables.features import read_features
from comitia.tables.sources import Source

PLAN_ROWS = 20_000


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
    table: TableOptions | None = None,
    progress: bool = True,
    features: float | None = None,
    **options: Unpack[GeneratorKeywords],
) -> FittedCommittee:
    """Cluster `X` many times. Nothing leaves this process.

    Args:
        X: One row an object: an array, a sparse matrix, a data frame or a path.
        generator: A name from the registry, a `Generator` or a scikit-learn clusterer; or a list
            of these, which share the members evenly. Absent: a mixture that suits the table, or
            `kmeans` if any of a generator's options is given.
        members: How many clusterings. Absent: 50, or 100 hyperplanes.
        seed: The same seed gives the same committee, on any number of cores.
        standardize: Give each feature the same spread first. Absent: decided from the data, but
            true for a named generator.
        log: Take log(1 + x) first. Absent: decided from the data; not for a named generator.
        components: Reduce to this many principal components; 0 for none. Absent: the same.
        finest: Fine members get this many clusters, up to twice as many. Absent: sqrt(N), to 25.
        table: How to read `X`, if it is a file or a data frame.
        progress: Show a bar when standard error is a terminal.
        features, options: The generator's own, such as `k=(10, 20)`, `resample="subsample"`,
            `features=0.5` or `projection=5`.
    """
    given = dict(options) | ({} if features is None else {"features": features})
    generators = (
        resolve("kmeans" if generator is None else generator, given)
        if generator is not None or given
        else []
    )
    if members is None:
        members = max([Generator.default_members, *(part.default_members for part in generators)])
    if members < max(len(generators), 1) or min(seed, components or 0, (finest or 1) - 1) < 0:
        cause = "Ask for at least one member a generator, and give no negative number."
        raise InvalidInput("bad_options", cause)
    data = read_features(X, table or TableOptions())
    rows, count, rng = data.values, data.values.shape[0], np.random.default_rng(seed)

    with single_threaded():
        if generators and log is None and components is None:
            spreads = ["Gave each feature the same spread."] * (standardize is not False)
            prepared = Preparation(Scaling.fit(rows, standardize=bool(spreads)), spreads, [])
        else:
            prepared = decide(data, rng, standardize, log, components)
        scaling, drawn = (
            prepared.scaling,
            np.sort(rng.choice(count, min(count, PLAN_ROWS), replace=False)),
        )
        if generators:
            sample = scaling.apply(rows[drawn])
        else:
            sample = np.vstack(
                [scaling.apply(rows[part]) for part in np.array_split(drawn, len(drawn) // 500 + 1)]
            )

    if generators:
        plan = _plan([_at_least(part, finest) for part in generators], members, sample)
        tasks = list(zip(plan, rng.spawn(len(plan)), strict=True))
        kinds = [part.name for part in plan]
        fitted = spread(
            lambda task: FittedMember.fit(task[0], rows, scaling, task[1]),
            tasks,
            "Clustering",
            progress=progress,
        )
    else:
        mixed = mixed_members(sample, members, finest or fine_k(count)[0], rng, progress=progress)
        kinds, fitted = (
            [kind for kind, _ in mixed],
            [FittedMember(View(), rule) for _, rule in mixed],
        )

    labeller = Labeller(data.columns, data.id_column, scaling, fitted)
    codes = labeller.label(rows, progress=progress)
    for labels, member in zip(codes.T, fitted, strict=True):
        if member.sample is not None:
            labels[~np.isin(np.arange(count), member.sample, kind="table")] = -1
    return FittedCommittee(
        codes=codes,
        members=[f"{kind}-{number}" for number, kind in enumerate(kinds)],
        ids=data.ids,
        notices=[*data.notices, *prepared.notices, *_thinning_notices(generators, count)],
        id_column=data.id_column,
        index=data.index,
        labeller=labeller,
        decisions=prepared.decisions,
    )


def _at_least(generator: Generator, finest: int | None) -> Generator:
    if finest and isinstance(generator, GeneratorWithK) and generator.k is None:
        return generator.model_copy(update={"k": (finest, 2 * finest)})
    return generator


def _plan(generators: list[Generator], members: int, sample: Rows) -> list[Generator]:
    shares = np.array_split(np.arange(members), len(generators))
    return [
        member
        for generator, share in zip(generators, shares, strict=True)
        for member in generator.plan(sample, len(share))
    ]


def _thinning_notices(generators: list[Generator], count: int) -> Iterator[Notice]:
    """A radius or a least cluster size means something else in a thinner sample."""
    for part in generators:
        thinned = not part.sampled_only and count > (part.max_rows or count)
        if isinstance(part, Clusterer) and thinned:
            fitted = f"Each {type(part.estimator).__name__} was fitted on {part.max_rows:,} rows."
            cure = Cure("If its settings depend on density", "max_rows", count)
            yield Notice.of("sampled_members", fitted, cure)
