"""Columns of text as numbers, however their author's locale writes them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure
from comitia.tables.grid import Column, Grid, leave_out, quoted

_SPACES = " \u00a0\u202f'"
_GROUPED = r"^[+-]?[1-9]\d{{0,2}}([{0}]\d{{3}})+([{1}]\d*)?$"
_PLAIN = r"^[+-]?(\d+[{0}]?\d*|[{0}]\d+)([eE][+-]?\d+)?$|^[+-]?[iI]nf(inity)?$"


def _any(text: Column, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(text, pattern)).as_py())


def find_decimal_mark(grid: Grid, texts: dict[int, Column]) -> str:
    """One mark holds for the whole table: 1,5 or 1.5 anywhere settles what 1,234 means."""
    doubtful = None
    for position, text in texts.items():
        commas = text.filter(pc.match_substring(text, ","))
        if not len(commas):
            continue
        could_group = pc.match_substring_regex(commas, _GROUPED.format(",", "."))
        if _any(commas.filter(pc.invert(could_group)), rf"^[+-]?[\d.{_SPACES}]*,\d+([eE].*)?$"):
            return ","
        if doubtful is None and pc.any(could_group).as_py():
            doubtful = position
    points = r"^[+-]?([\d,]*\.(\d{1,2}|\d{4,})|(0|[\d,]{4,})\.\d+|\d+,\d{3},[\d,]+)$"
    if doubtful is None or any(_any(text, points) for text in texts.values()):
        return "."
    name = grid.names[doubtful]
    cause = f"In column {quoted(name)}, a comma could mark decimals or thousands."
    cures = Cure("For decimals", "decimal", ","), Cure("For thousands", "decimal", ".")
    raise InvalidInput("ambiguous_decimal", cause, *cures, column=name)


def parse_numbers(text: Column, mark: str, grid: Grid, position: int) -> Column:
    if mark == ".":
        try:
            return text.cast(pa.float64())
        except pa.ArrowInvalid:
            pass
    grouping = _SPACES + ("," if mark == "." else ".")
    text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    grouped = pc.match_substring_regex(text, _GROUPED.format(grouping, mark))
    text = pc.if_else(grouped, pc.replace_substring_regex(text, f"[{grouping}]", ""), text)
    valid = pc.match_substring_regex(text, _PLAIN.format(mark)).fill_null(True)
    if not pc.all(valid).as_py():
        row, name = grid.row_number(np.argmin(valid)), grid.names[position]
        cause = f"Row {row} of column {quoted(name)} is not a number"
        cause += " with a decimal comma." if mark == "," else "."
        cures = Cure("If it holds the ids", "id_column", name), Cure("For a gap", "missing")
        raise InvalidInput("text_feature", cause, leave_out(name), *cures, row=row, column=name)
    return pc.replace_substring(text, ",", ".").cast(pa.float64())
