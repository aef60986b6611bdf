"""What `cluster` returns: the clusters, and descriptions of them that are made when first read."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from comitia.client.result import Result
from comitia.committees.fitted import FittedCommittee
from comitia.committees.joined import FittedTable, JoinedCommittee
from comitia.findings.heat_map import heat_map
from comitia.findings.markers import Contrasts, marker_table
from comitia.findings.model import Model
from comitia.findings.profiles import Profile, profiles
from comitia.labelspace.arrays import Floats, Labels
from comitia.labelspace.shares import doubted
from comitia.protocol.descriptions import TableSupport
from comitia.protocol.parameters import ConsensusParameters
from comitia.report.comparisons import drawn_annotations
from comitia.report.context import FromFeatures
from comitia.tables.annotations.variables import Variable


class Fitted(NamedTuple):
    """What the descriptions are made from."""

    tables: list[FittedTable]
    annotations: list[Variable]
    parameters: ConsensusParameters
    """What the engine was asked."""
    kept: Floats
    """How much of each object's confidence above chance was kept. See `doubts.trust`."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Findings(Result):
    """The groups in one or more tables of features: a `Result`, with what only features can add.

    Attributes:
        p_value: The chance that data without groups would look this grouped, or None if untested.
        profiles: For each cluster, its most distinctive features and its most typical objects.
        markers: An Arrow table that sets every feature of every cluster against the other objects.
        memberships: Objects x clusters: the chance of each cluster under another seed.
        support: With several tables, a `TableSupport` for each.
        model: The `Model` that places new rows in these clusters.
        committee: The clusterings that were combined, and how the features were prepared.

    Examples:
        >>> from sklearn.datasets import load_wine
        >>> wine = load_wine(as_frame=True).data
        >>> found = comitia.cluster(wine, k=3)
        >>> len(found.profiles), found.profiles[0].markers[0].feature in wine
        (3, True)
        >>> found.markers.column_names
        ['cluster', 'feature', 'mean', 'mean_elsewhere', 'effect', 'auc']
    """

    p_value: float | None
    committee: FittedCommittee | JoinedCommittee
    fitted: Fitted

    @cached_property
    def profiles(self) -> list[Profile]:
        return profiles(self._contrasts, self)

    @cached_property
    def markers(self) -> pa.Table:
        return marker_table(self._contrasts, self._numbers)

    @cached_property
    def memberships(self) -> NDArray[np.float32]:
        """Its columns are the clusters in rising order. An object without a cluster has NaN."""
        if self.objects.memberships is not None:
            return self.objects.memberships
        # Memberships take k times the memory of the labels, so they are computed only on demand.
        from comitia.client.in_process import InProcess

        again = {"k": self.k, "k_min": None, "k_max": None, "sweep": [], "include": ["memberships"]}
        asked = self.fitted.parameters.model_copy(update=again)
        objects = InProcess().consensus(self.committee.codes, asked, self.labels).objects
        memberships = doubted(objects, self.fitted.kept, self.k).memberships
        assert memberships is not None
        return memberships

    @property
    def support(self) -> list[TableSupport]:
        return list(self.from_features.support if self.from_features else [])

    @cached_property
    def model(self) -> Model:
        return Model.fit(self.fitted.tables, self)

    @cached_property
    def _numbers(self) -> Labels:
        return np.unique(self.labels[self.labels >= 0])

    @cached_property
    def _contrasts(self) -> list[Contrasts]:
        return [Contrasts.of(table, self.labels, self._numbers) for table in self.fitted.tables]

    def _about_features(self) -> FromFeatures | None:
        drawn = [each.name for each in drawn_annotations(self.annotations)]
        bars = [each for name in drawn for each in self.fitted.annotations if each.name == name]
        return self.from_features and replace(
            self.from_features,
            profiles=self.profiles,
            heat_map=heat_map(self._contrasts, self, bars),
        )

    def __repr__(self) -> str:
        tested = "" if self.p_value is None else f", p = {self.p_value:.2f}"
        return (
            super().__repr__().replace("<Result", "<Findings").replace(", ANMI", f"{tested}, ANMI")
        )
