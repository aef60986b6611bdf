"""Where the table stands in a text file: its separator, the lines above it, and its header."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure
from comitia.protocol.tables import TableOptions
from comitia.tables.formats.header import Top, is_header
from comitia.tables.shape import SKIP
from comitia.tables.text import is_word, tidy

# In order of preference: a file with semicolons may have decimal commas on every line too.
SEPARATORS = "\t;,|"
MOST_TITLE_LINES = 30
DECIDING_COLUMNS = 100


@dataclass(frozen=True)
class Record:
    cells: list[str]
    first_line: int
    last_line: int

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


@dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    titles: int
    """Lines above the table that the caller did not ask to skip."""
    data_line: int
    """Lines above the first row of data."""
    header: list[str] | None = None
    first_varies: bool = False
    """The first column may hold ids."""


def records(lines: Iterable[str], separator: str, skipped: int) -> Iterator[Record]:
    """Every row but the blank lines, with its line numbers."""
    reader = csv.reader(lines, delimiter=separator)
    last = skipped
    for row in reader:
        first, last = last + 1, reader.line_num + skipped
        if len(row) > 1 or (row and (not row[0] or row[0].strip())):
            yield Record([tidy(cell) for cell in row], first, last)


def find_layout(head: list[str], options: TableOptions) -> Layout:
    """Judge the layout by the first lines of the file, after any that `skip_rows` skips."""
    skipped = options.skip_rows or 0
    separator = options.separator or _find_separator(head)
    rows = list(records(head, separator, skipped))
    if not any(row.filled for row in rows):
        raise InvalidInput("no_rows", "The table is empty. Give one row for each object.")
    width, _ = _usual_width(rows)
    start = _count_titles(rows, width, options) if options.skip_rows is None else 0
    first, *others = rows[start:]
    titles = first.first_line - 1 if any(row.filled for row in rows[:start]) else 0

    if options.transpose:
        return Layout(separator, width, titles, first.first_line - 1)
    header = _header(first, others, width, options.header)
    data_line = first.first_line - 1 if header is None else first.last_line
    first_varies = Top("", [row.cells[0] for row in others]).mostly_distinct
    return Layout(separator, width, titles, data_line, header, first_varies)


def ragged(row: Record, width: int) -> InvalidInput:
    return InvalidInput(
        "ragged_rows",
        f"Line {row.first_line} has {len(row.cells):,} cell(s) where other rows have {width:,}. "
        "Give every row a cell for each column, blank where there is no value; remove notes below "
        "the table.",
        SKIP,
    )


def decide_header(rows: list[list[str]], asked: bool | None) -> bool:
    verdict = _judge(rows) if asked is None else asked
    if verdict is None:
        cause = "The first row could be column names or data."
        cures = Cure("If it is names", "header", True), Cure("If it is data", "header", False)
        raise InvalidInput("ambiguous_header", cause, *cures, SKIP)
    return verdict


def _judge(rows: list[list[str]]) -> bool | None:
    first, *below = (row[:DECIDING_COLUMNS] for row in rows)
    below = [row for row in below if len(row) == len(first) and any(row)]
    tops = [Top(cell, [row[column] for row in below]) for column, cell in enumerate(first)]
    tops = [top for top in tops if top.cell or any(top.below)]
    return is_header(tops) if tops else False


def _usual_width(rows: list[Record]) -> tuple[int, float]:
    """The width of most rows, and their share. Later rows break ties: titles come first."""
    width, count = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0]
    return width, count / len(rows)


def _find_separator(head: list[str]) -> str:
    def agreement(separator: str) -> float:
        if not any(separator in line for line in head):
            return 0
        rows = list(records(head[: 2 * MOST_TITLE_LINES + 10], separator, 0))
        width, share = _usual_width(rows) if rows else (1, 0)
        return share if width > 1 else 0

    best = max(SEPARATORS, key=agreement)
    # NumPy and R write spaces by default, but in any other file a space is part of a cell.
    return best if agreement(best) else " " if agreement(" ") > 0.7 else ","


def _count_titles(rows: list[Record], width: int, options: TableOptions) -> int:
    """Rows are titles only if they are prose, or if a header follows; never if they may be data."""

    def could_be_title(row: Record) -> bool:
        sparse = 2 * len(row.filled) <= width
        prose = not row.filled or is_word(row.filled[0])
        return prose and (sparse or len(row.cells) != width)

    count = 0
    while count < min(len(rows) - 1, MOST_TITLE_LINES) and could_be_title(rows[count]):
        count += 1
    if not count:
        return 0
    if options.header is not False and _judge([row.cells for row in rows[count:]]):
        return count
    prose = 0
    while prose < count and len(rows[prose].cells) < width and _is_prose(rows[prose], width):
        prose += 1
    return prose


def _is_prose(row: Record, width: int) -> bool:
    line = row.cells[0]
    return line.startswith(("#", "sep=")) or (len(row.cells) == 1 and width > 2 and " " in line)


def _header(
    first: Record, others: list[Record], width: int, asked: bool | None
) -> list[str] | None:
    cells = first.cells
    while len(cells) > width and not cells[-1]:
        cells = cells[:-1]
    if len(cells) == width - 1 and not any(row.cells[-1] for row in others):
        cells = [*cells, ""]  # Only the rows of data end with a separator.
    if len(cells) == width - 1 and asked is not False:
        names = ["", *cells]  # R leaves out the header of its row names.
        below = [row.cells for row in others]
        if asked or (all(map(is_word, cells)) and _judge([names, *below]) is not False):
            return names
    if len(cells) != width:
        raise ragged(first, width)
    return cells if decide_header([cells, *(row.cells for row in others)], asked) else None
