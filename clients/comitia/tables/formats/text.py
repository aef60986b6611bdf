"""A text file as lines, and as rows by Python's CSV parser, which counts lines as editors do."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import pyarrow as pa

from comitia.protocol.errors import InvalidInput, LimitExceeded
from comitia.protocol.messages import Cure, Notice
from comitia.protocol.tables import TableOptions
from comitia.tables.shape import SKIP
from comitia.tables.text import tidy

HEAD_LINES = 300
HEAD_CHARACTERS = 2**19
LONGEST_LINE = 2**26


@dataclass(frozen=True)
class Text:
    """Delimited text that has not been parsed yet, because its layout has to be settled first."""

    open_bytes: Callable[[], pa.NativeFile]
    settled: Mapping[str, Any] = field(default_factory=dict)
    """Options that the format fixes. A workbook's sheet, for one, becomes tab-separated UTF-8."""
    notices: Sequence[Notice] = ()


@dataclass(frozen=True)
class TextRow:
    """One row of a text file, and the lines that it spans, counted from 1."""

    entries: list[str]
    first_line: int
    last_line: int

    @property
    def filled(self) -> list[str]:
        return [entry for entry in self.entries if entry]


@contextmanager
def open_lines(text: Text, options: TableOptions) -> Iterator[Iterator[str]]:
    """The file's lines, after those that `skip_rows` skips."""

    def checked_lines(file: io.TextIOBase) -> Iterator[str]:
        while line := file.readline(LONGEST_LINE):
            if "\0" in line:
                raise _not_text(options)
            if len(line) == LONGEST_LINE:
                raise LimitExceeded(
                    "limit_exceeded",
                    f"A line is longer than {LONGEST_LINE:,} characters. Save one object a line.",
                )
            yield line

    encoding = "utf-8-sig" if options.encoding == "utf-8" else options.encoding
    try:
        with io.TextIOWrapper(text.open_bytes(), encoding, newline="") as file:
            yield islice(checked_lines(file), options.skip_rows, None)
    except UnicodeError:
        raise _not_text(options) from None
    except csv.Error:
        raise open_quote() from None


def first_lines(lines: Iterator[str], header_lines: int = 0) -> list[str]:
    """Enough lines to show the layout: at least five more, and fewer the longer they are."""
    head = list(islice(lines, header_lines))
    size = 0
    for line in islice(lines, HEAD_LINES):
        head.append(line)
        size += len(line)
        if size > HEAD_CHARACTERS and len(head) >= header_lines + 5:
            break
    return head


def text_rows(lines: Iterable[str], separator: str, skipped: int) -> Iterator[TextRow]:
    """Every row except the blank lines. `skipped` is the number of lines before these."""
    reader = csv.reader(lines, delimiter=separator)
    last = skipped
    for row in reader:
        first, last = last + 1, reader.line_num + skipped
        if len(row) > 1 or (row and (not row[0] or row[0].strip())):
            yield TextRow([tidy(entry) for entry in row], first, last)


def usual_width(rows: list[TextRow]) -> tuple[int, float]:
    """The commonest number of entries in a row, and the share of rows that have it.

    Later rows break a tie, since titles come first.
    """
    width, count = Counter(len(row.entries) for row in reversed(rows)).most_common(1)[0]
    return width, count / len(rows)


def first_entries(first: TextRow, others: list[TextRow], width: int) -> list[str]:
    """The first row's entries, with a trailing separator added or removed to match the others."""
    entries = first.entries
    while len(entries) > width and not entries[-1]:
        entries = entries[:-1]
    if len(entries) == width - 1 and not any(row.entries[-1] for row in others):
        return [*entries, ""]
    return entries


def with_corner(entries: list[str], width: int) -> list[str]:
    """R writes no header above its row names, so its header is one entry short."""
    return ["", *entries] if len(entries) == width - 1 else entries


def ragged(row: TextRow, width: int) -> InvalidInput:
    return InvalidInput(
        "ragged_rows",
        f"Line {row.first_line} has {len(row.entries):,} cell(s) where other rows have {width:,}. "
        "Give every row a cell for each column, blank where there is no value; remove notes below "
        "the table.",
        SKIP,
    )


def open_quote() -> InvalidInput:
    cause = "A cell runs on over many lines. Look for a quote that is never closed."
    return InvalidInput("bad_table", cause)


def _not_text(options: TableOptions) -> InvalidInput:
    cure = Cure("To name its character set, such as cp1252 or utf-16", "encoding")
    return InvalidInput("bad_encoding", f"The file is not {options.encoding.upper()} text.", cure)


def is_comment(line: str, separator: str) -> bool:
    """Whether a line that does not fill a row is a comment or an end marker."""
    start = line.lstrip('"')
    return start.startswith(("!", "# ", "##")) or (start[:1] == "#" and separator not in line)
