"""AnnData in memory, backed and saved: labels from `obs`, features from `X` or `obsm`."""

import glob
import shlex
import sys
from contextlib import nullcontext
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import comitia
from comitia.cli.main import main
from comitia.protocol.errors import InvalidInput
from comitia.protocol.tables import TableOptions
from comitia.tables.features.read import read_features
from comitia.tables.labels.read import read_labels
from tests.calls import noisy, run_program
from tests.manual import blocks

CELLS = [f"cell{row}" for row in range(700)]
X = np.random.default_rng(0).poisson(1, (700, 4)).astype(np.float32)
LABELS = noisy(700, 3)

pytestmark = pytest.mark.filterwarnings("ignore:The .future.infer_string. option")


@pytest.fixture(autouse=True)
def _object_strings():
    """The anndata of Python 3.11 cannot write the strings of pandas 3."""
    old = pd.__version__.startswith("2.")
    with nullcontext() if old else pd.option_context("future.infer_string", False):
        yield


def cells(matrix=X):
    obs = {f"leiden_{at}": pd.Categorical(each.astype(str)) for at, each in enumerate(LABELS.T)}
    obs = pd.DataFrame(obs | {"total": X.sum(axis=1) / 3, "batch": ["x", "y"] * 350}, CELLS)
    genes = pd.DataFrame(index=["CD4", "CD8", "MT-1", "MT-2"])
    return anndata.AnnData(matrix, obs, genes, obsm={"X_pca": X[:, :2] / 2})


@pytest.fixture(params=["memory", "file", "backed"])
def held(request, tmp_path):
    def hold(data):
        if request.param == "memory":
            return data
        path = tmp_path / "cells.h5ad"
        data.write_h5ad(path)
        return path if request.param == "file" else anndata.read_h5ad(path, backed="r")

    return hold


def test_the_consensus_of_obs_goes_back_into_it(held, service):
    data = cells()
    with comitia.Client(service.url, service.key) as client:
        result = client.consensus(held(data), k=4, table=TableOptions(columns=["leiden*"]))
        expected = client.consensus(data.obs.iloc[:, :3].to_csv().encode(), k=4)
    data.obs["c"] = result.to_frame()["label"]
    assert (result.ids, data.obs["c"].tolist()) == (CELLS, expected.labels.tolist())


def test_clusters_of_the_features_go_back_into_obs(service):
    data, table = cells(), TableOptions(where=["batch=y"])
    with comitia.Client(service.url, service.key) as client:
        found = client.cluster(data, table=table, k=2, test=False, committee={"members": 5})
        plain = client.consensus(found.committee, k=2)
    for each in (found, plain, found.model.assign(data.to_df().iloc[1::2])):
        data.obs["c"] = each.to_frame()["label"]
        assert data.obs["c"].fillna(-1).tolist()[1::2] == found.labels.tolist()


@pytest.mark.parametrize("kind", [np.asarray, sparse.csc_matrix])
def test_features_are_x_or_an_entry_of_obsm(held, kind):
    source = held(cells(kind(X)))
    table = read_features(source, TableOptions(exclude=["MT-*"], where=["batch=y"]))
    assert (table.ids.to_pylist(), table.names) == (CELLS[1::2], ["CD4", "CD8"])
    assert sparse.issparse(table.values) == (kind is not np.asarray)
    assert np.array_equal(sparse.csr_matrix(table.values).toarray(), X[1::2, :2])
    assert np.array_equal(read_features(source, TableOptions(obsm="X_pca")).values, X[:, :2] / 2)
    with pytest.raises(InvalidInput, match="'X_pca'"):
        read_features(source, TableOptions(obsm="pca"))


def test_the_program_reads_categories_although_it_starts_without_pandas(service, tmp_path):
    data = cells()
    data.write_h5ad(tmp_path / "cells.h5ad")
    data.obs.to_csv(tmp_path / "cells.csv")
    tables = [
        run_program(service, "consensus", tmp_path / name, "--columns", "leiden*")[0]
        for name in ("cells.h5ad", "cells.csv")
    ]
    assert tables[0] == tables[1]
    assert len(tables[0].splitlines()) == 701


def test_the_recipes_of_the_manual(service, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COMITIA_URL", service.url)
    monkeypatch.setenv("COMITIA_API_KEY", service.key)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    data = cells()
    data.write_h5ad("cells.h5ad")
    data.obs.rename(columns=lambda name: name.replace("leiden_", "RNA_snn_res.")).to_csv("meta.csv")
    Path("run").mkdir()
    for name, labels in data.obs.iloc[:, :3].items():
        (folder := Path("outs/analysis/clustering", name)).mkdir(parents=True)
        labels.to_csv(folder / "clusters.csv", header=["Cluster"], index_label="Barcode")
        labels.to_csv(f"run/run.k={name}.consensusClass.csv", header=False)

    exec(blocks("tables.md", "py")[0], names := {})
    for recipe in blocks("tables.md", "sh"):
        words = [path for word in shlex.split(recipe) for path in sorted(glob.glob(word)) or [word]]  # noqa: PTH207
        monkeypatch.setattr(sys, "argv", words)
        with pytest.raises(SystemExit, match="0"):
            main()
        saved = read_labels(words[-1], TableOptions(columns=["label"]))
        labels = [int(saved.vocabulary[0][code]) for code in saved.codes[:, 0]]
        assert (saved.ids.to_pylist(), labels) == (CELLS, names["adata"].obs["consensus"].tolist())


def test_gaps_in_x_are_treated_as_in_any_table():
    gaps = X.copy()
    gaps[5, 1] = np.nan
    table = read_features(cells(gaps), TableOptions(columns=["CD*"]))
    assert (table.ids.to_pylist(), table.values[5, 1]) == (CELLS, np.nanmedian(gaps[:, 1]))
    with pytest.raises(InvalidInput, match="NaN"):
        read_features(cells(sparse.csr_matrix(gaps)))


def test_other_hdf5_and_an_absent_anndata_are_named(tmp_path, monkeypatch):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["matrix"] = X
    with pytest.raises(InvalidInput, match="neither AnnData"):
        read_labels(tmp_path / "a.h5")
    monkeypatch.setitem(sys.modules, "anndata.io", None)
    with pytest.raises(InvalidInput, match="pip install"):
        read_labels(tmp_path / "a.h5")


def test_columns_of_obs_that_are_not_used_may_hold_anything():
    obs = pd.DataFrame({"a": LABELS[:, 0], "b": LABELS[:, 1], "doublet": X[:, 0] > 2}, CELLS)
    obs["day"], obs["tags"] = pd.date_range("2020-01-01", periods=700).date, [["x"]] * 700
    data = anndata.AnnData(X, obs)
    singlets = int((X[:, 0] <= 2).sum())
    assert len(read_labels(data, columns=["a", "b"], where=["doublet=False"])) == singlets
    assert len(read_features(data, where=["doublet=FALSE"])) == singlets
    with pytest.raises(InvalidInput, match="'tags'"):
        read_labels(data, columns=["a", "tags"])


def test_a_frame_in_obsm_may_have_gaps():
    scores = pd.DataFrame({"u": pd.array([None, *range(699)], "Int64"), "v": X[:, 0]}, CELLS)
    data = anndata.AnnData(obs=pd.DataFrame(index=CELLS), obsm={"scores": scores})
    assert read_features(data, obsm="scores").gaps.sum(axis=0).tolist() == [1, 0]


def test_a_backed_file_without_x_and_the_old_layout_are_named(tmp_path):
    anndata.AnnData(obs=pd.DataFrame(index=CELLS), obsm={"pca": X}).write_h5ad(tmp_path / "a.h5ad")
    backed = anndata.read_h5ad(tmp_path / "a.h5ad", backed="r")
    with pytest.raises(InvalidInput, match="has no X"):
        read_features(backed)
    assert read_features(backed, obsm="pca").shape == X.shape
    backed.file.close()
    with h5py.File(tmp_path / "old.h5ad", "w") as file:
        file["obs"] = np.zeros(3, [("index", "S4")])
    with pytest.raises(InvalidInput, match=r"before 0\.7"):
        read_labels(tmp_path / "old.h5ad")
