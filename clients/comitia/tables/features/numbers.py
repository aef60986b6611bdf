"""Columns of text as numbers, however their author's locale writes them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure
from comitia.tables.grid import Column, Grid, leave_out, quoted
from comitia.tables.text import GROUPED_NUMBER, GROUPING_SPACES

_PLAIN = r"^[+-]?(\d+[{0}]?\d*|[{0}]\d+)([eE][+-]?\d+)?$|^[+-]?[iI]nf(inity)?$"


def parse_numbers(text: Column, mark: str, grid: Grid, position: int) -> Column:
    """The text of the grid's column at `position` as numbers, with this decimal mark."""
    if mark == ".":
        try:
            return text.cast(pa.float64())
        except pa.ArrowInvalid:
            pass
    written = text
    grouping = GROUPING_SPACES + ("," if mark == "." else ".")
    text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    # Accounts write a negative amount as (1.5) or as 1.5-.
    text = pc.replace_substring_regex(text, r"^\((\d.*)\)$|^(\d.*)-$", r"-\1\2")
    grouped = pc.match_substring_regex(text, GROUPED_NUMBER.format(grouping, mark))
    text = pc.if_else(grouped, pc.replace_substring_regex(text, f"[{grouping}]", ""), text)
    valid = pc.match_substring_regex(text, _PLAIN.format(mark)).fill_null(True)
    if not pc.all(valid).as_py():
        first = int(np.argmin(valid))
        row, name, entry = grid.row_number(first), grid.names[position], written[first].as_py()
        cause = f"Row {row} of column {quoted(name)} is not a number"
        cause += " with a decimal comma" if mark == "," else ""
        cause += f": {quoted(entry)}."
        cures = (
            Cure("If it holds the ids", "id_column", name),
            Cure("For a gap", "missing", [entry]),
        )
        raise InvalidInput("text_feature", cause, leave_out(name), *cures, row=row, column=name)
    return pc.replace_substring(text, ",", ".").cast(pa.float64())
