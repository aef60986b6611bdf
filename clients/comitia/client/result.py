"""Answers, with the caller's ids and names put back."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from comitia.protocol.answers import Assignment, Summary
from comitia.protocol.descriptions import Association, Survival
from comitia.protocol.messages import Notice
from comitia.report.context import FromFeatures
from comitia.tables.output.write import assignment_table, save_table
from comitia.tables.pandas_index import index_as_ids


@dataclass(frozen=True, eq=False, repr=False)
class Labelled:
    """A cluster for each object, in the order of the input.

    Attributes:
        labels: Each object's cluster.
        confidence: Each object's chance of staying in that cluster.
        ids: Each object's id, or None if the input had no ids.
        objects: All arrays that have one entry for each object, such as `memberships`.
    """

    objects: Assignment
    id_array: pa.Array | None
    index: Any = field(default=None, kw_only=True)
    """The pandas index of the input, if it had one."""

    @property
    def labels(self) -> NDArray[np.int32]:
        """Clusters are numbered from 0, the largest first. An unlabelled object has -1."""
        return self.objects.labels

    @property
    def confidence(self) -> NDArray[np.float32] | None:
        """The chance that an object stays in its cluster if the committee is drawn again."""
        return self.objects.confidence

    @cached_property
    def ids(self) -> list[str] | None:
        return None if self.id_array is None else list(self.id_array.to_pylist())

    def to_arrow(self) -> pa.Table:
        """An Arrow table of `id`, `label`, `confidence` and any extras, which polars also takes."""
        ids = index_as_ids(self.index) if self.id_array is None else self.id_array
        return assignment_table(self.objects, ids)

    def to_frame(self) -> Any:
        """The same table as a pandas data frame, with the input's index if it had one."""
        from pandas import Index, Int32Dtype

        frame = self.to_arrow().to_pandas(types_mapper={pa.int32(): Int32Dtype()}.get)
        if self.index is None:
            return frame
        index = self.index if isinstance(self.index, Index) else Index(self.index.to_pylist())
        # pandas cannot merge or group by a name that both the index and a column have.
        return frame.set_axis(index.rename(None) if index.name in frame.columns else index)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the table to `path`, whose suffix chooses CSV, TSV, Parquet or a workbook."""
        save_table(self.to_arrow(), path)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self.labels):,} objects>"


@dataclass(frozen=True, eq=False)
class Swept:
    """The consensus at one k of a sweep."""

    k: int
    labels: NDArray[np.int32]
    anmi: float
    stability: float | None
    pac: float | None


@dataclass(frozen=True, eq=False, repr=False)
class Result(Labelled):
    """A consensus: a cluster and a confidence for each object, with a summary.

    Attributes:
        labels, confidence, ids, objects: As for `Labelled`.
        k: The number of clusters.
        anmi: The average normalised mutual information between the consensus and the members.
        pac: The proportion of pairs of objects that are clustered ambiguously.
        warnings: What you should know before you trust the result.
        sweep: The consensus at each further k that was asked for.
        summary: The clusters, the members, the choice of k and the provenance.
        annotations: An `Association` for each annotation that was compared with the clusters.
        survival: The clusters' `Survival`, if it was asked for.

    Examples:
        >>> result = comitia.consensus({"a": [1, 1, 2], "b": ["x", "x", "y"]}, k=2)
        >>> result.to_frame()["label"].tolist()
        [0, 0, 1]
        >>> result.save("consensus.csv")
        >>> "2 clusters" in result.report()
        True
    """

    summary: Summary
    from_features: FromFeatures | None = field(default=None, kw_only=True)
    """What the report says about the features, if the members were made on this machine."""
    annotations: list[Association] = field(default_factory=list, kw_only=True)
    survival: Survival | None = field(default=None, kw_only=True)

    @property
    def k(self) -> int:
        return self.summary.k

    @property
    def anmi(self) -> float:
        return self.summary.anmi

    @property
    def pac(self) -> float | None:
        return self.summary.pac

    @property
    def warnings(self) -> list[Notice]:
        return self.summary.warnings

    @property
    def sweep(self) -> list[Swept]:
        labels = self.objects.sweep or {}
        return [Swept(labels=labels[step.k], **dict(step)) for step in self.summary.sweep or []]

    @property
    def coassociation(self) -> NDArray[np.float32] | None:
        """Objects x objects, if included: the share of members that put each pair together."""
        return self.objects.coassociation

    def report(self, source: str | None = None) -> str:
        """Describe the result on a self-contained HTML page.

        The map and the consensus matrix appear only if the result was made with
        `include=["diagnostics"]`.

        Args:
            source: What the page calls the data, such as the name of its file.

        Returns:
            The page as text.
        """
        from comitia.report.html import render_report

        return render_report(
            self.summary,
            self.id_array,
            self._about_features(),
            objects=self.objects,
            source=source,
            annotations=self.annotations,
            survival=self.survival,
        )

    def _about_features(self) -> FromFeatures | None:
        return self.from_features

    def _repr_html_(self) -> str:
        # In a frame of its own, the page's styles leave the notebook's alone.
        style = "width: 100%; height: 40rem; border: 0"
        page = escape(self.report())
        return f'<iframe sandbox="allow-downloads" style="{style}" srcdoc="{page}"></iframe>'

    def __repr__(self) -> str:
        codes = "".join(f", {warning.code}" for warning in self.warnings)
        return f"<Result: {len(self.labels):,} objects, k={self.k}, ANMI {self.anmi:.4f}{codes}>"
