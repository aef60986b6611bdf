"""Counts from 10x Genomics, and the formats that are named but not read."""

import gzip
import io

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse

import comitia

COUNTS = sparse.csc_array(np.random.default_rng(0).poisson(0.7, (5, 8)))
BARCODES = [f"AAAC{number}-1" for number in range(8)]
SYMBOLS = ["ACTB", "CD4", "CD4", "MYC", "CD4_protein"]
KINDS = ["Gene Expression"] * 4 + ["Antibody Capture"]


def matrix_market(comment=""):
    file = io.BytesIO()
    scipy.io.mmwrite(file, COUNTS, comment)
    return file.getvalue()


def write_folder(folder, prefix=""):
    features = "".join(f"E{n}\t{SYMBOLS[n]}\t{KINDS[n]}\n" for n in range(5))
    contents = {
        "matrix.mtx": matrix_market(),
        "barcodes.tsv": "\n".join(BARCODES).encode(),
        "features.tsv": features.encode(),
    }
    for name, content in contents.items():
        (folder / f"{prefix}{name}.gz").write_bytes(gzip.compress(content))
    return folder / f"{prefix}matrix.mtx.gz" if prefix else folder


def write_hdf5(folder):
    with h5py.File(folder / "counts.h5", "w") as file:
        for name in ("data", "indices", "indptr", "shape"):
            file[f"matrix/{name}"] = getattr(COUNTS, name)
        texts = {"barcodes": BARCODES, "features/name": SYMBOLS, "features/feature_type": KINDS}
        for name, entries in texts.items():
            file[f"matrix/{name}"] = np.array(entries, "S")
    return folder / "counts.h5"


@pytest.mark.parametrize("write", [write_folder, lambda f: write_folder(f, "GSM1_"), write_hdf5])
def test_cells_are_objects_and_genes_stay_sparse(write, tmp_path):
    table = comitia.read_features(write(tmp_path))
    assert table.ids.to_pylist() == BARCODES
    assert table.names == ["ACTB", "CD4", "CD4.1", "MYC"]
    assert (table.values.toarray() == COUNTS.toarray()[:4].T).all()
    assert "Antibody Capture" in table.notices[0].cause


def test_a_folder_that_is_incomplete_or_at_odds_is_refused(tmp_path):
    barcodes = write_folder(tmp_path) / "barcodes.tsv.gz"
    barcodes.write_bytes(gzip.compress(b"AAAC0-1\n"))
    with pytest.raises(comitia.InvalidInput, match="8 barcodes"):
        comitia.read_features(tmp_path)
    barcodes.unlink()
    with pytest.raises(comitia.InvalidInput, match="lacks barcodes"):
        comitia.read_features(tmp_path)


def test_a_bare_matrix_must_say_which_way_it_lies():
    with pytest.raises(comitia.InvalidInput, match="transpose"):
        comitia.read_features(matrix_market())
    assert comitia.read_features(matrix_market(), transpose=False).shape == (5, 8)
    assert comitia.read_features(matrix_market(), transpose=True).shape == (8, 5)
    assert comitia.read_features(matrix_market("metadata_json: {}")).shape == (8, 5)


def stata(version):
    file = io.BytesIO()
    pd.DataFrame({"a": [1.5]}).to_stata(file, version=version)
    return file.getvalue()


@pytest.mark.parametrize("read", [comitia.read_features, comitia.read_labels])
@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"$FL2@(#) SPSS DATA FILE\0\0", "read_sav"),
        (stata(114), "read_dta"),
        (stata(118), "read_dta"),
        (gzip.compress(b"X\n\0\0\0\3\0\4"), "readRDS"),
        (b"% Plants\n\n@RELATION plants\n@attribute a numeric\n@data\n1\n", "read.arff"),
        (b"\x89PNG\r\n\x1a\n\0", "picture"),
        (np.random.default_rng(0).bytes(500), "binary file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_format_is_named_and_no_encoding_is_advised(read, content, named):
    with pytest.raises(comitia.InvalidInput, match=named) as refusal:
        read(content)
    assert "encoding" not in str(refusal.value)
