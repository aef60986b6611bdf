"""Privacy-preserving consensus clustering: the part that runs where the data is.

Each name is imported when it is first used, so that `import comitia` costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from comitia.version import VERSION

if TYPE_CHECKING:
    from comitia.client.client import Client as Client
    from comitia.client.jobs import Job as Job
    from comitia.client.result import Result as Result
    from comitia.clustering.estimator import ConsensusClustering as ConsensusClustering
    from comitia.clustering.findings import Findings as Findings
    from comitia.clustering.model import Model as Model
    from comitia.clustering.model_file import load_model as load_model
    from comitia.committees.make import make_committee as make_committee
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
    from comitia.protocol.tables import TableOptions as TableOptions
    from comitia.studies.coordinator import Coordinator as Coordinator
    from comitia.studies.owner import Owner as Owner
    from comitia.studies.preparation import audit as audit
    from comitia.tables.features import read_features as read_features
    from comitia.tables.read import read_labels as read_labels

__version__ = VERSION

_EXPORTS = {
    "client.client": "Client",
    "studies.coordinator": "Coordinator",
    "client.jobs": "Job",
    "studies.owner": "Owner",
    "client.result": "Result",
    "committees.make": "make_committee",
    "clustering.findings": "Findings",
    "clustering.model": "Model",
    "clustering.model_file": "load_model",
    "clustering.estimator": "ConsensusClustering",
    "studies.preparation": "audit",
    "protocol.errors": "ComitiaError Conflict Forbidden InvalidInput LimitExceeded NotFound "
    "QuotaExceeded StorageFull Unauthorized Unavailable",
    "protocol.tables": "TableOptions",
    "tables.features": "read_features",
    "tables.read": "read_labels",
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'comitia' has no attribute {name!r}")
    return getattr(import_module(f"comitia.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
