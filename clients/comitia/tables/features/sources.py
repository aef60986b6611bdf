"""Opening a source of features, with one row for each object."""

import os
from pathlib import Path
from typing import Any

import pyarrow as pa
from numpy.typing import NDArray

from comitia.protocol.tables import TableOptions
from comitia.tables.arrangement.steps import as_matrix, read_text
from comitia.tables.features.turning import turned
from comitia.tables.formats.annotated import anndata_matrix, is_anndata, read_hdf5_matrix
from comitia.tables.formats.opening import contents, is_hdf5, open_source, start_of, unpacked
from comitia.tables.formats.tenx import (
    MATRIX_MARKET,
    read_matrix_market,
    read_tenx_folder,
    tenx_files,
)
from comitia.tables.formats.text import Text
from comitia.tables.grid import Grid
from comitia.tables.layout.genes_in_rows import propose_orientation
from comitia.tables.matrix_with_names import MatrixWithNames
from comitia.tables.source import FEATURES


def open_features(
    source: Any, options: TableOptions
) -> tuple[Grid | MatrixWithNames | NDArray[Any], TableOptions]:
    """The table, and the options that are left to apply to it. A sparse matrix stays sparse."""
    if hasattr(source, "tocsr"):
        return (source.T if options.transpose else source), options
    if is_anndata(source):
        return anndata_matrix(source, options.obsm), options
    if isinstance(source, str | os.PathLike) and (files := tenx_files(Path(source).expanduser())):
        return read_tenx_folder(*files), options
    if isinstance(source, str | os.PathLike | bytes | memoryview):
        source = contents(source)
        if is_hdf5(source):
            return read_hdf5_matrix(pa.py_buffer(source), options.obsm), options
        if (start := start_of(unpacked(source))).startswith(MATRIX_MARKET):
            return read_matrix_market(unpacked(source), start, options.transpose), options

    table = open_source(source, options, FEATURES)
    del source  # A mapped file then leaves the memory as soon as it has been parsed.
    if isinstance(table, Text):
        table, options = read_text(table, options, FEATURES)
    if not isinstance(table, Grid):
        return as_matrix(table, options), options
    proposal = propose_orientation(table, options)
    if proposal.options.transpose:
        return turned(proposal.noted_on(table), proposal.options)
    return table, options
