"""The program in a process of its own, where it leaves out what it does not need."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

OBS = pd.DataFrame(
    {
        "kinds": pd.Categorical.from_codes([1, 1, -1, 0, 0, 0], pd.Index(["a", "b"], object)),
        "numbers": pd.array([1, 1, 1, None, 2, 2], "Int32"),
        "codes": pd.Categorical([7, 7, 7, 3, 3, 3]),
        "floats": np.array([0, np.nan, 0, 1, 1, 1], "f4"),
    },
    index=pd.Index(list("uvwxyz"), dtype=object, name="cell"),
)


def consensus(path, service):
    command = [sys.executable, "-X", "importtime", "-m", "comitia", "consensus", path, "-k", "2"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COMITIA_URL", service.url)
        patch.setenv("COMITIA_API_KEY", service.key)
        done = subprocess.run(command, capture_output=True, text=True, check=True)
    return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_a_table_is_read_without_pandas_and_an_h5ad_file_gives_the_same(service, tmp_path):
    anndata = pytest.importorskip("anndata")
    OBS.to_csv(tmp_path / "obs.csv")
    with anndata.settings.override(allow_write_nullable_strings=True):
        anndata.AnnData(obs=OBS.copy()).write_h5ad(tmp_path / "obs.h5ad")

    plain, imported = consensus(tmp_path / "obs.csv", service)
    assert "pyarrow.compute" in imported
    assert not imported & {"pandas.core", "pygments", "numba", "scipy", "comitia.studies"}
    assert [line.split(",")[1] for line in plain.splitlines()[1:]] == list("000111")
    assert consensus(tmp_path / "obs.h5ad", service)[0] == plain
