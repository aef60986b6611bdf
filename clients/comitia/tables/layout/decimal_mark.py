"""Whether a table's numbers have a decimal point or a decimal comma."""

import pyarrow.compute as pc

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure
from comitia.tables.grid import Column, Grid, quoted
from comitia.tables.text import GROUPED_NUMBER, GROUPING_SPACES


def _any(text: Column, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(text, pattern)).as_py())


def find_decimal_mark(grid: Grid, texts: dict[int, Column]) -> str:
    """The value for the option `decimal`, from the columns of numbers that are written as text.

    One mark holds for the whole table, so 1,5 or 1.5 anywhere settles what 1,234 means.
    """
    doubtful = None
    for position, text in texts.items():
        commas = text.filter(pc.match_substring(text, ","))
        if not len(commas):
            continue
        could_group = pc.match_substring_regex(commas, GROUPED_NUMBER.format(",", "."))
        if _any(
            commas.filter(pc.invert(could_group)), rf"^[+-]?[\d.{GROUPING_SPACES}]*,\d+([eE].*)?$"
        ):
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
