"""A table of features as a matrix of numbers: categories become indicators, and gaps are filled."""

import os
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from comitia.protocol.errors import InvalidInput
from comitia.protocol.keywords import TableChoices, TableKeywords
from comitia.protocol.tables import TableOptions, table_options
from comitia.tables.arrangement.steps import arrange, as_grid, load
from comitia.tables.faults import refuse
from comitia.tables.feature_table import FeatureColumn, FeatureTable, KnownFeatures
from comitia.tables.features.annotated import annotated_features
from comitia.tables.features.encoding import encode_grid
from comitia.tables.features.gaps import fill_gaps
from comitia.tables.features.matching import check_count, select_known, with_known_columns
from comitia.tables.formats.annotated import anndata_matrix, is_anndata, read_h5ad_matrix
from comitia.tables.formats.opening import contents, is_hdf5
from comitia.tables.grid import Grid
from comitia.tables.label_table import positions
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


def read_new_features(source: Source, known: KnownFeatures, options: TableOptions) -> FeatureTable:
    """Further rows of features that a model or a schema knows.

    `known` settles what a few rows cannot show: which columns count, in which order, what their
    categories are, and what is imputed in their gaps.
    """
    return _read(source, options, known)


# Whatever is not finite is refused by name, so NumPy need not warn of it.
@np.errstate(invalid="ignore", over="ignore")
def _read(source: Source, options: TableOptions, known: KnownFeatures | None) -> FeatureTable:
    table = _load(source, options)
    if isinstance(table, FeatureTable):
        return table if known is None else with_known_columns(table, known)
    if not isinstance(table, Grid):
        check_not_empty(*table.shape)
        has_categories = known is not None and any(column.categories for column in known.columns)
        if table.dtype.kind in "biuf" and not (options.selects or options.long or has_categories):
            return _numeric_matrix(table, options, known)

    grid = as_grid(table, options, FEATURES)
    if known is None:
        selection, _ = arrange(grid, options, FEATURES)
    else:
        selection = select_known(grid, options, known)
    refuse(list(selection.faults.values()))
    values, columns, unseen = encode_grid(selection.grid, options, known.columns if known else None)
    filled = fill_gaps(values, columns, options, known, selection.grid)
    return replace(
        filled,
        ids=selection.ids(options.keep),
        notices=selection.grid.notices + filled.notices,
        id_column=selection.id_column,
        unseen=unseen,
        index=selection.index,
    )


def _load(source: Any, options: TableOptions) -> FeatureTable | Grid | NDArray[Any]:
    """Sparse matrices and AnnData stay matrices here, since a grid would make them dense."""
    if isinstance(source, FeatureTable):
        for option in ("columns", "exclude", "where", "missing", "long", "transpose"):
            if getattr(options, option):
                cause = f"These features have been read already. Give `{option}` when reading them."
                raise InvalidInput("bad_options", cause, option=option)
        return source
    if hasattr(source, "tocsr"):
        return _sparse(source, options)
    if is_anndata(source):
        return annotated_features(anndata_matrix(source, options.obsm), options)
    if isinstance(source, str | os.PathLike | bytes | memoryview):
        source = contents(source)
        if is_hdf5(source):
            return annotated_features(read_h5ad_matrix(pa.py_buffer(source), options.obsm), options)
    return load(source, options, FEATURES)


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
    values = (matrix.T if options.transpose else matrix).tocsr()
    check_not_empty(*values.shape)
    if not np.isfinite(values.data).all():
        raise InvalidInput("feature_gap", "The sparse matrix holds NaN or infinity. Replace them.")
    return FeatureTable(values, positions(values.shape[1]))
