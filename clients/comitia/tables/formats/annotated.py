"""AnnData, in memory or as `.h5ad`: `obs` holds the labels, and `X` or `obsm` the features."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import pyarrow as pa

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure
from comitia.tables.formats.memory import pandas_to_grid
from comitia.tables.grid import Grid, listed


class AnnotatedMatrix(NamedTuple):
    """An AnnData's features, with its tables about the observations and the variables."""

    matrix: Any
    obs: Any
    var: Any


def is_anndata(source: Any) -> bool:
    """An AnnData is known by its attributes, so that anndata need not be installed."""
    return all(hasattr(type(source), name) for name in ("obs", "obsm", "var"))


def anndata_matrix(data: Any, obsm: str | None) -> AnnotatedMatrix:
    _check_entry(obsm, data.X is not None, list(data.obsm))
    matrix = data.X if obsm is None else data.obsm[obsm]
    # A backed AnnData leaves X on the disk until it is asked for.
    matrix = matrix.to_memory() if hasattr(matrix, "to_memory") else matrix
    return AnnotatedMatrix(matrix, data.obs, data.var)


def read_h5ad_obs(data: pa.Buffer) -> Grid:
    """Only `obs` is read, so the labels of a large file come without its counts."""
    with _opened(data) as (file, read):
        return pandas_to_grid(read(file["obs"]))


def read_h5ad_matrix(data: pa.Buffer, obsm: str | None) -> AnnotatedMatrix:
    with _opened(data) as (file, read):
        obs = read(file["obs"])
        _check_entry(obsm, "X" in file, list(file.get("obsm", [])))
        matrix = read(file["X"] if obsm is None else file["obsm"][obsm])
        return AnnotatedMatrix(matrix, obs, read(file["var"]))


@contextmanager
def _opened(data: pa.Buffer) -> Iterator[tuple[Any, Callable[[Any], Any]]]:
    """The HDF5 file, and anndata's function that reads one element of it."""
    try:
        import h5py
        from anndata.io import read_elem
    except ImportError:
        cause = "Reading .h5ad needs anndata 0.11 or later: pip install 'comitia[anndata]'."
        raise InvalidInput("unsupported_format", cause) from None
    # To start quickly, the command line lets pyarrow think that pandas is absent. This corrects it.
    pa.array([0]).to_pandas()
    try:
        with h5py.File(pa.BufferReader(data)) as file:
            yield file, read_elem
    except (InvalidInput, MemoryError):
        raise
    except Exception as error:
        # The errors of h5py and anndata have no common base class.
        cause = "The HDF5 file is not AnnData, or is damaged. Save it again with `write_h5ad`."
        raise InvalidInput("bad_h5ad", cause) from error


def _check_entry(key: str | None, has_x: bool, keys: list[str]) -> None:
    if not (has_x if key is None else key in keys):
        lacking = "X" if key is None else "such entry in obsm"
        cause = f"The AnnData has no {lacking}. Its obsm has {listed(keys) or 'nothing'}."
        raise InvalidInput("unknown_column", cause, Cure("To choose one", "obsm"), option="obsm")
