"""One partition, such as a saved result, put in the order of the table that it is compared with."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from comitia.labelspace.arrays import Integers
from comitia.protocol.errors import InvalidInput
from comitia.protocol.limits import MOST_CLUSTERS
from comitia.protocol.messages import Cure
from comitia.protocol.tables import TableOptions
from comitia.tables.label_table import LabelTable
from comitia.tables.labels.read import read_labels
from comitia.tables.pandas_index import check_same_index, index_as_ids, indexes_differ
from comitia.tables.source import ANY_SIZE, Source

_RESULT = TableOptions(id_column="id", columns=["label"], keep=["label"], missing=[])


def read_partition(source: Source, table: LabelTable, *, numbered: bool = False) -> Integers:
    """The `label` column of a result, matched to the table by id. Objects that it lacks get -1.

    With `numbered`, the labels keep their own numbers. Otherwise they may come back as any codes.
    """
    try:
        result = read_labels(source, _RESULT, ANY_SIZE)
    except InvalidInput as error:
        if error.code != "unknown_column":
            raise
        raise InvalidInput(error.code, "A result needs the columns id and label.") from None
    return _by_id(_numbers(result, 0) if numbered else result.codes[:, 0], result, table)


def read_vector(vector: Source, table: LabelTable, *, numbered: bool = False) -> Integers:
    """One label for each object, matched by id if both sides have ids, or else by position."""
    keyed = hasattr(vector, "keys")
    options = TableOptions(no_ids=not keyed, missing=[] if numbered else None)
    given = read_labels(vector, options, ANY_SIZE)
    if len(given.members) != 1:
        raise InvalidInput("bad_shape", "A partition is one vector, with one label an object.")
    codes = _numbers(given, 0) if numbered else given.codes[:, 0]
    if given.ids is not None and table.ids is not None:
        return _by_id(codes, given, table)
    if given.ids is None and table.ids is None:
        check_same_index(given.index, table.index)
    return codes


def _by_id(codes: Integers, given: LabelTable, table: LabelTable) -> Integers:
    ids = table.ids
    if ids is None:
        # These are the ids that a result of this table would be saved with.
        counted = pa.array(np.arange(len(table))).cast(pa.string())
        indexed = index_as_ids(table.index)
        if indexed is not None and counted.equals(given.ids):
            raise indexes_differ()
        ids = counted if indexed is None else indexed.cast(pa.string())
    rows = pc.index_in(ids, given.ids).fill_null(-1).to_numpy()
    if (rows < 0).all():
        cure = Cure("To match them by another column", "id_column")
        raise InvalidInput("ids_differ", "The result and the labels share no id.", cure)
    return np.where(rows < 0, -1, codes[rows])


def split_off_numbers(table: LabelTable, column: str) -> tuple[LabelTable, Integers]:
    """The table without a column of earlier labels, and those labels as numbers."""
    if column not in table.members or len(table.members) < 2:
        cause = "`align` must name one column of labels, beside the members."
        raise InvalidInput("unknown_column", cause, option="align")
    at = table.members.index(column)
    return table.select([p for p in range(len(table.members)) if p != at]), _numbers(table, at)


def checked_earlier(earlier: Integers, table: LabelTable) -> Integers:
    if earlier.shape != (len(table),) or earlier.max() < 0:
        cause = f"`align` needs an entry for each of the {len(table):,} objects, and some labels."
        raise InvalidInput("bad_shape", cause, option="align")
    return earlier


def _numbers(table: LabelTable, member: int) -> Integers:
    codes, labels = table.codes[:, member], table.vocabulary and table.vocabulary[member]
    if not labels:
        return codes
    if not all(
        label.isdecimal() and len(label) < 6 and int(label) < MOST_CLUSTERS for label in labels
    ):
        cause = f"To be kept, the earlier labels must be whole numbers below {MOST_CLUSTERS:,}."
        raise InvalidInput("bad_label", cause, option="align")
    return np.array([*map(int, labels), -1])[np.maximum(codes, -1)]
