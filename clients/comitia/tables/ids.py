"""Which column holds the ids, and whether they can serve."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure
from comitia.tables.grid import (
    ENOUGH_TO_JUDGE,
    MOSTLY,
    Column,
    Grid,
    as_text,
    cells,
    encoded,
    matches,
    quoted,
)
from comitia.tables.labels import Codes
from comitia.tables.text import FORMULA_START, is_whole, is_word, names_ids, number

SAMPLE = 1000
_ENDS_IN_ID = re.compile(r"[ _.-](?i:id)$|[a-z]I[Dd]$")
_TOTALS = {"total", "totals", "grand total", "sum", "mean", "average"}
_LONG = Cure("If the table is long, with a row for each object and member", "long")
_OTHER_IDS = Cure("To use another column", "id_column"), Cure("If this one is data", "no_ids", True)


def find_ids(grid: Grid, free: list[int], *, features: bool) -> int | None:
    """Among the `free` columns: the first if it looks like ids, or else one that is named so."""
    if grid.bare or len(grid.names) < 2:
        return None
    first = 0 in free and _starts_with_ids(grid, features)
    # R and pandas both number the rows of a table that has its ids in a column already.
    if first and not numbers_rows(grid):
        return 0
    if named := id_like(grid, [p for p in free if p]):
        return named[0]
    if first and 1 in free and len(grid.names) > 2 and _names_each_row(grid, 1):
        return 1
    return 0 if first else None


def numbers_rows(grid: Grid) -> bool:
    """Whether the first column is the row numbers of R or pandas, perhaps filtered or repeated."""
    unnamed = grid.indexed and grid.names[0] in ("", "_row", "__index_level_0__")
    sample = cells(grid.columns[0][:SAMPLE]) if unnamed else []
    return unnamed and all(re.fullmatch(r"0|[1-9]\d*|", cell) for cell in sample)


def id_like(grid: Grid, among: list[int]) -> list[int]:
    """Columns of mostly different values, with a name such as `patient_id` or leading zeros."""
    marked = [p for p in among if _named_as_ids(grid.names[p]) or _zero_padded(grid, p)]
    return [p for p in marked if len(_value_counts(grid, p)) > MOSTLY * len(grid)]


def could_be_data(grid: Grid, position: int) -> bool:
    if (grid.indexed and position == 0) or _named_as_ids(grid.names[position]):
        return False
    return all(number(cell) is not None for cell in cells(grid.columns[position][:SAMPLE]))


def checked_ids(
    grid: Grid, keep: list[str], cures: tuple[Cure, ...] = _OTHER_IDS, *, repeats: bool = True
) -> pa.Array:
    """The one column's ids as written, less any padding. None is blank, and none repeats.

    The search for `repeats` takes most of the time, and a join makes it in passing.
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
    """Such a row is the last, and has in the first column a word that no other row has."""
    last = cells(grid.columns[0][-1:])[0] if grid.textual else ""
    named = last.casefold().rstrip(":") in _TOTALS and last not in keep
    if named and matches(grid.columns[0], [last]).sum() == 1:
        row = grid.row_number(len(grid) - 1)
        cause = f"The last row ({row}) looks like a row of totals. Remove it."
        raise InvalidInput("totals_row", cause, Cure("To name it as an object", "keep"), row=row)


def _named_as_ids(name: str) -> bool:
    """Looser than `names_ids`: `store_id` passes, but so does `cluster_id`."""
    return names_ids(name) or _ENDS_IN_ID.search(name) is not None


def _zero_padded(grid: Grid, position: int) -> bool:
    return grid.textual and bool(re.fullmatch(r" *0\d+ *", grid.columns[position][0].as_py() or ""))


def distinct_ids(column: Column, *, unguard: bool) -> tuple[pa.Array, Codes]:
    """The distinct ids, and which of them each row has."""
    if pa.types.is_dictionary(column.type):
        # Spelt out, one long id that every row repeats could fill the memory.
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


def _starts_with_ids(grid: Grid, features: bool) -> bool:
    if grid.indexed or names_ids(grid.names[0]) or id_like(grid, [0]):
        return True
    sample = [cell for cell in cells(grid.columns[0][:SAMPLE]) if cell]
    numbers = [value for cell in sample if (value := number(cell)) is not None]
    # One number with a fraction, among numbers and gaps, makes a column of measurements.
    numeric = 2 * len(numbers) > len(sample)
    if numeric and not all(map(is_whole, numbers)):
        return False
    counts = _value_counts(grid, 0)
    # Blanks count as rows, or a member that labels only two objects would pass for ids.
    rows = len(grid) - int(grid.blank_rows(0).sum())
    if features and numeric:
        # Counts and prices differ often too; but some of them repeat, or they are typed as floats.
        floats = pa.types.is_floating(grid.columns[0].type) or any("." in c for c in sample)
        return len(counts) == rows and not floats
    return len(counts) > MOSTLY * rows


def _names_each_row(grid: Grid, position: int) -> bool:
    words = all(map(is_word, cells(grid.columns[position][:SAMPLE])))
    return words and ENOUGH_TO_JUDGE <= len(grid) == len(_value_counts(grid, position))


def _value_counts(grid: Grid, position: int) -> NDArray[np.intp]:
    column = encoded(grid.columns[position])
    counts = np.bincount(column.indices.to_numpy(), minlength=len(column.dictionary))
    return counts[(counts > 0) & ~matches(column.dictionary, [""])]


def _rows(grid: Grid, rows: NDArray[np.intp]) -> str:
    shown = ", ".join(str(grid.row_number(row)) for row in rows[:5])
    more = f" and {len(rows) - 5:,} more" if len(rows) > 5 else ""
    return f"row{'s' * (len(rows) > 1)} {shown}{more}"
