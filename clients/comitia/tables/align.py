"""A saved result, put back in the order of the table that it is to be compared with."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure
from comitia.protocol.tables import TableOptions
from comitia.tables.labels import Codes, LabelTable
from comitia.tables.read import read_labels
from comitia.tables.sources import Source

_RESULT = TableOptions(id_column="id", columns=["label"], keep=["label"], missing=[])


def read_partition(source: Source, table: LabelTable) -> Codes:
    """The `label` column of `source`, by id. Objects that it lacks get no label."""
    try:
        result = read_labels(source, _RESULT)
    except InvalidInput as error:
        if error.code != "unknown_column":
            raise
        raise InvalidInput(error.code, "A result needs the columns id and label.") from None
    ids = pa.array(np.arange(len(table))).cast(pa.string()) if table.ids is None else table.ids
    rows = pc.index_in(ids, result.ids).fill_null(-1).to_numpy()
    if (rows < 0).all():
        cure = Cure("To match them by another column", "id_column")
        raise InvalidInput("ids_differ", "The result and the labels share no id.", cure)
    return np.where(rows < 0, -1, result.codes[rows, 0])
