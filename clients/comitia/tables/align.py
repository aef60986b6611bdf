"""A saved result, put back in the order of the table that it is to be compared with."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from comitia.protocol.errors import InvalidInput
from comitia.protocol.limits import MOST_CLUSTERS
from comitia.protocol.messages import Cure
from comitia.protocol.tables import TableOptions
from comitia.tables.labels import Codes, LabelTable
from comitia.tables.read import ANY_SIZE, read_labels
from comitia.tables.sources import Source

_RESULT = TableOptions(id_column="id", columns=["label"], keep=["label"], missing=[])


def read_partition(source: Source, table: LabelTable, *, numbered: bool = False) -> Codes:
    """The `label` column of `source`, by id. Objects that it lacks get no label.

    `numbered` gives the labels themselves, where otherwise any codes for them will do.
    """
    try:
        result = read_labels(source, _RESULT)
    except InvalidInput as error:
        if error.code != "unknown_column":
            raise
        raise InvalidInput(error.code, "A result needs the columns id and label.") from None
    return _by_id(_numbers(result, 0) if numbered else result.codes[:, 0], result, table)


def read_vector(vector: Source, table: LabelTable, *, numbered: bool = False) -> Codes:
    """One label an object: by id if both have ids, as a series may, or else in order."""
    keyed = hasattr(vector, "keys")
    options = TableOptions(no_ids=not keyed, missing=[] if numbered else None)
    given = read_labels(vector, options, ANY_SIZE)
    if len(given.members) != 1:
        raise InvalidInput("bad_shape", "A partition is one vector, with one label an object.")
    codes = _numbers(given, 0) if numbered else given.codes[:, 0]
    return codes if given.ids is None or table.ids is None else _by_id(codes, given, table)


def _by_id(codes: Codes, given: LabelTable, table: LabelTable) -> Codes:
    ids = pa.array(np.arange(len(table))).cast(pa.string()) if table.ids is None else table.ids
    rows = pc.index_in(ids, given.ids).fill_null(-1).to_numpy()
    if (rows < 0).all():
        cure = Cure("To match them by another column", "id_column")
        raise InvalidInput("ids_differ", "The result and the labels share no id.", cure)
    return np.where(rows < 0, -1, codes[rows])


def split_off_numbers(table: LabelTable, column: str) -> tuple[LabelTable, Codes]:
    """The table without a column of earlier labels, and those labels as numbers."""
    if column not in table.members or len(table.members) < 2:
        cause = "`align` must name one column of labels, beside the members."
        raise InvalidInput("unknown_column", cause, option="align")
    at = table.members.index(column)
    return table.select([p for p in range(len(table.members)) if p != at]), _numbers(table, at)


def checked_earlier(earlier: Codes, table: LabelTable) -> Codes:
    if earlier.shape != (len(table),) or earlier.max() < 0:
        cause = f"`align` needs an entry for each of the {len(table):,} objects, and some labels."
        raise InvalidInput("bad_shape", cause, option="align")
    return earlier


def _numbers(table: LabelTable, member: int) -> Codes:
    codes, labels = table.codes[:, member], table.vocabulary and table.vocabulary[member]
    if not labels:
        return codes
    if not all(
        label.isdecimal() and len(label) < 6 and int(label) < MOST_CLUSTERS for label in labels
    ):
        cause = f"To be kept, the earlier labels must be whole numbers below {MOST_CLUSTERS:,}."
        raise InvalidInput("bad_label", cause, option="align")
    return np.array([*map(int, labels), -1])[np.maximum(codes, -1)]
