"""Which rows and columns of a table to use, and which column holds the ids."""

import difflib
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from comitia.protocol.errors import InvalidInput
from comitia.protocol.tables import TableOptions
from comitia.tables.cells import FORMULA_START, canonical, is_whole, names_ids, number
from comitia.tables.grid import MOSTLY, Grid, as_text, cells, encoded, listed, matches, quoted
from comitia.tables.memory import not_a_label
from comitia.tables.shape import check_not_empty

SAMPLE = 1000
_OTHER_IDS = (
    "Give each object its own id, or name another column with --id-column (id_column), or pass "
    "--no-ids (no_ids) if this one is data."
)
_TOTALS = {"total", "totals", "grand total", "sum", "mean", "average"}


def select(
    grid: Grid, options: TableOptions, *, features: bool = False
) -> tuple[Grid, pa.Array | None, str | None]:
    """The columns to use, the ids, and the name of the column that they came from."""
    check_not_empty(len(grid), len(grid.names))
    grid = _filtered(grid, options.where)
    unused = {
        position
        for name in options.exclude
        for position in _find(grid.names, name, "--exclude")
    }
    named = [
        position
        for name in options.columns
        for position in _find(grid.names, name, "--columns")
    ]

    id_position = None
    if options.id_column is not None:
        id_position = _find(grid.names, options.id_column, "--id-column (id_column)")[0]
    elif not (options.no_ids or 0 in unused or 0 in named) and _starts_with_ids(grid, features):
        id_position = 0
    if grid.indexed and 0 not in named:
        unused.add(0)

    ids = id_column = None
    if id_position is not None:
        unused.add(id_position)
        id_column = grid.names[id_position]
        _check_plain(grid, id_position)
        grid = _without_blank_rows(grid, id_position)
        check_not_empty(len(grid), len(grid.names))
        ids = checked_ids(grid, id_position, options)
        if options.id_column is None and _could_be_data(grid):
            grid = grid.noting(
                "numeric_ids",
                f"Column {quoted(id_column)} was taken for ids. If it is data, pass --no-ids.",
            )
    used = [p for p in dict.fromkeys(named or range(len(grid.names))) if p not in unused]
    check_not_empty(len(grid), len(used))
    for position in used:
        _check_plain(grid, position)
    return grid.with_columns(used), ids, id_column


def _find(names: list[str], name: str, option: str) -> list[int]:
    """By exact name, or else whatever the case, or else as several names joined by commas."""
    for spelling in (str.strip, lambda text: text.strip().casefold()):
        found = [p for p, known in enumerate(names) if spelling(known) == spelling(name)]
        if found:
            return found
    if "," in name:
        return [p for part in name.split(",") for p in _find(names, part, option)]
    likely = difflib.get_close_matches(name[:100], [known[:100] for known in names], 1)
    hint = f"Did you mean {quoted(likely[0])}?" if likely else f"It has {listed(names)}."
    raise InvalidInput(
        "unknown_column", f"{option} names {quoted(name)}, but the table has no such column. {hint}"
    )


def _check_plain(grid: Grid, position: int) -> None:
    if not _is_plain(grid, position):
        raise not_a_label(grid.row_number(0), grid.names[position], "neither a number nor text")


def _is_plain(grid: Grid, position: int) -> bool:
    column = grid.columns[position]
    values = encoded(column).dictionary if pa.types.is_dictionary(column.type) else column
    try:
        # Only bytes can fail by their content.
        (values if "binary" in str(values.type) else values[:1]).cast(pa.string())
    except pa.ArrowException:
        return False
    return True


def _filtered(grid: Grid, conditions: list[str]) -> Grid:
    """Conditions on one column are alternatives; those on different columns must all hold."""
    wanted: dict[int, set[str]] = defaultdict(set)
    for condition in conditions:
        name, _, value = condition.partition("=")
        wanted[_find(grid.names, name, "--where")[0]].add(canonical(value.strip()))
    for position, values in wanted.items():
        _check_plain(grid, position)
        column = encoded(grid.columns[position])
        hits = np.array([canonical(cell) in values for cell in cells(column.dictionary)])
        grid = grid.with_rows(hits[column.indices.to_numpy()])
        if not len(grid):
            raise InvalidInput(
                "no_rows",
                f"No row matches --where on column {quoted(grid.names[position])}. Check the "
                "value's spelling and case.",
            )
    return grid.with_columns([p for p in range(len(grid.names)) if p not in wanted])


def _starts_with_ids(grid: Grid, features: bool) -> bool:
    if grid.bare or len(grid.names) < 2 or not _is_plain(grid, 0):
        return False
    if grid.indexed or names_ids(grid.names[0]):
        return True
    numbers = [number(cell) for cell in cells(grid.columns[0][:SAMPLE]) if cell]
    numeric = bool(numbers) and None not in numbers
    if numeric and not all(value is not None and is_whole(value) for value in numbers):
        return False
    column = encoded(grid.columns[0])
    counts = np.bincount(column.indices.to_numpy(), minlength=len(column.dictionary))
    counts = counts[(counts > 0) & ~matches(column.dictionary, [""])]
    if features and numeric:
        # Counts and prices differ often too; but then some repeat, or they are typed as floats.
        return len(counts) == counts.sum() and not pa.types.is_floating(column.dictionary.type)
    # Blanks count as rows, or a member that labels two objects would pass for ids.
    return len(counts) > MOSTLY * (len(grid) - int(_blank_rows(grid, 0).sum()))


def _could_be_data(grid: Grid) -> bool:
    named = grid.indexed or names_ids(grid.names[0])
    return not named and all(number(cell) is not None for cell in cells(grid.columns[0][:SAMPLE]))


def _blank_rows(grid: Grid, id_position: int) -> NDArray[np.bool_]:
    """Rows of bare separators, as spreadsheets leave them."""
    blank = matches(grid.columns[id_position], [""]) & grid.textual
    for column in grid.columns:
        if blank.any():
            blank &= matches(column, [""])
    return blank


def _without_blank_rows(grid: Grid, id_position: int) -> Grid:
    blank = _blank_rows(grid, id_position)
    return grid.with_rows(~blank) if blank.any() else grid


def checked_ids(
    grid: Grid, position: int, options: TableOptions, cure: str = _OTHER_IDS
) -> pa.Array:
    name = quoted(grid.names[position])
    ids = as_text(grid.columns[position])
    if isinstance(ids, pa.ChunkedArray):
        ids = ids.combine_chunks()
    if grid.textual and pc.any(pc.starts_with(ids, "'")).as_py():
        ids = pc.replace_substring_regex(ids, f"^'({FORMULA_START})", r"\1")

    blank = np.flatnonzero(pc.equal(pc.binary_length(ids), 0))
    if len(blank):
        raise InvalidInput(
            "blank_id", f"Column {name} has a blank id in {_rows(grid, blank)}. {cure}"
        )
    index = pc.dictionary_encode(ids).indices.to_numpy()
    # Codes are given in order of first appearance, so without repeats they count the rows.
    repeats = np.flatnonzero(index != np.arange(len(index)))
    if len(repeats):
        rows = _rows(grid, np.flatnonzero(index == index[repeats[0]]))
        raise InvalidInput("repeated_id", f"Column {name} repeats an id in {rows}. {cure}")

    last = ids[-1].as_py()
    if grid.textual and last.casefold().rstrip(":") in _TOTALS and last not in options.keep:
        raise InvalidInput(
            "totals_row",
            f"The last row ({grid.row_number(len(grid) - 1)}) looks like a row of totals. Remove "
            "it, or name its id with --keep if it is an object.",
        )
    return ids


def _rows(grid: Grid, rows: NDArray[np.intp]) -> str:
    shown = ", ".join(str(grid.row_number(row)) for row in rows[:5])
    return f"row{'s' * (len(rows) > 1)} {shown}{'...' * (len(rows) > 5)}"
