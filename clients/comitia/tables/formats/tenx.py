"""Sparse counts as 10x Genomics writes them: as HDF5, or as a folder of Matrix Market files."""

import csv
import io
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure
from comitia.tables.grid import Grid, listed
from comitia.tables.matrix_with_names import MatrixWithNames
from comitia.tables.names import made_unique

MATRIX_MARKET = b"%%MatrixMarket"
_EXPRESSION = "Gene Expression"


def read_tenx_hdf5(file: Any) -> MatrixWithNames:
    """Cell Ranger 3 and later write the group `matrix`, and earlier ones the genome's name."""
    from scipy.sparse import csr_array

    (group,) = file.values()
    genes, cells = group["shape"][:]
    arrays = (group[name][:] for name in ("data", "indices", "indptr"))
    counts = csr_array(tuple(arrays), shape=(cells, genes))
    counts.check_format()
    if "features" not in group:
        return _expression(counts, _text(group["barcodes"]), _text(group["gene_names"]), [])
    names, kinds = (_text(group["features"][name]) for name in ("name", "feature_type"))
    return _expression(counts, _text(group["barcodes"]), names, kinds)


def is_tenx_hdf5(file: Any) -> bool:
    return len(file) == 1 and all(hasattr(g, "keys") and "barcodes" in g for g in file.values())


def tenx_files(path: Path) -> tuple[Path, Path, Path] | None:
    """The matrix, barcodes and features, if `path` is such a matrix or its folder.

    GEO puts the sample's name before the name of each file.
    """
    matrices = sorted(path.glob("*matrix.mtx*")) if path.is_dir() else [path]
    if len(matrices) > 1:
        cause = f"The folder has several matrices: {listed([m.name for m in matrices])}. Name one."
        raise InvalidInput("unreadable_file", cause)
    if not matrices or "matrix.mtx" not in matrices[0].name:
        return None
    prefix = matrices[0].name.partition("matrix.mtx")[0]

    def beside(*stems: str) -> Path | None:
        names = (f"{prefix}{stem}.tsv{packed}" for stem in stems for packed in ("", ".gz"))
        return next(filter(Path.is_file, map(matrices[0].with_name, names)), None)

    barcodes, features = beside("barcodes"), beside("features", "genes")
    if barcodes and features:
        return matrices[0], barcodes, features
    if path.is_dir():
        cause = "The folder has a matrix, but lacks barcodes.tsv or features.tsv."
        raise InvalidInput("unreadable_file", cause)
    return None


def read_tenx_folder(matrix: Path, barcodes: Path, features: Path) -> MatrixWithNames:
    with pa.input_stream(matrix) as stream:
        counts = _matrix_market(stream).T.tocsr()
    cells, genes = _rows(barcodes), _rows(features)
    if counts.shape != (len(cells), len(genes)):
        cause = (
            f"The matrix has {counts.shape[1]:,} features and {counts.shape[0]:,} barcodes, but "
            f"the files beside it list {len(genes):,} and {len(cells):,}."
        )
        raise InvalidInput("bad_shape", cause)
    # A row has the feature's id, then its symbol and its kind, as far as the version wrote those.
    names = [row[1] if len(row) > 1 else row[0] for row in genes]
    kinds = [row[2] for row in genes if len(row) > 2]
    return _expression(counts, [row[0] for row in cells], names, kinds)


def read_matrix_market(stream: pa.NativeFile, start: bytes, transpose: bool | None) -> Any:
    """A matrix without names, with one row an object."""
    # Cell Ranger signs its files with this comment, and has cells in columns.
    if transpose is None and b"metadata_json" not in start:
        raise InvalidInput(
            "looks_transposed",
            "A Matrix Market file does not say whether its rows or its columns are the objects.",
            Cure("For the columns, as in a matrix of genes by cells", "transpose", True),
            Cure("For the rows", "transpose", False),
        )
    matrix = _matrix_market(stream)
    return matrix if transpose is False else matrix.T


def _matrix_market(stream: pa.NativeFile) -> Any:
    from scipy.io import mmread
    from scipy.sparse import coo_array

    try:
        return coo_array(mmread(io.BytesIO(stream.read()), spmatrix=False))
    except (ValueError, OSError, OverflowError) as error:
        raise InvalidInput("bad_table", f"The Matrix Market file is damaged: {error}") from None


def _rows(path: Path) -> list[list[str]]:
    try:
        with io.TextIOWrapper(pa.input_stream(path), "utf-8-sig") as file:
            return [row for row in csv.reader(file, delimiter="\t") if row]
    except (OSError, UnicodeError, csv.Error):
        raise InvalidInput("bad_table", f"{path.name} is damaged.") from None


def _text(dataset: Any) -> list[str]:
    return [entry.decode() for entry in dataset[:]]


def _expression(
    counts: Any, barcodes: list[str], names: list[str], kinds: list[str]
) -> MatrixWithNames:
    """The counts of genes. Antibodies, guides and peaks are other assays, with other depths."""
    cells = Grid(["barcode"], [pa.array(barcodes, pa.string())], indexed=True)
    others = sorted(set(kinds) - {_EXPRESSION})
    if others and _EXPRESSION in kinds:
        genes = np.flatnonzero(np.array(kinds) == _EXPRESSION)
        counts, names = counts[:, genes], [names[at] for at in genes]
        cells = cells.noting("left_out", f"Only genes were read, and not {listed(others)}.")
    return MatrixWithNames(counts.astype(np.float32), cells, made_unique(names))
