"""Privacy-preserving consensus clustering: the part that runs where the data is.

Each name is imported when it is first used, so that `import comitia` costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from comitia.version import VERSION

if TYPE_CHECKING:
    from comitia.api import Client as Client
    from comitia.api import cluster as cluster
    from comitia.api import consensus as consensus
    from comitia.api import scores as scores
    from comitia.client.jobs import Job as Job
    from comitia.client.result import Labelled as Labelled
    from comitia.client.result import Result as Result
    from comitia.client.result import Swept as Swept
    from comitia.committees.fitted import FittedCommittee as FittedCommittee
    from comitia.committees.make import make_committee as make_committee
    from comitia.findings.estimator import ConsensusClustering as ConsensusClustering
    from comitia.findings.findings import Findings as Findings
    from comitia.findings.model import Assigned as Assigned
    from comitia.findings.model import Model as Model
    from comitia.findings.model import load_model as load_model
    from comitia.findings.profiles import Marker as Marker
    from comitia.findings.profiles import Profile as Profile
    from comitia.protocol.answers import Assignment as Assignment
    from comitia.protocol.answers import Methods as Methods
    from comitia.protocol.answers import Summary as Summary
    from comitia.protocol.descriptions import Association as Association
    from comitia.protocol.descriptions import Replication as Replication
    from comitia.protocol.descriptions import Survival as Survival
    from comitia.protocol.descriptions import TableSupport as TableSupport
    from comitia.protocol.errors import ComitiaError as ComitiaError
    from comitia.protocol.errors import Conflict as Conflict
    from comitia.protocol.errors import Forbidden as Forbidden
    from comitia.protocol.errors import InvalidInput as InvalidInput
    from comitia.protocol.errors import LimitExceeded as LimitExceeded
    from comitia.protocol.errors import NotFound as NotFound
    from comitia.protocol.errors import QuotaExceeded as QuotaExceeded
    from comitia.protocol.errors import StorageFull as StorageFull
    from comitia.protocol.errors import Unauthorized as Unauthorized
    from comitia.protocol.errors import Unavailable as Unavailable
    from comitia.protocol.jobs import JobStatus as JobStatus
    from comitia.protocol.messages import Notice as Notice
    from comitia.protocol.scores import Scores as Scores
    from comitia.protocol.studies import Contribution as Contribution
    from comitia.protocol.studies import Event as Event
    from comitia.protocol.studies import Overlap as Overlap
    from comitia.protocol.studies import Run as Run
    from comitia.protocol.studies import Study as Study
    from comitia.protocol.tables import TableOptions as TableOptions
    from comitia.studies.agreed.schema import Schema as Schema
    from comitia.studies.agreed.schema_file import make_schema as make_schema
    from comitia.studies.by_rows.disclosure import Disclosure as Disclosure
    from comitia.studies.by_schema.disclosure import CellDisclosure as CellDisclosure
    from comitia.studies.by_schema.private_disclosure import PrivateDisclosure as PrivateDisclosure
    from comitia.studies.contributions.audit import Audit as Audit
    from comitia.studies.contributions.draft import Draft as Draft
    from comitia.studies.contributions.draft import Parcel as Parcel
    from comitia.studies.parties.audit import audit as audit
    from comitia.studies.parties.coordinator import Coordinator as Coordinator
    from comitia.studies.parties.key_agreement import Roster as Roster
    from comitia.studies.parties.owner import Owner as Owner
    from comitia.studies.parties.result import StudyResult as StudyResult
    from comitia.tables.feature_table import FeatureTable as FeatureTable
    from comitia.tables.features.read import read_features as read_features
    from comitia.tables.label_table import LabelTable as LabelTable
    from comitia.tables.labels.read import read_labels as read_labels

__version__ = VERSION

_EXPORTS = {
    "api": "Client cluster consensus scores",
    "client.jobs": "Job",
    "client.result": "Labelled Result Swept",
    "committees.fitted": "FittedCommittee",
    "committees.make": "make_committee",
    "findings.estimator": "ConsensusClustering",
    "findings.findings": "Findings",
    "findings.model": "Assigned Model load_model",
    "findings.profiles": "Marker Profile",
    "protocol.answers": "Assignment Methods Summary",
    "protocol.descriptions": "Association Replication Survival TableSupport",
    "protocol.errors": "ComitiaError Conflict Forbidden InvalidInput LimitExceeded NotFound "
    "QuotaExceeded StorageFull Unauthorized Unavailable",
    "protocol.jobs": "JobStatus",
    "protocol.messages": "Notice",
    "protocol.scores": "Scores",
    "protocol.studies": "Contribution Event Overlap Run Study",
    "protocol.tables": "TableOptions",
    "studies.agreed.schema": "Schema",
    "studies.agreed.schema_file": "make_schema",
    "studies.by_rows.disclosure": "Disclosure",
    "studies.by_schema.disclosure": "CellDisclosure",
    "studies.by_schema.private_disclosure": "PrivateDisclosure",
    "studies.contributions.audit": "Audit",
    "studies.contributions.draft": "Draft Parcel",
    "studies.parties.audit": "audit",
    "studies.parties.coordinator": "Coordinator",
    "studies.parties.key_agreement": "Roster",
    "studies.parties.owner": "Owner",
    "studies.parties.result": "StudyResult",
    "tables.feature_table": "FeatureTable",
    "tables.features.read": "read_features",
    "tables.label_table": "LabelTable",
    "tables.labels.read": "read_labels",
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'comitia' has no attribute {name!r}")
    return getattr(import_module(f"comitia.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
