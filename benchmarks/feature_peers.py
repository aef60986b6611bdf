"""The programs that people use on expression tables, each run at the true k.

Every function takes a table, k and some seeds, and returns one labelling for each seed. This module
does not import Comitia, so that scanpy can run it from an environment of its own.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale

LINEAR_SCALE = 100
"""A table with a larger value than this is not in logarithms yet."""
# The settings of the package's vignette: the 5,000 genes with the largest MAD, centred on their
# medians, with average link on Pearson distances and 50 resamples of 80% of the objects.
CONSENSUS_CLUSTER_PLUS = """
suppressMessages(library(ConsensusClusterPlus)); pdf(NULL)
given <- as.integer(commandArgs(TRUE)); rows <- given[1]; features <- given[2]; k <- given[3]
x <- matrix(readBin("x.bin", "double", rows * features), features, rows)
x <- x[head(order(-apply(x, 1, mad)), 5000), ]
x <- sweep(x, 1, apply(x, 1, median))
for (seed in given[-(1:3)]) {
    found <- suppressMessages(ConsensusClusterPlus(x, maxK = max(k, 3), reps = 50, pItem = 0.8,
        pFeature = 1, clusterAlg = "hc", distance = "pearson", seed = seed + 1))
    cat(found[[k]]$consensusClass, "\\n", file = "labels.txt", append = TRUE)
}
"""


def logarithms(X):
    return np.log2(1 + X.clip(min=0)) if X.max() > LINEAR_SCALE else X


def k_means(X, k, seeds):
    return [KMeans(k, n_init=10, random_state=seed).fit_predict(X) for seed in seeds]


def k_means_standardised(X, is_number, k, seeds):
    """k-means on standardised numbers and one-hot categories."""
    return k_means(np.where(is_number, scale(X), X), k, seeds)


def has_consensus_cluster_plus():
    check = ["Rscript", "-e", "library(ConsensusClusterPlus)"]
    return (
        bool(shutil.which("Rscript"))
        and not subprocess.run(check, capture_output=True, check=False).returncode
    )


def consensus_cluster_plus(X, k, seeds):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.ascontiguousarray(logarithms(X), np.float64).tofile(folder / "x.bin")
        (folder / "run.R").write_text(CONSENSUS_CLUSTER_PLUS)
        command = ["Rscript", "run.R", *map(str, [*X.shape, k, *seeds])]
        subprocess.run(command, cwd=folder, capture_output=True, check=True)
        return np.loadtxt(folder / "labels.txt", int, ndmin=2)


def has_scanpy(python):
    check = [python, "-c", "import scanpy, leidenalg"]
    return not subprocess.run(check, capture_output=True, check=False).returncode


def scanpy_leiden(X, k, seeds, python):
    """`_leiden` in a process of the interpreter `python`."""
    with tempfile.TemporaryDirectory() as name:
        path = Path(name) / "x.npy"
        np.save(path, X)
        command = [python, "-P", __file__, path, *map(str, [k, *seeds])]
        subprocess.run(command, capture_output=True, check=True)
        return np.load(path)


def _leiden(X, k, seed):
    """scanpy's usual steps, with the resolution found by bisection to give k clusters."""
    import scanpy

    data = scanpy.AnnData(X.astype(np.float32))
    if X.max() > LINEAR_SCALE:
        scanpy.pp.normalize_total(data)
        scanpy.pp.log1p(data)
    scanpy.pp.highly_variable_genes(data, n_top_genes=min(2_000, X.shape[1]), subset=True)
    scanpy.pp.pca(data, min(50, min(data.shape) - 1), random_state=seed)
    scanpy.pp.neighbors(data, random_state=seed)
    low, high = 1e-3, 10.0
    for _ in range(20):
        resolution = (low * high) ** 0.5
        scanpy.tl.leiden(data, resolution, flavor="leidenalg", random_state=seed)
        labels = data.obs["leiden"].cat.codes.to_numpy()
        if labels.max() + 1 == k:
            break
        low, high = (resolution, high) if labels.max() + 1 < k else (low, resolution)
    return labels


if __name__ == "__main__":
    table, wanted, *given_seeds = sys.argv[1:]
    np.save(table, [_leiden(np.load(table), int(wanted), int(seed)) for seed in given_seeds])
