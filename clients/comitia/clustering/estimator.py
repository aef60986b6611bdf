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
from comitia.committees.generator import GeneratorWithK, fine_k
from comitia.committees.make import make_committee
from comitia.committees.registry import resolve

_FLOATS = [np.float64, np.float32]


class ConsensusClustering(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Makes a committee locally, and asks the service for its consensus. Only labels are sent.

    Args:
        n_clusters: Absent: the service chooses.
        method: The consensus method; `method_options` are its own options.
        generator, members, standardize: As for `make_committee`; `generator_options` are the
            generator's own.
        random_state: Seeds the committee and the consensus.
        url: The service. Absent: `COMITIA_URL`, or else a private one. The key comes from
            `COMITIA_API_KEY`, so that it is never printed or pickled with the estimator.

    Attributes:
        labels_, confidence_: One an object.
        n_clusters_: The number of clusters found.
        committee_: The fitted committee.
        result_: The whole result, with its warnings, `to_frame()` and `report()`.
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        method: str = "auto",
        method_options: dict[str, Any] | None = None,
        generator: Any = "kmeans",
        generator_options: dict[str, Any] | None = None,
        members: int | None = None,
        standardize: bool = True,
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
        X = validate_data(self, X, accept_sparse="csr", dtype=_FLOATS)
        if isinstance(self.random_state, int | np.integer):
            seed = int(self.random_state)
        else:
            seed = int(check_random_state(self.random_state).randint(2**31))
        self.committee_ = make_committee(
            X,
            self._generators(X.shape[0]),
            members=self.members,
            seed=seed,
            standardize=self.standardize,
            progress=False,
        )
        k = self.n_clusters
        self.parameters_: dict[str, Any] = {
            "k": int(k) if isinstance(k, np.integer) else k,
            "method": self.method,
            "options": self.method_options or {},
            "seed": seed,
        }
        with self._client() as client:
            self.result_ = client.consensus(self.committee_, **self.parameters_)
        self.labels_ = np.asarray(self.result_.labels)
        self.confidence_ = self.result_.confidence
        self.n_clusters_ = self.result_.k
        return self

    def predict(self, X: Any) -> NDArray[np.int32]:
        """The fitted cluster of each new row.

        The committee labels the rows here. The service places them against a job, which repeats
        the fit (same labels and seed, so the same clusters) and is erased before this returns.
        """
        check_is_fitted(self, "labels_")
        X = validate_data(self, X, accept_sparse="csr", dtype=_FLOATS, reset=False)
        new = self.committee_.label(X)
        with self._client() as client, client.submit(self.committee_, **self.parameters_) as job:
            return np.asarray(job.assign(new).labels)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _generators(self, count: int) -> list[Any]:
        """Members must be finer than the consensus, even when many clusters are asked for."""
        generators = resolve(self.generator, self.generator_options or {})
        k = self.n_clusters
        if not isinstance(k, int | np.integer) or not fine_k(count)[0] < k <= count:
            return generators
        return [
            part.model_copy(update={"k": (int(k), 2 * int(k))})
            if isinstance(part, GeneratorWithK) and part.k is None
            else part
            for part in generators
        ]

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
