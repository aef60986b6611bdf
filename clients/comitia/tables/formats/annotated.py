"""AnnData, in memory or as `.h5ad`: `obs` holds the labels, and `X` or `obsm` the features."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure
from comitia.tables.formats.memory import pandas_to_grid
from comitia.tables.formats.tenx import is_tenx_hdf5, read_tenx_hdf5
from comitia.tables.grid import Grid, listed
from comitia.tables.label_table import positions
from comitia.tables.matrix_with_names import MatrixWithNames


def is_anndata(source: Any) -> bool:
    """An AnnData is known by its attributes, so that anndata need not be installed."""
    return all(hasattr(type(source), name) for name in ("obs", "obsm", "var"))


def anndata_matrix(data: Any, obsm: str | None) -> MatrixWithNames:
    has_x = "X" in data.file if data.isbacked else data.X is not None
    _check_entry(obsm, has_x, list(data.obsm))
    matrix = data.X if obsm is None else data.obsm[obsm]
    # A backed AnnData leaves X on the disk until it is asked for.
    matrix = matrix.to_memory() if hasattr(matrix, "to_memory") else matrix
    return _named(matrix, data.obs, None if obsm else data.var)


def read_h5ad_obs(data: pa.Buffer) -> Grid:
    """Only `obs` is read, so the labels of a large file come without its counts."""
    with _opened(data) as (file, read):
        return pandas_to_grid(read(file["obs"]))


def read_hdf5_matrix(data: pa.Buffer, obsm: str | None) -> MatrixWithNames:
    """The features of an `.h5ad` file, or of an `.h5` file from 10x Genomics."""
    with _opened(data) as (file, read):
        if is_tenx_hdf5(file):
            _check_entry(obsm, True, [])
            return read_tenx_hdf5(file)
        obs = read(file["obs"])
        _check_entry(obsm, "X" in file, list(file.get("obsm", [])))
        matrix = read(file["X"] if obsm is None else file["obsm"][obsm])
        return _named(matrix, obs, None if obsm else read(file["var"]))


def _named(matrix: Any, obs: Any, var: Any) -> MatrixWithNames:
    if not hasattr(matrix, "iloc"):
        names = positions(matrix.shape[1]) if var is None else list(map(str, var.index))
        return MatrixWithNames(matrix, pandas_to_grid(obs), names)
    is_numeric = all(dtype.kind in "biuf" for dtype in matrix.dtypes)
    values = (
        matrix.to_numpy(float, na_value=np.nan)
        if is_numeric
        else matrix.to_numpy(object, na_value=None)
    )
    return MatrixWithNames(values, pandas_to_grid(obs), list(map(str, matrix.columns)))


@contextmanager
def _opened(data: pa.Buffer) -> Iterator[tuple[Any, Callable[[Any], Any]]]:
    """The HDF5 file, and anndata's function that reads one element of it."""
    try:
        import h5py
        from anndata.io import read_elem
    except ImportError:
        cause = "Reading .h5ad or .h5 needs anndata 0.11 or later: pip install 'comitia[anndata]'."
        raise InvalidInput("unsupported_format", cause) from None
    # To start quickly, the command line lets pyarrow think that pandas is absent. This corrects it.
    pa.array([0]).to_pandas()
    try:
        with h5py.File(pa.BufferReader(data)) as file:
            if isinstance(file.get("obs"), h5py.Dataset):
                cause = (
                    "The file has the layout of anndata before 0.7. Convert it in Python: "
                    'anndata.read_h5ad("FILE").write_h5ad("new.h5ad")'
                )
                raise InvalidInput("unsupported_format", cause)
            yield file, read_elem
    except (InvalidInput, MemoryError):
        raise
    except Exception as error:
        # The errors of h5py and anndata have no common base class.
        cause = (
            "The HDF5 file is neither AnnData nor a matrix from 10x Genomics, or is damaged. Save "
            "it again with `write_h5ad`."
        )
        raise InvalidInput("bad_h5ad", cause) from error


def _check_entry(key: str | None, has_x: bool, keys: list[str]) -> None:
    if not (has_x if key is None else key in keys):
        lacking = "X" if key is None else "such entry in obsm"
        cause = f"The AnnData has no {lacking}. Its obsm has {listed(keys) or 'nothing'}."
        raise InvalidInput("unknown_column", cause, Cure("To choose one", "obsm"), option="obsm")
