"""A model as one file: a zip of `.npy` arrays, one of them a JSON header. Nothing is pickled."""

import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from comitia.client.private_files import private_file
from comitia.committees.fitted import Labeller
from comitia.committees.member import FittedMember, View
from comitia.committees.rules import Line, Nearest, Plane, Points, Rule
from comitia.findings.novelty import Novelty
from comitia.findings.table_model import TableModel
from comitia.findings.table_votes import TableVotes
from comitia.labelspace.arrays import Floats
from comitia.labelspace.placing import LabelModel
from comitia.preparation.batches import BatchShifts
from comitia.preparation.block import Step
from comitia.preparation.clipping import Clipping
from comitia.preparation.depth_bias import DepthBias
from comitia.preparation.imputation import Imputer
from comitia.preparation.missing_codes import MissingCodes
from comitia.preparation.ordinal import OrdinalScores
from comitia.preparation.prepared import Preparation
from comitia.preparation.recovered_counts import RecoveredCounts
from comitia.preparation.row_totals import RowTotals
from comitia.preparation.scaling import Scaling
from comitia.preparation.skew import Arcsinh, Log1p
from comitia.preparation.wild import WildValues
from comitia.protocol.errors import InvalidInput
from comitia.tables.feature_table import FeatureColumn
from comitia.tables.features.several import ONLY
from comitia.version import VERSION

FORMAT = 2
"""Format 1 had one table, which its header described directly, and no steps before the scaling."""
STEPS: dict[str, type[Step]] = {
    "missing_codes": MissingCodes,
    "recovered_counts": RecoveredCounts,
    "ordinal_scores": OrdinalScores,
    "wild_values": WildValues,
    "row_totals": RowTotals,
    "arcsinh": Arcsinh,
    "log1p": Log1p,
    "depth_bias": DepthBias,
    "batch_shifts": BatchShifts,
    "imputer": Imputer,
    "clipping": Clipping,
}
"""The steps of a preparation, by the names that a file gives them."""


Arrays = dict[str, NDArray[Any]]
_SPARSE = ("data", "indices", "indptr", "shape")


@dataclass(frozen=True, eq=False, repr=False)
class ModelParts:
    """What a model's file stores."""

    tables: dict[str, TableModel]
    """By name. A table that is the only one has a blank name."""
    placer: LabelModel
    shares: Floats | None
    """Each cluster's share of the fitted objects. A model of format 1 has none."""
    votes: TableVotes | None
    """Only a model of several tables has these."""


def write_model(model: ModelParts, path: str | os.PathLike[str]) -> None:
    arrays = _prefixed("placer", model.placer.arrays())
    arrays |= _prefixed("clusters", {"shares": model.shares})
    arrays |= _prefixed("votes", vars(model.votes) if model.votes else {})
    described = []
    for number, (name, table) in enumerate(model.tables.items()):
        arrays |= {_prefix(number) + key: array for key, array in _table_arrays(table).items()}
        labeller, step_names = table.labeller, {kind: name for name, kind in STEPS.items()}
        described.append(
            {
                "name": name,
                "columns": [vars(column) for column in labeller.columns],
                "id_column": labeller.id_column,
                "batch_column": labeller.batch_column,
                "steps": [step_names[type(step)] for step in labeller.preparation.steps],
                "members": len(labeller.members),
            }
        )
    header = {"format": FORMAT, "version": VERSION, "tables": described}
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with private_file(Path(path).expanduser()) as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]


def _prefix(table: int) -> str:
    """How the names of a table's arrays begin. The first table's are named as in format 1."""
    return f"table{table}-" if table else ""


def _table_arrays(table: TableModel) -> Arrays:
    preparation = table.labeller.preparation
    arrays = _prefixed("selection", {"features": preparation.features})
    for number, step in enumerate(preparation.steps):
        arrays |= _prefixed(f"step{number}", vars(step))
    arrays |= _prefixed("scaling", vars(preparation.scaling))
    arrays |= _prefixed("novelty", vars(table.novelty))
    arrays |= _prefixed("cohort", {"quantiles": table.quantiles, "batch": table.batch})
    # Points that several members share are saved once, under the first of those members.
    shared: dict[int, int] = {}
    for number, member in enumerate(table.labeller.members):
        arrays |= _prefixed(f"view{number}", vars(member.view))
        if isinstance(rule := member.rule, Nearest):
            first = shared.setdefault(id(rule.points), number)
            arrays |= _prefixed(f"rule{number}", {"points": first, "labels": rule.labels})
            arrays |= _prefixed(f"points{first}", _points_arrays(rule.points))
        elif isinstance(rule, Plane | Line):
            arrays |= _prefixed(f"rule{number}", vars(rule))
        else:
            raise InvalidInput(
                "unsavable_generator",
                f"A fitted {type(rule).__name__} can be saved only as a pickle, which a model "
                "never is. Use the default committee or a named generator.",
            )
    return arrays


def read_model(path: str | os.PathLike[str]) -> ModelParts:
    try:
        file = Path(path).expanduser().open("rb")
    except OSError as error:
        raise InvalidInput("unreadable_file", f"Cannot read {path}: {error.strerror}.") from None
    with file, refusing_damaged_model(path):
        # Comitia compresses nothing, so a file that would unpack to more than its size is not ours.
        entries = zipfile.ZipFile(file).infolist()
        if sum(entry.file_size for entry in entries) > os.fstat(file.fileno()).st_size:
            raise ValueError("the archive is compressed")
        file.seek(0)
        arrays = dict(np.load(file, allow_pickle=False))
        header = json.loads(arrays["header"].tobytes())
        if header["format"] <= FORMAT:
            return _checked(_model(header, arrays))
    raise InvalidInput("newer_format", f"A newer Comitia wrote {path}. Upgrade to read it.")


@contextmanager
def refusing_damaged_model(path: str | os.PathLike[str]) -> Iterator[None]:
    """Any part of a damaged file can fail, and with any kind of exception."""
    try:
        yield
    except Exception:
        cause = f"{path} is not a model that Comitia saved, or it is damaged. Save it again."
        raise InvalidInput("bad_model", cause) from None


def _model(header: dict[str, Any], arrays: Arrays) -> ModelParts:
    parts: dict[str, dict[str, Any]] = {}
    for name, array in arrays.items():
        part, _, key = name.partition(".")
        parts.setdefault(part, {})[key] = array if array.ndim else array.item()
    tables = {}
    for number, described in enumerate(header.get("tables", [header])):
        prefix = _prefix(number)
        own = {
            name.removeprefix(prefix): part
            for name, part in parts.items()
            if name.startswith(prefix)
        }
        tables[described.get("name", ONLY)] = _table(described, own)
    return ModelParts(
        tables,
        LabelModel.from_arrays(parts["placer"]),
        parts.get("clusters", {}).get("shares"),
        TableVotes(**parts["votes"]) if len(tables) > 1 else None,
    )


def _table(header: dict[str, Any], parts: dict[str, dict[str, Any]]) -> TableModel:
    points = {name: _points(part) for name, part in parts.items() if name.startswith("points")}

    def rule(saved: dict[str, Any]) -> Rule:
        if "points" in saved:
            return Nearest(points[f"points{saved['points']}"], saved.get("labels"))
        return Plane(**saved) if "normal" in saved else Line(**saved)

    members = [
        FittedMember(View(**parts.get(f"view{number}", {})), rule(parts[f"rule{number}"]))
        for number in range(header["members"])
    ]
    columns = [FeatureColumn(**column) for column in header["columns"]]
    steps = [STEPS[name](**parts[f"step{at}"]) for at, name in enumerate(header.get("steps", []))]
    preparation = Preparation(Scaling(**parts["scaling"]), steps, **parts.get("selection", {}))
    labeller = Labeller(
        columns, header["id_column"], preparation, members, header.get("batch_column")
    )
    return TableModel(labeller, Novelty(**parts["novelty"]), **parts.get("cohort", {}))


def _checked(model: ModelParts) -> ModelParts:
    """Check the lookup tables, since placing one trial row would reach only a part of each."""
    placing, cells = model.placer.placing, len(model.placer.hashes)
    tables = model.tables.values()
    rules = [member.rule for table in tables for member in table.labeller.members]
    lookups: list[tuple[Any, int]] = [(placing.labels, cells), (placing.numbers, placing.k)]
    lookups += [(rule.labels, len(rule.points)) for rule in rules if isinstance(rule, Nearest)]
    if not (
        all(of is None or (of.shape == (n,) and of.dtype.kind in "iu") for of, n in lookups)
        and 0 <= placing.labels.min() <= placing.labels.max() < placing.k
        and (placing.shares is None or placing.shares.shape == (cells, placing.k))
        and (model.shares is None or model.shares.shape == (placing.k,))
        and all(np.isscalar(table.novelty.radius) for table in tables)
    ):
        raise ValueError
    if issparse(table := model.placer.placing.table):
        table.check_format()  # type: ignore[union-attr]
    return model


def _prefixed(part: str, values: dict[str, Any]) -> Arrays:
    return {
        f"{part}.{name}": np.asarray(value) for name, value in values.items() if value is not None
    }


def _points_arrays(points: Points) -> dict[str, Any]:
    columns = points.coordinates.T
    columns = columns.tocsr() if issparse(columns) else columns
    parts = (
        {name: getattr(columns, name) for name in _SPARSE}
        if issparse(columns)
        else {"dense": columns}
    )
    return parts | {"are_rows": points.are_rows}


def _points(saved: dict[str, Any]) -> Points:
    columns = saved.get("dense")
    if columns is None:
        columns = csr_array(tuple(saved[name] for name in _SPARSE[:3]), tuple(saved["shape"]))
        columns.check_format()
    return Points(columns.T, are_rows=saved["are_rows"])
