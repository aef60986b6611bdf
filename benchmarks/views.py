"""Several tables on the same objects: accuracy and speed beside similarity network fusion.

    python -m benchmarks.views DATA [accuracy|speed] [--only NAME,...] [--skip NAME,...]

DATA/views holds the sets. A set that is not chosen is never opened. The peer is snfpy, with the
settings that its manual gives. The rivals take no gaps, so theirs are filled with column means.
"""

import argparse
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans, spectral_clustering
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.preprocessing import scale
from sklearn.utils import check_array

import comitia
from benchmarks.speed import timed

SEEDS = range(2)
NOISE_FEATURES = {"with wide noise": 500, "with narrow noise": 6}


def sets(arguments):
    for path in sorted((arguments.data / "views").glob("*.npz")):
        if path.stem in arguments.skip or (arguments.only and path.stem not in arguments.only):
            continue
        with np.load(path) as arrays:
            tables = [arrays[name].astype(float) for name in arrays if name.startswith("view")]
            yield path.stem, tables, np.unique(arrays["truth"], return_inverse=True)[1]


def fused(tables, k):
    import snf

    # snfpy gives scikit-learn a keyword that has since been renamed.
    with patch("snf.compute.check_array", lambda array, **_: check_array(array)):
        affinity = snf.snf(snf.make_affinity(tables, K=20, mu=0.5), K=20)
    return spectral_clustering(affinity, n_clusters=k, random_state=0)


def joined_components(tables, k):
    """The simplest rival: k-means on all tables' principal components, each table alike."""
    parts = [PCA(min(20, *X.shape), random_state=0).fit_transform(scale(X)) for X in tables]
    joined = np.hstack([part / np.linalg.norm(part) for part in parts])
    return KMeans(k, n_init=10, random_state=0).fit_predict(joined)


def accuracy(arguments):
    """The mean ARI. With k chosen, a set without evidence of groups scores 0."""
    rows = {}
    for name, tables, truth in sets(arguments):
        k = int(truth.max()) + 1

        def score(noise=0, tables=tables, truth=truth, **asked):
            scores = []
            for seed in SEEDS:
                more = (
                    [np.random.default_rng(seed).normal(size=(len(truth), noise))] if noise else []
                )
                found = comitia.cluster(tables + more, seed=seed, confidence=False, **asked)
                scores.append(ari(truth, found.labels))
            return np.mean(scores)

        rows[name] = {"true k": score(k=k, test=False), "k chosen": score()}
        rows[name] |= {key: score(width, k=k, test=False) for key, width in NOISE_FEATURES.items()}
        filled = [SimpleImputer().fit_transform(X) for X in tables]
        rows[name]["snfpy"] = ari(truth, fused(filled, k))
        rows[name]["k-means"] = ari(truth, joined_components(filled, k))
    return rows | {"mean": pd.DataFrame(rows).T.mean()}


def speed(_arguments):
    """Three simulated tables, with the structure test and confidence, which the peer lacks."""
    rows = {}
    for objects in (200, 2_000):
        rng, truth = np.random.default_rng(objects), np.arange(objects) % 4
        tables = [rng.normal(rng.normal(0, 0.3, (4, width))[truth]) for width in (2_000, 500, 100)]
        comitia.cluster([X[:50] for X in tables])
        ours, found = timed(lambda tables=tables: comitia.cluster(tables), 1e-9)
        theirs, labels = timed(lambda tables=tables: fused(tables, 4), 1e-9)
        rows[f"{objects:,} objects"] = {
            "seconds": ours,
            "snfpy seconds": theirs,
            "ARI": ari(truth, found.labels),
            "snfpy ARI": ari(truth, labels),
        }
    return rows


def main():
    parts = {part.__name__: part for part in (accuracy, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", nargs="?", choices=parts)
    for option in ("--only", "--skip"):
        parser.add_argument(option, type=lambda names: names.split(","), default=[])
    arguments = parser.parse_args()
    for name in [arguments.part] if arguments.part else parts:
        print(pd.DataFrame(parts[name](arguments)).T.round(3).to_string(), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
