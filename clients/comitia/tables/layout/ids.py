"""Which column holds the ids."""

import re

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure, Notice
from comitia.protocol.tables import TableOptions
from comitia.tables.grid import (
    ENOUGH_TO_JUDGE,
    MOSTLY,
    Grid,
    encoded,
    is_plain,
    matches,
    not_data,
    quoted,
    strings,
)
from comitia.tables.layout.proposal import Proposal
from comitia.tables.names import find
from comitia.tables.source import Purpose
from comitia.tables.text import is_whole, is_word, names_ids, number

SAMPLE = 1000
_ENDS_IN_ID = re.compile(r"[ _.-](?i:id)$|[a-z]I[Dd]$")


def propose_ids(grid: Grid, options: TableOptions, purpose: Purpose) -> Proposal:
    """Settle `id_column`, or `no_ids`. A column that `columns` or `exclude` names is not ids."""
    if options.id_column is not None or options.no_ids:
        return Proposal(options)
    if grid.bare or len(grid.names) < 2 or len(grid.names) == purpose.known_columns:
        return Proposal.of(options, no_ids=True)
    if purpose.joining and len(grid.names) == 2:
        return Proposal.of(options, id_column=grid.names[_likelier_of_two(grid)])

    taken = {*find(grid.names, options.exclude, "exclude")}
    taken |= {*find(grid.names, options.columns, "columns")}
    free = [at for at in range(len(grid.names)) if at not in taken and is_plain(grid, at)]
    position = find_ids(grid, free, purpose)
    if position is None:
        return Proposal.of(options, no_ids=True)
    name, notices = grid.names[position], []
    if _could_be_data(grid, position):
        cure = Cure("If it is data", "no_ids", True)
        notices.append(Notice.of("numeric_ids", f"Column {quoted(name)} was taken for ids.", cure))
    return Proposal.of(options, *notices, id_column=name)


def find_ids(grid: Grid, free: list[int], purpose: Purpose) -> int | None:
    """The position of the ids among the `free` columns, or None.

    The first column is preferred if it looks like ids. Otherwise a column must be named like ids.
    """
    first = 0 in free and _starts_with_ids(grid, purpose)
    # R and pandas both number the rows of a table that has its ids in a column already.
    if first and not numbers_rows(grid):
        return 0
    if named := id_like(grid, [position for position in free if position]):
        return named[0]
    if first and 1 in free and len(grid.names) > 2 and _names_each_row(grid, 1):
        return 1
    return 0 if first else None


def _likelier_of_two(grid: Grid) -> int:
    """Of two columns that are to be joined, one has to be the ids.

    Most programs write the id first, but some metagenomic binners begin with the bin.
    """
    variety = [len(set(strings(column[:SAMPLE]))) for column in grid.columns]
    named = [names_ids(name) for name in grid.names]
    return max((0, 1), key=lambda position: (named[position], variety[position]))


def further_id_columns(grid: Grid, options: TableOptions) -> dict[int, InvalidInput]:
    """A refusal for each column of data that looks like ids, unless the caller chose it."""
    if options.columns or options.no_ids:
        return {}
    among = [
        position
        for position, name in enumerate(grid.names)
        if name not in options.keep and is_plain(grid, position)
    ]
    return {at: not_data("second_id_column", grid.names[at], "ids") for at in id_like(grid, among)}


def numbers_rows(grid: Grid) -> bool:
    """Whether the first column is the row numbers of R or pandas, perhaps filtered or repeated."""
    unnamed = grid.indexed and grid.names[0] in ("", "_row", "__index_level_0__")
    sample = strings(grid.columns[0][:SAMPLE]) if unnamed else []
    return unnamed and all(re.fullmatch(r"0|[1-9]\d*|", entry) for entry in sample)


def id_like(grid: Grid, among: list[int]) -> list[int]:
    """The columns of mostly distinct values, with leading zeros or a name like `patient_id`."""
    marked = [p for p in among if _named_as_ids(grid.names[p]) or _zero_padded(grid, p)]
    return [p for p in marked if len(_value_counts(grid, p)) > MOSTLY * len(grid)]


def _could_be_data(grid: Grid, position: int) -> bool:
    """Whether a column that was taken for ids holds only numbers, and has no telling name."""
    if (grid.indexed and position == 0) or _named_as_ids(grid.names[position]):
        return False
    entries = filter(None, strings(grid.columns[position][:SAMPLE]))
    return all(number(entry) is not None for entry in entries)


def _named_as_ids(name: str) -> bool:
    """A looser rule than `names_ids`. It accepts `store_id`, but also `cluster_id`."""
    return names_ids(name) or _ENDS_IN_ID.search(name) is not None


def _zero_padded(grid: Grid, position: int) -> bool:
    return grid.textual and bool(re.fullmatch(r" *0\d+ *", grid.columns[position][0].as_py() or ""))


def _starts_with_ids(grid: Grid, purpose: Purpose) -> bool:
    if grid.indexed or names_ids(grid.names[0]) or id_like(grid, [0]):
        return True
    sample = [entry for entry in strings(grid.columns[0][:SAMPLE]) if entry]
    numbers = [value for entry in sample if (value := number(entry)) is not None]
    # A mostly numeric column with even one fraction holds measurements.
    numeric = 2 * len(numbers) > len(sample)
    if numeric and not all(map(is_whole, numbers)):
        return False
    counts = _value_counts(grid, 0)
    # Rows with a blank here still count, or a member that labels only two objects would pass for
    # ids.
    rows = len(grid) - int(grid.blank_rows(0).sum())
    if purpose.is_features and numeric:
        # Counts and prices mostly differ too. Unlike ids, some of them repeat, or they are typed as
        # floats.
        floats = pa.types.is_floating(grid.columns[0].type) or any("." in c for c in sample)
        return len(counts) == rows and not floats
    return len(counts) > MOSTLY * rows


def _names_each_row(grid: Grid, position: int) -> bool:
    words = all(map(is_word, strings(grid.columns[position][:SAMPLE])))
    return words and ENOUGH_TO_JUDGE <= len(grid) == len(_value_counts(grid, position))


def _value_counts(grid: Grid, position: int) -> NDArray[np.intp]:
    column = encoded(grid.columns[position])
    counts = np.bincount(column.indices.to_numpy(), minlength=len(column.dictionary))
    return counts[(counts > 0) & ~matches(column.dictionary, [""])]
