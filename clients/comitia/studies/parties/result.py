"""An owner's part of a run, with their ids put back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from comitia.client.result import Labelled, Swept
from comitia.protocol.answers import Assignment
from comitia.protocol.messages import Notice
from comitia.protocol.studies import OwnResult
from comitia.protocol.tables import TableOptions
from comitia.studies.contributions.receipts import StudyReceipt
from comitia.tables.source import Source

if TYPE_CHECKING:  # They load numba and scikit-learn.
    from comitia.findings.model import Model
    from comitia.findings.profiles import Profile
    from comitia.studies.parties.description import Description


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult(Labelled):
    """A study's consensus on one owner's objects. `Owner.result` returns one.

    Attributes:
        labels, confidence, ids: As for any result, in the order of the owner's table.
        run, k, clusters, owners: The run's number, its clusters and who took part.
        profiles: What sets each cluster apart in this owner's features.
        model: A `Model` that places new objects.

    Examples:
        >>> result = owner.result()
        >>> result.to_frame().columns[:3].tolist(), result.model.k
        (['id', 'label', 'confidence'], 3)
    """

    run: int
    k: int
    clusters: list[int]
    """The run's cluster numbers. One that persists from the run before keeps its number."""
    owners: list[str]
    agreement: float
    """The mean NMI between the consensus and this owner's own members."""
    sweep: list[Swept]
    warnings: list[Notice]
    _answer: OwnResult
    _receipt: StudyReceipt
    _features: Source | None
    _table: TableOptions | None
    _shared_model: "Model | None"

    @classmethod
    def of(
        cls,
        answer: OwnResult,
        receipt: StudyReceipt,
        features: Source | None,
        table: TableOptions | None,
        epsilon: float | None,
    ) -> Self:
        def placed(values: Sequence[float | None]) -> NDArray[np.float32]:
            # A place of -1, for an object that was not sent, picks the entry added at the end.
            return np.array([*values, None], np.float32)[receipt.places]

        def numbers(labels: Sequence[int | None]) -> NDArray[np.int32]:
            return np.nan_to_num(placed(labels), nan=-1).astype(np.int32)

        objects = Assignment(
            numbers(answer.labels),
            placed(answer.confidence),
            receipt.n_labels,
            sweep={step.k: numbers(step.labels) for step in answer.sweep} or None,
        )
        shared_model = None
        if receipt.rows and epsilon:
            from comitia.studies.by_schema.study_model import StudyModel

            made = StudyModel.of(answer, receipt.rows, epsilon)
            shared_model = made.model
            objects = replace(made.place(receipt.rows), n_labels=receipt.n_labels)
            answer.warnings += made.warnings
        elif receipt.rows:
            from comitia.studies.by_schema.placing import place_by_landmarks

            objects = place_by_landmarks(objects, answer, receipt.rows, receipt.places)
        elif receipt.unfused:
            from comitia.studies.by_rows.unfusing import unfuse

            objects = unfuse(objects, receipt.unfused)
        swept = objects.sweep or {}
        sweep = [Swept(s.k, swept[s.k], s.anmi, s.stability, s.pac) for s in answer.sweep]
        absent = sorted(set(answer.clusters) - set(np.unique(objects.labels).tolist()))
        if absent and shared_model is None:
            cause = (
                f"No object of yours is placed in clusters {', '.join(map(str, absent))}. Your "
                "report leaves them out, and your model places no object in them."
            )
            answer.warnings.append(Notice.of("clusters_absent", cause))
        return cls(
            objects,
            receipt.ids,
            run=answer.run,
            k=answer.k,
            clusters=answer.clusters,
            owners=answer.owners,
            agreement=answer.agreement,
            sweep=sweep,
            warnings=answer.warnings,
            _answer=answer,
            _receipt=receipt,
            _features=features,
            _table=table,
            _shared_model=shared_model,
        )

    @property
    def features_file(self) -> Path | None:
        """The file that the owner contributed from, if it was one of features."""
        return self._receipt.origin.path

    @property
    def profiles(self) -> list["Profile"]:
        """What sets each cluster apart, in this owner's features."""
        return self._description.profiles

    @cached_property
    def model(self) -> "Model":
        """A model that places new objects in the clusters.

        In a study with an epsilon, every owner gets the same one, and may pass it on. Otherwise it
        is made from this owner's objects alone.
        """
        return self._shared_model or self._description.model

    def report(self) -> str:
        """Describe the result on a self-contained HTML page, with profiles if there are features.

        Returns:
            The page as text.

        Examples:
            >>> "3 clusters" in owner.result().report()
            True
        """
        from comitia.studies.parties.description import render

        origin = self._receipt.origin
        has_features = origin.digest or self._receipt.rows or self._features is not None
        return render(self, self._answer, origin, self._description if has_features else None)

    @cached_property
    def _description(self) -> "Description":
        from comitia.studies.parties.description import Description

        origin, rows = self._receipt.origin, self._receipt.rows
        if rows:
            return Description(self, rows.schema.table(rows.offsets), origin)
        table = origin.features(self._features, self._table, self._receipt.ids)
        return Description(self, table, origin)
