"""From features to a committee, on this machine."""

from collections.abc import Iterator
from typing import Any, Unpack

import numpy as np

from comitia.committees.clusterer import Clusterer
from comitia.committees.fitted import FittedCommittee, label_rows
from comitia.committees.generator import Generator
from comitia.committees.member import FittedMember
from comitia.committees.progress import spread
from comitia.committees.registry import resolve
from comitia.committees.rules import Rows
from comitia.committees.scaling import Scaling
from comitia.protocol.errors import InvalidInput
from comitia.protocol.keywords import GeneratorKeywords
from comitia.protocol.messages import Cure, Notice
from comitia.protocol.tables import TableOptions
from comitia.tables.read import read_features
from comitia.tables.sources import Source

PLAN_ROWS = 20_000


def make_committee(
    X: Source,
    generator: Any = "kmeans",
    *,
    members: int | None = None,
    seed: int = 0,
    standardize: bool = True,
    table: TableOptions | None = None,
    progress: bool = True,
    features: float | None = None,
    **options: Unpack[GeneratorKeywords],
) -> FittedCommittee:
    """Cluster `X` many times. Nothing leaves this process.

    Args:
        X: One row an object: an array, a sparse matrix, a data frame or a path.
        generator: A name from the registry, a `Generator` or a scikit-learn clusterer; or a list
            of these, which share the members evenly.
        members: How many clusterings. Absent: 50, or 100 hyperplanes.
        seed: The same seed gives the same committee, on any number of cores.
        standardize: Give each feature unit variance first.
        table: How to read `X`, if it is a file or a data frame.
        progress: Show a bar when standard error is a terminal.
        options: The generator's own, such as `k=(10, 20)`, `resample="subsample"`,
            `features=0.5` or `projection=5`.
    """
    generators = resolve(
        generator, dict(options) | ({} if features is None else {"features": features})
    )
    members = max(part.default_members for part in generators) if members is None else members
    if members < len(generators) or seed < 0:
        raise InvalidInput(
            "bad_options", "Ask for at least one member a generator, and a seed of 0 or more."
        )
    data = read_features(X, table or TableOptions())
    rows = data.values
    scaling = Scaling.fit(rows, standardize=standardize)

    rng = np.random.default_rng(seed)
    count = rows.shape[0]
    sample = scaling.apply(rows[np.sort(rng.choice(count, min(count, PLAN_ROWS), replace=False))])
    plan = _plan(generators, members, sample)
    fitted = spread(
        lambda task: FittedMember.fit(task[0], rows, scaling, task[1]),
        list(zip(plan, rng.spawn(len(plan)), strict=True)),
        "Clustering",
        progress=progress,
    )

    codes = label_rows(rows, scaling, fitted, progress=progress)
    for labels, member in zip(codes.T, fitted, strict=True):
        if member.sample is not None:
            labels[~np.isin(np.arange(count), member.sample, kind="table")] = -1
    return FittedCommittee(
        codes=codes,
        members=[f"{part.name}-{number}" for number, part in enumerate(plan)],
        ids=data.ids,
        notices=[*data.notices, *_thinning_notices(generators, count)],
        id_column=data.id_column,
        features=data.names,
        scaling=scaling,
        fitted=fitted,
    )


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
