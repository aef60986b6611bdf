"""From features to a committee, on this machine."""

from typing import Any, Literal, Unpack

from comitia.committees.fitted import FittedCommittee
from comitia.committees.recipe import Recipe
from comitia.protocol.keywords import GeneratorKeywords, TableChoices
from comitia.tables.features.read import read_features
from comitia.tables.source import Source


def make_committee(
    X: Source,
    generator: Any = None,
    *,
    members: int | None = None,
    seed: int = 0,
    find_wild: bool | None = None,
    impute: Literal["regression", "mean"] | None = None,
    normalize: bool | None = None,
    log: bool | None = None,
    standardize: bool | None = None,
    max_features: int | None = None,
    components: int | None = None,
    finest: int | None = None,
    table: TableChoices = None,
    progress: bool = True,
    **options: Unpack[GeneratorKeywords],
) -> FittedCommittee:
    """Cluster a table of features many times. Nothing leaves this process.

    Every other call that makes a committee takes these options as `committee={...}`. Each step of
    the preparation is decided from the data, unless its option overrules that. A named generator
    only standardises, unless another step is asked for.

    Args:
        X: One row for each object: an array, a sparse matrix, a data frame or a path.
        generator: A generator's name, a `Generator` or a scikit-learn clusterer. The items of a
            list share the members evenly. The default is a mixture that suits the table, or
            "kmeans" if any of a generator's `options` is given.
        members: The number of clusterings. The default is 50, or 100 for hyperplanes and for a wide
            assay such as gene expression.
        seed: The same seed gives the same committee, on any number of cores.
        find_wild: Treat cells that are far from the rest of their column as gaps, and leave rows
            that are far from all others without labels.
        impute: Fill gaps by "regression" on the other features, or with the column's "mean".
        normalize: Divide each row by its total, as is done for counts and intensities.
        log: Take log(1 + x) of every number, or its arcsinh if any is negative. False transforms
            nothing.
        standardize: Divide each feature by its standard deviation.
        max_features: Keep this many of the most variable features, or all for 0. The default is
            5,000.
        components: The number of principal components to keep, or 0 for no PCA.
        finest: The finest members have from this many clusters to twice as many. The default is the
            square root of the number of rows, and at most 25. For a wide assay or a table of
            categories, the default is 8.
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
    keywords: dict[str, Any] = {
        "generator": generator,
        "members": members,
        "seed": seed,
        "finest": finest,
        "progress": progress,
        "find_wild": find_wild,
        "impute": impute,
        "normalize": normalize,
        "log": log,
        "standardize": standardize,
        "max_features": max_features,
        "components": components,
    }
    recipe = Recipe.of(keywords | dict(options))
    return recipe.fit(read_features(X, table))[0]
