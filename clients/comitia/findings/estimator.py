"""Consensus clustering as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from comitia.client.label_client import LabelClient
from comitia.client.result import Result
from comitia.findings.find_groups import FEWEST_ROWS, find_groups
from comitia.findings.model import Assigned
from comitia.protocol.errors import InvalidInput
from comitia.protocol.keywords import CommitteeKeywords, committee_keywords
from comitia.protocol.tables import TableOptions
from comitia.tables.annotations.read import Annotations
from comitia.tables.features.read import read_features, read_with_roles
from comitia.tables.features.several import ONLY
from comitia.tables.pandas_index import index_as_ids

_FLOATS = [np.float64, np.float32]


class ConsensusClustering(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """`comitia.cluster` as a scikit-learn estimator.

    Args:
        n_clusters: The number of clusters. By default it is chosen, and it is 1 if there is no
            evidence of groups.
        method: The consensus function.
        method_options: The method's own options.
        generator, members, standardize: As for `make_committee`. They are parameters of their own
            so that a grid search can vary them.
        categories: Columns to read as unordered categories, such as numeric codes.
        batch: The column that names each row's batch. Each batch's shift is removed.
        committee: Any other options for `make_committee`, such as `{"components": 10}`.
        random_state: The seed of the committee and of the consensus.
        url: A service to send the labels to. The default is `COMITIA_URL`, and without either the
            consensus is computed in this process. The key comes from `COMITIA_API_KEY`, so that it
            is never printed or pickled with the estimator.

    Attributes:
        labels_, confidence_: Each object's cluster, and its chance of staying in that cluster.
        n_clusters_: The number of clusters found.
        p_value_: The chance that data without groups would look this grouped.
        committee_, model_: The fitted committee, and the `Model` that places new rows.
        result_: The whole `Result`, with its warnings, `to_frame()` and `report()`.

    Examples:
        >>> from sklearn.datasets import load_wine
        >>> X = load_wine().data
        >>> estimator = comitia.ConsensusClustering(3).fit(X[:150])
        >>> estimator.predict(X[150:]).shape, estimator.predict_proba(X[150:]).shape
        ((28,), (28, 3))
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        method: str = "auto",
        method_options: dict[str, Any] | None = None,
        generator: Any = None,
        members: int | None = None,
        standardize: bool | None = None,
        categories: Sequence[str] | None = None,
        batch: str | None = None,
        committee: CommitteeKeywords | None = None,
        random_state: int | np.random.RandomState | None = 0,
        url: str | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.method_options = method_options
        self.generator = generator
        self.members = members
        self.standardize = standardize
        self.categories = categories
        self.batch = batch
        self.committee = committee
        self.random_state = random_state
        self.url = url

    def fit(self, X: Any, y: object = None) -> Self:
        """Find the clusters.

        Args:
            X: At least ten rows: an array, a sparse matrix, or a pandas, polars or Arrow table.
                Every column but `batch` is a feature.
            y: Ignored.

        Returns:
            The fitted estimator.
        """
        rows = self._validated(X, reset=True, ensure_min_samples=FEWEST_ROWS)
        if isinstance(self.random_state, int | np.integer):
            seed = int(self.random_state)
        else:
            seed = int(check_random_state(self.random_state).randint(2**31))
        own: CommitteeKeywords = {
            "generator": self.generator,
            "members": self.members,
            "standardize": self.standardize,
            "progress": False,
        }
        more = committee_keywords(self.committee)
        if twice := [name for name in more if name != "progress" and own.get(name) is not None]:
            cause = f"`{twice[0]}` is given both as a parameter and in `committee`. Give it once."
            raise InvalidInput("bad_options", cause, option=twice[0])
        with LabelClient(self.url) as client:
            found = find_groups(
                client,
                read_with_roles(rows, TableOptions(), None),
                Annotations(),
                committee=own | more,
                k=self.n_clusters,
                method=self.method,
                options=self.method_options or {},
                seed=seed,
            )
        self.model_, self.committee_, self.p_value_ = found.model, found.committee, found.p_value
        self.labels_, self.confidence_, self.n_clusters_ = found.labels, found.confidence, found.k
        # `Findings` hold the features, which a pickled estimator must not carry along.
        index = X.index if hasattr(X, "iloc") else None
        has_names = index is not None and index.dtype.kind not in "iu"
        self.result_ = Result(
            found.objects,
            index_as_ids(index) if has_names else None,
            found.summary,
            index=index,
            from_features=found.from_features,
        )
        return self

    def predict(self, X: Any) -> NDArray[np.int32]:
        """Place rows in the fitted clusters.

        Args:
            X: Rows with the features that the estimator was fitted on.

        Returns:
            Each row's cluster.
        """
        return self._assign(X, memberships=False).labels

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Estimate the chance of each cluster if the committee were drawn again.

        Args:
            X: Rows with the features that the estimator was fitted on.

        Returns:
            Rows x clusters. Each row adds up to 1, and is largest at the cluster that `predict`
            gives.
        """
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

    def _validated(self, X: Any, *, reset: bool, **checks: Any) -> Any:
        """scikit-learn checks numbers, and Comitia's reader checks a table with categories."""
        if not isinstance(self.batch, str | None):
            cause = "The estimator's `batch` is a column's name. Put the batches in a column of X."
            raise InvalidInput("bad_options", cause, option="batch")
        if not (self.categories or self.batch or _has_categories(X)):
            return validate_data(
                self,
                X,
                reset=reset,
                accept_sparse="csr",
                dtype=_FLOATS,
                ensure_all_finite="allow-nan",
                **checks,
            )
        validate_data(self, X, skip_check_array=True, reset=reset)
        if reset:
            return read_features(X, no_ids=True, categories=self.categories or [], batch=self.batch)
        return self.model_.tables[ONLY].labeller.read(X, {"no_ids": True})


def _has_categories(X: Any) -> bool:
    """Whether `X` is a pandas, polars or Arrow table with a column that is not numeric."""
    if hasattr(X, "iloc"):
        return X.ndim == 2 and not all(getattr(kind, "kind", "O") in "iuf" for kind in X.dtypes)
    if not (hasattr(X, "columns") and hasattr(X, "__arrow_c_stream__")):
        return False
    types = pa.table(X).schema.types
    return not all(pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in types)
