"""An owner's own profiles, model and report for a run. Nothing here is sent."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn.neighbors import NearestNeighbors

from comitia.client.result import Labelled
from comitia.committees.fitted import FittedCommittee
from comitia.committees.generator import fine_k
from comitia.committees.joined import FittedTable
from comitia.committees.make import make_committee
from comitia.findings.markers import Contrasts
from comitia.findings.model import Model
from comitia.findings.profiles import Profile, profiles
from comitia.findings.sampling import fitted_rows
from comitia.labelspace.arrays import Floats, Labels, Rows
from comitia.labelspace.tallies import clusters_of
from comitia.protocol.answers import Member, Provenance, Summary, SweepStep
from comitia.protocol.studies import OwnResult
from comitia.report.context import FromFeatures, FromStudy
from comitia.report.html import render_report
from comitia.studies.contributions.origin import Origin
from comitia.tables.feature_table import FeatureTable
from comitia.version import VERSION

NEIGHBOURS = 15


@dataclass(frozen=True)
class Description:
    """A run's clusters as one owner's features describe them."""

    found: Labelled
    table: FeatureTable
    origin: Origin

    @cached_property
    def committee(self) -> FittedCommittee:
        """A new committee. The one that was sent may be coarse, or unable to label new rows."""
        finest = max(fine_k(len(self.found.labels))[0], len(np.unique(self.found.labels)))
        return make_committee(self.table, finest=finest, **self.origin.preparation)

    @cached_property
    def profiles(self) -> list[Profile]:
        labels, table = self.found.labels, FittedTable.only(self.table, self.committee)
        return profiles([Contrasts.of(table, labels, np.unique(labels[labels >= 0]))], self.found)

    @cached_property
    def model(self) -> Model:
        rows = fitted_rows(self.found.labels)
        assert self.found.confidence is not None
        confidence = self.found.confidence.copy()
        points = self.committee.labeller.preparation.apply(self.table, rows)
        confidence[rows] = _foreseeable(points, self.found.labels[rows], confidence[rows])
        objects = replace(self.found.objects, confidence=confidence)
        return Model.fit([FittedTable.only(self.table, self.committee)], Labelled(objects, None))


def _foreseeable(points: Rows, labels: Labels, confidence: Floats) -> Floats:
    """For each row, the mean confidence with which its nearest neighbours have the row's label.

    The other owners' features decided the labels too. A model that memorised the labels would be
    confident about distinctions that this owner's features cannot make.
    """
    index = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(labels))).fit(points)
    near = index.kneighbors(points, return_distance=False)
    alike = confidence[near] * (labels[near] == labels[:, None])
    # A small cluster cannot fill a neighbourhood, however far it is from the rest.
    counted = np.arange(near.shape[1]) < np.bincount(labels)[labels][:, None]
    return np.asarray(alike.mean(axis=1, where=counted))


def render(found: Labelled, told: OwnResult, origin: Origin, local: Description | None) -> str:
    """The report of any consensus, on this owner's objects and members alone."""
    coverage = origin.members or dict.fromkeys(map(str, range(len(told.members))), 1.0)
    summary = Summary(
        k=told.k,
        method=told.method,
        anmi=told.agreement,
        exact=True,
        clusters=clusters_of(found.objects),
        members=[
            Member(name=name, nmi=nmi, coverage=share, weight=1 / len(coverage), chance=False)
            for (name, share), nmi in zip(coverage.items(), told.members, strict=True)
        ],
        warnings=told.warnings,
        provenance=Provenance(version=VERSION, seed=told.seed, options={}, cells=0, fitted_cells=0),
        sweep=[SweepStep(**dict(step)) for step in told.sweep],
    )
    features = FromFeatures(None, local.committee.decisions, local.profiles) if local else None
    return render_report(
        summary,
        found.id_array,
        features,
        objects=found.objects,
        source=origin.path.name if origin.path else None,
        study=FromStudy(told.run, told.owners),
    )
