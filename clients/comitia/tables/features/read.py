"""A table of features as a matrix of numbers: categories become indicators, and gaps are filled."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from comitia.protocol.errors import InvalidInput
from comitia.protocol.keywords import TableChoices, TableKeywords
from comitia.protocol.tables import TableOptions, table_options
from comitia.tables.arrangement.selection import Selection
from comitia.tables.arrangement.steps import arrange, as_grid
from comitia.tables.faults import gathering, refuse
from comitia.tables.feature_table import Batches, FeatureColumn, FeatureTable, KnownFeatures
from comitia.tables.features.annotated import NO_SPARSE_CATEGORIES, annotated_features
from comitia.tables.features.batches import split_off_batches, with_batches
from comitia.tables.features.encoding import encode_grid
from comitia.tables.features.gaps import fill_gaps
from comitia.tables.features.matching import check_count, select_known, with_known_columns
from comitia.tables.features.several import FeatureTables, read_feature_tables
from comitia.tables.features.sources import open_features
from comitia.tables.grid import Grid
from comitia.tables.label_table import positions
from comitia.tables.matrix_with_names import MatrixWithNames
from comitia.tables.names import find
from comitia.tables.shape import check_not_empty
from comitia.tables.source import FEATURES, Source


def read_features(
    source: Source, table: TableChoices = None, **options: Unpack[TableKeywords]
) -> FeatureTable:
    """Read a table of features as a matrix of numbers.

    A sparse matrix is not copied, and nor is an array of floats without gaps.

    Args:
        source: One row for each object: a path, an array, a sparse matrix, a data frame or an
            AnnData. Its columns may hold numbers, categories and gaps.
        table: How to read `source`, as a dict or a `TableOptions`.
        options: Table options as keywords, such as `id_column="sample"`.

    Returns:
        A `FeatureTable`, which `cluster` and `make_committee` take.

    Examples:
        >>> table = comitia.read_features(b"id,age,sex\\np1,61,F\\np2,47,M\\np3,55,F\\n")
        >>> table.names, table.values[0].tolist()
        (['age', 'sex=f', 'sex=m'], [61.0, 1.0, 0.0])
    """
    return _read(source, table_options(table, **options), None)


def read_with_roles(
    source: "Source | FeatureTables", options: TableOptions, batch: str | ArrayLike | None
) -> FeatureTables:
    """One table of features or several. `batch` is a column's name, or one label for each row."""
    if isinstance(batch, str):
        return read_feature_tables(source, table_options(options, batch=batch), read_features)

    def read(one: Source, own: TableOptions) -> FeatureTable:
        data = read_features(one, own)
        return data if batch is None else with_batches(data, batch)

    return read_feature_tables(source, options, read)


def read_new_features(source: Source, known: KnownFeatures, options: TableOptions) -> FeatureTable:
    """Further rows of features that a model or a schema knows.

    `known` settles what a few rows cannot show: which columns count, in which order, what their
    categories are, and what is imputed in their gaps.
    """
    return _read(source, options, known)


# Whatever is not finite is refused by name, so NumPy need not warn of it.
@np.errstate(invalid="ignore", over="ignore")
def _read(source: Source, options: TableOptions, known: KnownFeatures | None) -> FeatureTable:
    table: Any = source
    if isinstance(source, FeatureTable):
        _check_read_with(source, options)
    else:
        table, options = open_features(source, options)
    if isinstance(table, MatrixWithNames):
        batch = _batch_column(table.objects.names, options, known)
        table = annotated_features(table, options.model_copy(update={"batch": batch}))
    elif hasattr(table, "tocsr"):
        table = _sparse(table, options)
    if isinstance(table, FeatureTable):
        return table if known is None else with_known_columns(table, known)
    if not isinstance(table, Grid):
        check_not_empty(*table.shape)
        if table.dtype.kind in "biuf" and not _needs_grid(table.shape[1], options, known):
            return _numeric_matrix(table, options, known)

    selection, batches = _select(as_grid(table, options, FEATURES), options, known)
    faults: list[InvalidInput] = []
    ids = None
    with gathering(faults):
        ids = selection.ids(options.keep)
    known_columns = known.columns if known else None
    values, columns, unseen = encode_grid(selection.grid, options, known_columns, faults)
    filled = fill_gaps(values, columns, options, known, selection.grid)
    return replace(
        filled,
        ids=ids,
        notices=selection.grid.notices + filled.notices,
        id_column=selection.id_column,
        unseen=unseen,
        index=selection.index,
        batches=batches,
    )


def _needs_grid(width: int, options: TableOptions, known: KnownFeatures | None) -> bool:
    """Whether some columns of a numeric matrix are not simply features that hold numbers."""
    if options.selects or options.long or options.categories or options.batch:
        return True
    if known is None:
        return False
    has_batches = known.batch_column is not None and width > len(known.columns)
    return has_batches or any(column.categories for column in known.columns)


def _select(
    grid: Grid, options: TableOptions, known: KnownFeatures | None
) -> tuple[Selection, Batches | None]:
    """The rows and columns of features, and the batches of those rows if a column names them."""
    batch = _batch_column(grid.names, options, known)
    if batch is not None:
        # The batches are selected like a feature, so that they lose the same rows.
        batch = grid.names[find(grid.names, [batch], "batch")[0]]
        columns = [*options.columns, batch] if options.columns else []
        options = options.model_copy(update={"columns": columns, "keep": [*options.keep, batch]})
        known = known and replace(known, columns=[*known.columns, FeatureColumn(batch)])
    if known is None:
        selection, _ = arrange(grid, options, FEATURES)
    else:
        selection = select_known(grid, options, known)
    refuse(list(selection.faults.values()))
    if batch is None:
        return selection, None
    features, batches = split_off_batches(selection.grid, batch)
    return replace(selection, grid=features), batches


def _batch_column(
    names: list[str], options: TableOptions, known: KnownFeatures | None
) -> str | None:
    """The column that the caller names, or else the known one if these columns include it."""
    if options.batch is None and known is not None and known.batch_column in names:
        return known.batch_column
    return options.batch


def _check_read_with(table: FeatureTable, options: TableOptions) -> None:
    """Refuse options that would otherwise be ignored, since the table has been read already."""
    too_late = ["columns", "exclude", "where", "missing", "long", "transpose"]
    if not any(column.unordered for column in table.columns):
        too_late.append("categories")
    if table.batches is None:
        too_late.append("batch")
    for option in too_late:
        if getattr(options, option):
            cause = f"This table has been read already. Give `{option}` to `read_features`."
            raise InvalidInput("bad_options", cause, option=option)


def _numeric_matrix(
    matrix: NDArray[Any], options: TableOptions, known: KnownFeatures | None
) -> FeatureTable:
    floats = matrix if matrix.dtype in (np.float32, np.float64) else matrix.astype(np.float64)
    if known is None:
        columns = [FeatureColumn(name) for name in positions(matrix.shape[1])]
    else:
        check_count(matrix.shape[1], len(known.columns), known)
        columns = known.columns
    return fill_gaps(floats, columns, options, known)


def _sparse(matrix: Any, options: TableOptions) -> FeatureTable:
    if options.selects or options.missing:
        raise InvalidInput("bad_options", "Choose the rows and columns of a sparse matrix first.")
    if options.categories:
        raise InvalidInput("bad_options", NO_SPARSE_CATEGORIES, option="categories")
    if options.batch:
        cause = "A sparse matrix has no column of batches. Give `batch` one label for each row."
        raise InvalidInput("bad_options", cause, option="batch")
    values = matrix.tocsr()
    check_not_empty(*values.shape)
    if not np.isfinite(values.data).all():
        raise InvalidInput("feature_gap", "The sparse matrix holds NaN or infinity. Replace them.")
    return FeatureTable(values, positions(values.shape[1]))
