"""Consensus clustering as a scikit-learn estimator."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from comitia.client.client import Client
from comitia.client.result import Result
from comitia.clustering.findings import FEWEST_ROWS
from comitia.clustering.model import Assigned
from comitia.protocol.tables import TableOptions
from comitia.tables.features import read_features

_FLOATS = [np.float64, np.float32]


class ConsensusClustering(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Makes a committee locally, and asks the service for its consensus. Only labels are sent.

    Args:
        n_clusters: Absent: chosen, and 1 if there is no evidence of groups.
        method: The consensus method; `method_options` are its own options.
        generator, members, standardize: As for `make_committee`; `generator_options` are its
            other keywords.
        random_state: Seeds the committee and the consensus.
        url: The service. Absent: `COMITIA_URL`, or else a private one. The key comes from
            `COMITIA_API_KEY`, so that it is never printed or pickled with the estimator.

    Attributes:
        labels_, confidence_: One an object.
        n_clusters_: The number of clusters found.
        p_value_: The chance that data with no groups would look this grouped.
        committee_, model_: The fitted committee, and the model that places new rows.
        result_: The whole result, with its warnings, `to_frame()` and `report()`.
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        method: str = "auto",
        method_options: dict[str, Any] | None = None,
        generator: Any = None,
        generator_options: dict[str, Any] | None = None,
        members: int | None = None,
        standardize: bool | None = None,
        random_state: int | np.random.RandomState | None = 0,
        url: str | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.method_options = method_options
        self.generator = generator
        self.generator_options = generator_options
        self.members = members
        self.standardize = standardize
        self.random_state = random_state
        self.url = url

    def fit(self, X: Any, y: object = None) -> Self:
        """The service keeps nothing."""
        X = self._validated(X, reset=True, ensure_min_samples=FEWEST_ROWS)
        if isinstance(self.random_state, int | np.integer):
            seed = int(self.random_state)
        else:
            seed = int(check_random_state(self.random_state).randint(2**31))
        recipe: Any = {
            name: getattr(self, name) for name in ("generator", "members", "standardize")
        }
        with self._client() as client:
            found = client.cluster(
                X,
                committee=recipe | {"progress": False} | (self.generator_options or {}),
                k=self.n_clusters,
                method=self.method,
                options=self.method_options or {},
                seed=seed,
            )
        self.model_, self.committee_, self.p_value_ = found.model, found.committee, found.p_value
        # Without the table, which a pickled estimator would otherwise carry along.
        self.result_ = Result(
            found.objects,
            found.id_array,
            found.summary,
            index=found.index,
            from_features=found.from_features,
        )
        self.labels_, self.confidence_, self.n_clusters_ = found.labels, found.confidence, found.k
        return self

    def predict(self, X: Any) -> NDArray[np.int32]:
        """The fitted cluster of each new row. It needs no service."""
        return self._assign(X, memberships=False).labels

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Rows x clusters: the chance of each cluster if the committee were drawn again."""
        shares = np.asarray(self._assign(X, memberships=True).objects.memberships, np.float64)
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def _assign(self, X: Any, *, memberships: bool) -> Assigned:
        check_is_fitted(self, "labels_")
        return self.model_.assign(
            self._validated(X, reset=False), memberships=memberships, progress=False
        )

    def _validated(self, X: Any, **checks: Any) -> Any:
        """A data frame with categories stays a frame. Every column of it is a feature."""
        if hasattr(X, "columns") and not all(
            getattr(kind, "kind", "O") in "iuf" for kind in X.dtypes
        ):
            validate_data(self, X, skip_check_array=True, reset=checks["reset"])
            like = None if checks["reset"] else self.model_.labeller.columns
            return read_features(X, TableOptions(no_ids=True), like)
        return validate_data(
            self, X, accept_sparse="csr", dtype=_FLOATS, ensure_all_finite="allow-nan", **checks
        )

    @contextmanager
    def _client(self) -> Iterator[Client]:
        if self.url or os.environ.get("COMITIA_URL"):
            with Client(self.url) as client:
                yield client
        else:
            yield _private_client()


@cache
def _private_client() -> Client:
    """A search fits many clones, and should start one service. It ends with the process."""
    return Client()
