"""The audit's attack: how much of the features can be recovered from the labels and some rows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from comitia.labelspace.arrays import Floats, dense
from comitia.labelspace.committee import Committee

KNOWN_SHARE = 0.2
MOST_KNOWN, MOST_TESTED, MOST_CLUSTERS = 50_000, 10_000, 3_000
"""These bound the cost. A real attacker has no such bounds, so the figures are a floor."""
PENALTIES = (0.3, 3.0, 30.0)
FEATURES_AT_ONCE = 256
COARSE_K = 4


class Attack:
    """Ridge regression from one-hot labels to features: fitted on the known rows, scored on others.

    `features` may be dense or sparse, and `rows` says which of them the committee's rows are. The
    committee's further rows are public. Their features, if given as `public`, are known too.
    """

    def __init__(self, features: Any, rows: NDArray[np.intp], public: Floats | None = None) -> None:
        shuffled = np.random.default_rng(0).permutation(len(rows))
        self.n_known = int(np.clip(len(rows) * KNOWN_SHARE, 1, MOST_KNOWN))
        self.sample = shuffled[: self.n_known + MOST_TESTED]
        self._features = features[rows[self.sample]]
        if public is not None:
            public = public[:MOST_KNOWN]
            self.n_known += len(public)
            self.sample = np.append(len(rows) + np.arange(len(public)), self.sample)
            parts = [public, self._features]
            is_sparse = sparse.issparse(features)
            self._features = sparse.vstack(parts, "csr") if is_sparse else np.vstack(parts)

    def recovered(self, sample: Committee) -> Floats:
        """Each feature's share of variance recovered (R²) by the attacker's best penalty."""
        matrix = sample.one_hot().astype(np.float64)
        seen = matrix[: self.n_known].sum(axis=0)
        matrix = matrix[:, np.argsort(-seen, kind="stable")[: min(MOST_CLUSTERS, (seen > 0).sum())]]
        known, unknown = matrix[: self.n_known], matrix[self.n_known :]
        gram = (known.T @ known).toarray()
        factors = [linalg.cho_factor(gram + penalty * np.eye(len(gram))) for penalty in PENALTIES]
        shares = []
        for values in self._columns():
            values = values - values[: self.n_known].mean(axis=0)
            sums, hidden = known.T @ values[: self.n_known], values[self.n_known :]
            guesses = (unknown @ linalg.cho_solve(factor, sums) for factor in factors)
            error = np.min([np.square(guess - hidden).mean(axis=0) for guess in guesses], axis=0)
            varies = np.ptp(hidden, axis=0) > 0
            left = np.divide(error, hidden.var(axis=0), out=np.ones_like(error), where=varies)
            shares.append(1 - left)
        return np.concatenate(shares).clip(0, 1)

    def coarser(self, sample: Committee) -> Committee:
        """The committee as it would be if each member merged neighbouring clusters down to
        `COARSE_K`."""
        from sklearn.cluster import AgglomerativeClustering

        values = next(self._columns())
        values = (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-12)
        matrix = sample.one_hot().astype(np.float64)
        centres = (matrix.T @ values) / np.maximum(matrix.sum(axis=0), 1)[:, None]
        codes = sample.codes.copy()
        for member in np.flatnonzero((sample.widths > COARSE_K) & (sample.widths <= MOST_CLUSTERS)):
            own = centres[sample.member_of == member]
            merged = AgglomerativeClustering(COARSE_K).fit_predict(own)
            codes[:, member] = np.append(0, merged + 1)[codes[:, member]]
        return replace(sample, codes=codes)

    def _columns(self) -> Iterator[Floats]:
        for start in range(0, self._features.shape[1], FEATURES_AT_ONCE):
            yield dense(self._features[:, start : start + FEATURES_AT_ONCE]).astype(np.float64)
