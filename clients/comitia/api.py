"""The short way in: `consensus`, `cluster` and `scores`, and the `Client` behind them.

Some imports wait until they are needed, because scikit-learn, numba and the cryptography library
each take longer to load than a small consensus takes to compute.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from comitia.client.label_client import LabelClient
from comitia.client.partitions import Partition
from comitia.client.result import Result
from comitia.findings.annotating import (
    Columns,
    read_annotated_features,
    read_annotated_labels,
    with_annotations,
)
from comitia.protocol.keywords import (
    CommitteeKeywords,
    ConsensusKeywords,
    TableChoices,
    TermsKeywords,
)
from comitia.protocol.scores import Scores
from comitia.protocol.tables import table_options
from comitia.tables.source import Source

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from comitia.findings.findings import Findings
    from comitia.protocol.studies import Study
    from comitia.studies.agreed.schema_file import SchemaSource
    from comitia.studies.parties.coordinator import Coordinator


def consensus(
    labels: Source,
    *,
    table: TableChoices = None,
    annotations: Source | None = None,
    annotate: Columns = None,
    survival: Columns = None,
    align: Partition | None = None,
    **parameters: Unpack[ConsensusKeywords],
) -> Result:
    """Combine many clusterings of the same objects into one, with a confidence for each object.

    The consensus is computed in this process, unless `COMITIA_URL` names a service.

    Args:
        labels: One row for each object and one column for each clustering: an array, a list of
            rows, a data frame, an AnnData or a path. A list or dict of files, series or committees
            is joined by id.
        table: How to read `labels`, such as `{"id_column": "sample"}`. See `TableOptions`.
        annotations: A table of variables, such as a clinical one, to compare the clusters with. It
            is matched to the objects by id. It never affects the clusters, and is never sent.
        annotate: The columns of `annotations` to compare, if not all. Without `annotations`, these
            are columns of the input, which are then not clustered.
        survival: The names of the column of times and of the column of events, which are 0 or 1.
        align: An earlier result, its file or its labels. Clusters keep the numbers that they had.
        k: The number of clusters. By default it is chosen.
        k_min, k_max: The range that k is chosen from.
        sweep: Further values of k at which to give the consensus.
        method: The consensus function, "auto" by default. `Client.methods` lists them.
        options: The method's own options.
        weights: One weight for each clustering.
        seed: The same seed gives the same answer.
        confidence: Set it to false to skip the estimate of confidence.
        exact: True fits every object or refuses. False fits a sample whenever that is faster.
        prune: The share of objects, in the sparsest cells, to set aside while fitting.
        include: Any of "runner_up", "memberships", "tree", "diagnostics" and "coassociation".

    Returns:
        A `Result`, with `labels`, `confidence`, `k`, `warnings`, `to_frame()` and `report()`.

    Examples:
        >>> labels = {"louvain": ["T", "T", "T", "B", "B"], "leiden": [1, 1, 1, 2, None]}
        >>> comitia.consensus(labels, k=2).labels.tolist()
        [0, 0, 0, 1, 1]
    """
    with Client() as client:
        return client.consensus(
            labels,
            table=table,
            annotations=annotations,
            annotate=annotate,
            survival=survival,
            align=align,
            **parameters,
        )


def cluster(
    features: Source,
    *,
    table: TableChoices = None,
    categories: Sequence[str] | None = None,
    batch: "str | ArrayLike | None" = None,
    annotations: Source | None = None,
    annotate: Columns = None,
    survival: Columns = None,
    committee: CommitteeKeywords | None = None,
    test: bool = True,
    align: Partition | None = None,
    **parameters: Unpack[ConsensusKeywords],
) -> "Findings":
    """Find the groups in a table of features, if it has any.

    The table is clustered many times, and those clusterings are combined. The features stay in this
    process. If `COMITIA_URL` names a service, only the clusterings' labels are sent to it.

    Args:
        features: One row for each object, with numbers, categories and gaps: an array, a sparse
            matrix, a data frame, an AnnData or a path. A dict or list of those is several tables
            on the same objects, which are joined by id, or by position if none has ids.
        table: How to read `features`, such as `{"exclude": ["diagnosis"]}`. See `TableOptions`.
        categories: Columns to read as unordered categories, such as numeric codes.
        batch: The column that names each row's batch, or one label for each row. Each batch's shift
            is removed, and the column is not a feature.
        committee: Options for `make_committee`, such as `{"standardize": False}`.
        test: Test whether there are groups at all. A table with no evidence of groups gets one
            cluster, unless `k` or `k_min` asks for more.
        annotations, annotate, survival: As for `consensus`.
        align, parameters: As for `consensus`, such as `k=3`, `sweep=range(2, 9)` or `seed=1`. With
            several tables, `weights` has one weight for each table, and by default is estimated.

    Returns:
        `Findings`, which add `p_value`, `profiles`, `markers` and `model` to a `Result`.

    Examples:
        >>> from sklearn.datasets import make_blobs
        >>> X, _ = make_blobs(150, centers=[[0, 0], [12, 0], [0, 12]], random_state=0)
        >>> found = comitia.cluster(X)
        >>> found.k, found.p_value < 0.05
        (3, True)
    """
    with Client() as client:
        return client.cluster(
            features,
            table=table,
            categories=categories,
            batch=batch,
            annotations=annotations,
            annotate=annotate,
            survival=survival,
            committee=committee,
            test=test,
            align=align,
            **parameters,
        )


def scores(
    labels: Source,
    partitions: Partition | None = None,
    *,
    truth: Partition | None = None,
    weights: Sequence[float] | None = None,
    table: TableChoices = None,
) -> Scores:
    """Describe a committee of clusterings, and score partitions against it.

    The scores are computed in this process, unless `COMITIA_URL` names a service.

    Args:
        labels: The committee, as for `consensus`.
        partitions: One partition, a list of them, or a dict that names them. A partition is a
            vector of labels, a `Result`, or the name of a column, which is then not a member.
        truth: A partition of known classes, against which error rates are given.
        weights: One weight for each member.
        table: How to read `labels`. See `TableOptions`.

    Returns:
        `Scores`, with the ANMI and error rate of each of `partitions`, and the `committee`'s
        diversity.

    Examples:
        >>> labels = {"a": [1, 1, 2, 2], "b": [1, 1, 2, 2], "class": ["x", "x", "x", "y"]}
        >>> scored = comitia.scores(labels, [0, 0, 1, 1], truth="class").partitions[0]
        >>> round(scored.anmi, 2), scored.error_rate
        (1.0, 0.25)
    """
    with Client() as client:
        return client.scores(labels, partitions, truth=truth, weights=weights, table=table)


class Client(LabelClient):
    """Every call, either in this process or at a service. A service is sent only integer codes.

    Without a URL, `consensus`, `cluster`, `scores` and `methods` run in this process. Jobs and
    studies need a service, so the first of those starts a private one, which ends with the client.

    Args:
        url: The service. The default is `COMITIA_URL`.
        api_key: The default is `COMITIA_API_KEY`, or the key of your own service at that address.
        ca_file: The certificate of a private certificate authority.
        allow_http: Allow plain `http://` to another machine.
        timeout: The longest wait for one answer, in seconds. The default is no limit.
        retry_seconds: How long to keep asking a busy service.

    Examples:
        >>> with comitia.Client(url) as client:
        ...     client.consensus([[1, 5], [1, 5], [2, 6]], k=2).labels.tolist()
        [0, 0, 1]
    """

    def consensus(
        self,
        labels: Source,
        *,
        table: TableChoices = None,
        annotations: Source | None = None,
        annotate: Columns = None,
        survival: Columns = None,
        align: Partition | None = None,
        **parameters: Unpack[ConsensusKeywords],
    ) -> Result:
        """Combine many clusterings into one. `comitia.consensus` describes the arguments.

        Returns:
            A `Result`. A service keeps nothing of the request, and is sent no annotation.

        Examples:
            >>> with comitia.Client() as client:
            ...     client.consensus([[1, 5], [1, 5], [2, 6]], k=2).labels.tolist()
            [0, 0, 1]
        """
        committee, read = read_annotated_labels(labels, table, annotations, annotate, survival)
        return with_annotations(super().consensus(committee, align=align, **parameters), read)

    def cluster(
        self,
        features: Source,
        *,
        table: TableChoices = None,
        categories: Sequence[str] | None = None,
        batch: "str | ArrayLike | None" = None,
        annotations: Source | None = None,
        annotate: Columns = None,
        survival: Columns = None,
        committee: CommitteeKeywords | None = None,
        test: bool = True,
        align: Partition | None = None,
        **parameters: Unpack[ConsensusKeywords],
    ) -> "Findings":
        """Find the groups in a table of features. `comitia.cluster` describes the arguments.

        Returns:
            `Findings`. Only labels leave this process.

        Examples:
            >>> from sklearn.datasets import load_wine
            >>> with comitia.Client(url) as client:
            ...     client.cluster(load_wine().data, k=3).labels.shape
            (178,)
        """
        from comitia.findings.find_groups import find_groups

        options = table_options(table, **({} if categories is None else {"categories": categories}))
        data, read = read_annotated_features(
            features, options, batch, annotations, annotate, survival
        )
        return find_groups(
            self, data, read, committee=committee, test=test, align=align, **parameters
        )

    def create_study(
        self,
        name: str,
        owners: Sequence[str],
        out: str | Path,
        *,
        schema: "SchemaSource | None" = None,
        reference: Source | None = None,
        table: TableChoices = None,
        **terms: Unpack[TermsKeywords],
    ) -> "Coordinator":
        """Create a study, in which several owners reach one consensus without sharing features.

        The owners agree on a linking secret among themselves. The secret hides their ids from
        whoever runs the service, unless that is one of the owners.

        Args:
            name: What the study is called.
            owners: The owners' names.
            out: The folder for `coordinator.json` and for each owner's invitation.
            schema: For owners of different objects: a schema's file, or what `make_schema` returns.
            reference: Instead of a schema: a table of public features that every owner labels.
            table: How to read `reference`.
            epsilon: With a schema or a reference set, the differential privacy of each upload. The
                default is 8, and None gives no guarantee.
            min_cell: The fewest objects that may share a row of labels.
            min_owners, k_max: The fewest owners, and the most clusters, that a run may have.
            max_uploads, max_runs: The most contributions from one owner, and the most runs.
            fold_case: Whether ids that differ only in case are one object.
            days: Everything is erased after this long.

        Returns:
            The study's `Coordinator`.

        Examples:
            >>> with comitia.Client(url) as client:
            ...     client.create_study("trial", ["a", "b"], "study").status().terms.owners
            ['a', 'b']
        """
        from comitia.studies.parties.creation import create_study

        return create_study(
            self.connection,
            name,
            owners,
            out,
            schema=schema,
            reference=reference,
            table=table,
            **terms,
        )

    def resume_study(self, path: str | Path) -> "Coordinator":
        """Be a study's coordinator again, after the service was restored from a backup.

        Args:
            path: The coordinator's old file. This client's API key must have created the study.

        Returns:
            The study's `Coordinator`.
        """
        from comitia.studies.parties.creation import resume_study

        return resume_study(self.connection, Path(path).expanduser())

    def studies(self) -> "list[Study]":
        """List the studies that this API key created.

        Returns:
            Each `Study`, with its terms and the state of its owners.

        Examples:
            >>> with comitia.Client(url) as client:
            ...     created = client.create_study("trial", ["a", "b"], "study").status()
            ...     created.id in [study.id for study in client.studies()]
            True
        """
        from comitia.studies.parties.creation import created_studies

        return created_studies(self.connection)

    def delete_study(self, id: str) -> None:
        """Erase a study that this API key created, even if the coordinator's file is lost.

        Args:
            id: The study's id, as `studies` gives it.

        Examples:
            >>> with comitia.Client(url) as client:
            ...     created = client.create_study("trial", ["a", "b"], "study").status()
            ...     client.delete_study(created.id)
        """
        from comitia.studies.parties.creation import delete_study

        delete_study(self.connection, id)
