"""AnnData, in memory or as `.h5ad`: `obs` holds the labels, and `X` or `obsm` the features."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure
from comitia.protocol.tables import TableOptions
from comitia.tables.feature_table import FeatureTable
from comitia.tables.formats.memory import pandas_to_grid, to_column
from comitia.tables.grid import Grid, listed
from comitia.tables.ids import checked_ids
from comitia.tables.labels import positions
from comitia.tables.names import chosen, find
from comitia.tables.selection import filtered
from comitia.tables.shape import check_not_empty


def is_anndata(source: Any) -> bool:
    """Known by its attributes, so that anndata need not be installed."""
    return all(hasattr(type(source), name) for name in ("obs", "obsm", "var"))


def read_anndata(data: Any, options: TableOptions, *, features: bool) -> Grid | FeatureTable:
    if not features:
        return pandas_to_grid(data.obs)
    _check_entry(options.obsm, data.X is not None, list(data.obsm))
    matrix = data.X if options.obsm is None else data.obsm[options.obsm]
    # A backed object leaves X on the disk.
    matrix = matrix.to_memory() if hasattr(matrix, "to_memory") else matrix
    return _features(matrix, data.obs, data.var, options)


def read_h5ad(data: pa.Buffer, options: TableOptions, *, features: bool) -> Grid | FeatureTable:
    """Only the elements that are needed: the labels of a large file come without its counts."""
    try:
        import h5py
        from anndata.io import read_elem
    except ImportError:
        cause = "Reading .h5ad needs anndata 0.11 or later: pip install 'comitia[anndata]'."
        raise InvalidInput("unsupported_format", cause) from None
    pa.array([0]).to_pandas()  # Shows pyarrow the pandas that the command line kept from it.
    try:
        with h5py.File(pa.BufferReader(data)) as file:
            obs = read_elem(file["obs"])
            if not features:
                return pandas_to_grid(obs)
            _check_entry(options.obsm, "X" in file, list(file.get("obsm", [])))
            matrix = read_elem(file["X"] if options.obsm is None else file["obsm"][options.obsm])
            return _features(matrix, obs, read_elem(file["var"]), options)
    except (InvalidInput, MemoryError):
        raise
    except Exception as error:  # h5py and anndata have no common base for theirs.
        cause = "The HDF5 file is not AnnData, or is damaged. Save it again with `write_h5ad`."
        raise InvalidInput("bad_h5ad", cause) from error


def _check_entry(key: str | None, has_x: bool, keys: list[str]) -> None:
    if not (has_x if key is None else key in keys):
        lacking = "X" if key is None else "such entry in obsm"
        cause = f"The AnnData has no {lacking}. Its obsm has {listed(keys) or 'nothing'}."
        raise InvalidInput("unknown_column", cause, Cure("To choose one", "obsm"), option="obsm")


def _features(matrix: Any, obs: Any, var: Any, options: TableOptions) -> Grid | FeatureTable:
    """`where` and `id_column` name columns of `obs`; `columns` and `exclude` name features."""
    if options.transpose:
        cause = "Turn an AnnData with its own `.T`, which turns its names too."
        raise InvalidInput("bad_options", cause, option="transpose")
    names = positions(matrix.shape[1]) if options.obsm else list(map(str, var.index))
    about = pandas_to_grid(obs)
    if hasattr(matrix, "iloc"):
        names, matrix = list(map(str, matrix.columns)), matrix.to_numpy()
    sparse = hasattr(matrix, "tocsr")
    values = matrix.tocsr() if sparse else np.asarray(matrix)
    if values.ndim != 2:
        raise InvalidInput("bad_shape", "Give a matrix of two dimensions, one row an object.")

    # What cannot go as it is takes the way of any other table, which applies the options itself.
    as_it_is = values.dtype.kind in "biuf" and np.isfinite(values.sum()) and not options.missing
    if not as_it_is:
        if sparse:
            cause = "A sparse matrix can have no gaps: no NaN, infinity or `missing`. Replace them."
            raise InvalidInput("feature_gap", cause)
        asked = {options.id_column, *(condition.partition("=")[0] for condition in options.where)}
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
    index = about.index if about.rows is None else about.index.take(about.rows)
    if options.no_ids:
        return FeatureTable(values, names, index=index)
    at = 0 if options.id_column is None else find(about.names, [options.id_column], "id_column")[0]
    ids = checked_ids(about.with_columns([at]), options.keep)
    return FeatureTable(values, names, ids=ids, id_column=about.names[at], index=index)
