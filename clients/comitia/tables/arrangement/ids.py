"""The ids as text, checked so that each object has exactly one."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from comitia.labelspace.arrays import Integers
from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure
from comitia.tables.grid import Column, Grid, as_text, encoded, matches, quoted, strings
from comitia.tables.text import FORMULA_START, is_word

_TOTALS = {"total", "totals", "grand total", "sum", "mean", "average"}
_LONG = Cure("If the table is long, with a row for each object and member", "long")
_OTHER_IDS = Cure("To use another column", "id_column"), Cure("If this one is data", "no_ids", True)


def checked_ids(
    grid: Grid, keep: list[str], cures: tuple[Cure, ...] = _OTHER_IDS, *, repeats: bool = True
) -> pa.Array:
    """The ids in a grid of one column, without padding. A blank or repeated id is refused.

    Looking for repeats takes most of the time. A join finds them anyway, so it sets `repeats` to
    false.
    """
    (header,), (column,) = grid.names, grid.columns
    name = quoted(header) if header else "1"
    if repeats or pa.types.is_dictionary(column.type):
        values, index = distinct_ids(column, unguard=grid.textual)
    else:
        values = _written(column, grid.textual)
        values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
        index = np.arange(len(values))

    def rows_with(text: str) -> NDArray[np.intp]:
        return np.flatnonzero(index == values.index(text).as_py())

    def refusal(code: str, fault: str, rows: NDArray[np.intp], *more: Cure) -> InvalidInput:
        cause = f"Column {name} {fault} in {_rows(grid, rows)}. Give each object its own id."
        row = grid.row_number(rows[0])
        return InvalidInput(code, cause, *more, *cures, row=row, column=header)

    if len(blank := rows_with("")):
        raise refusal("blank_id", "has a blank id", blank)
    if grid.textual and is_word(header) and len(again := rows_with(header)):
        cause = f"The header comes again in {_rows(grid, again)}. Remove it."
        raise InvalidInput("not_a_row", cause, row=grid.row_number(again[0]))
    if len(repeated := np.flatnonzero(np.bincount(index) > 1)):
        long = [_LONG] if cures and 2 * len(repeated) > len(values) else []
        raise refusal("repeated_id", "repeats an id", np.flatnonzero(index == repeated[0]), *long)

    check_no_totals(grid, keep)
    return values.take(index)


def check_no_totals(grid: Grid, keep: list[str]) -> None:
    """Refuse a last row whose first entry is a word such as "Total" that no other row has."""
    last = strings(grid.columns[0][-1:])[0] if grid.textual else ""
    named = last.casefold().rstrip(":") in _TOTALS and last not in keep
    if named and matches(grid.columns[0], [last]).sum() == 1:
        row = grid.row_number(len(grid) - 1)
        cause = f"The last row ({row}) looks like a row of totals. Remove it."
        raise InvalidInput("totals_row", cause, Cure("To name it as an object", "keep"), row=row)


def distinct_ids(column: Column, *, unguard: bool) -> tuple[pa.Array, Integers]:
    """The distinct ids, and each row's position among them.

    With `unguard`, the apostrophe that Comitia writes before something like a formula is removed.
    """
    if pa.types.is_dictionary(column.type):
        # The column stays encoded, because one long id that every row repeats could fill the
        # memory.
        column = encoded(column)
        values, index = distinct_ids(column.dictionary, unguard=unguard)
        rows = column.indices.to_numpy()
        return values, rows if len(values) == len(index) else index[rows]
    coded = encoded(_written(column, unguard))
    return coded.dictionary, coded.indices.to_numpy()


def _written(column: Column, unguard: bool) -> Column:
    text = as_text(column)
    if unguard and pc.any(pc.starts_with(text, "'")).as_py():
        return pc.replace_substring_regex(text, f"^'({FORMULA_START})", r"\1")
    return text


def _rows(grid: Grid, rows: NDArray[np.intp]) -> str:
    shown = ", ".join(str(grid.row_number(row)) for row in rows[:5])
    more = f" and {len(rows) - 5:,} more" if len(rows) > 5 else ""
    return f"row{'s' * (len(rows) > 1)} {shown}{more}"
