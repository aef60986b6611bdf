"""Features from AnnData or 10x Genomics. No grid is made of them, so sparse ones stay sparse."""

from dataclasses import replace

import numpy as np

from comitia.protocol.errors import InvalidInput
from comitia.protocol.tables import TableOptions
from comitia.tables.arrangement.ids import checked_ids
from comitia.tables.arrangement.selection import filtered
from comitia.tables.feature_table import FeatureTable
from comitia.tables.features.batches import batches_in
from comitia.tables.formats.memory import to_column
from comitia.tables.grid import Grid
from comitia.tables.matrix_with_names import MatrixWithNames
from comitia.tables.names import chosen, find
from comitia.tables.shape import check_not_empty

NO_SPARSE_CATEGORIES = "A sparse matrix cannot have categories. Give it one indicator for each."


def annotated_features(data: MatrixWithNames, options: TableOptions) -> Grid | FeatureTable:
    """`where`, `batch` and `id_column` name columns of `obs`. Other options name features."""
    matrix, about, names = data
    if options.transpose:
        cause = "These data say which way they lie. To turn an AnnData, use its own `.T`."
        raise InvalidInput("bad_options", cause, option="transpose")
    sparse = hasattr(matrix, "tocsr")
    values = matrix.tocsr() if sparse else np.asarray(matrix)
    if values.ndim != 2:
        raise InvalidInput("bad_shape", "Give a matrix of two dimensions, one row an object.")

    # A matrix with gaps or text becomes a grid, and is then read like any other table.
    as_it_is = values.dtype.kind in "biuf" and np.isfinite(values.sum()) and not options.missing
    if not as_it_is or options.categories:
        if sparse and options.categories:
            raise InvalidInput("bad_options", NO_SPARSE_CATEGORIES, option="categories")
        if sparse:
            cause = "A sparse matrix can have no gaps: no NaN, infinity or `missing`. Replace them."
            raise InvalidInput("feature_gap", cause)
        asked = {
            options.id_column,
            options.batch,
            *(condition.partition("=")[0] for condition in options.where),
        }
        about = about.with_columns([p for p, n in enumerate(about.names) if not p or n in asked])
        columns = [*about.columns, *map(to_column, values.T, names)]
        return replace(about, names=[*about.names, *names], columns=columns)

    if options.where:
        about = filtered(about, options.where)
        values = values[about.rows]
    if options.columns or options.exclude:
        used = chosen(names, options.columns, options.exclude)
        values, names = values[:, used], [names[position] for position in used]
    check_not_empty(*values.shape)
    if values.dtype not in (np.float32, np.float64):
        values = values.astype(np.float64)
    batches = None if options.batch is None else batches_in(about, options.batch)
    table = FeatureTable(
        values, names, notices=about.notices, index=about.kept_index, batches=batches
    )
    if options.no_ids:
        return table
    at = 0 if options.id_column is None else find(about.names, [options.id_column], "id_column")[0]
    ids = checked_ids(about.with_columns([at]), options.keep)
    return replace(table, ids=ids, id_column=about.names[at])
