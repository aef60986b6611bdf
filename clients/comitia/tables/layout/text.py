"""Where the table stands in a text file: its separator, the lines above it, and its header."""

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Notice
from comitia.protocol.tables import TableOptions
from comitia.tables.formats.text import (
    HEAD_LINES,
    Text,
    TextRow,
    first_entries,
    first_lines,
    open_lines,
    text_rows,
    usual_width,
    with_corner,
)
from comitia.tables.layout.header import require_verdict, starts_with_header
from comitia.tables.layout.orientation import check_text_upright
from comitia.tables.layout.proposal import Proposal
from comitia.tables.shape import check_size
from comitia.tables.source import Purpose
from comitia.tables.text import is_word

SEPARATORS = "\t;,|"
"""In order of preference. A file with semicolons may also have decimal commas on every line."""
MOST_TITLE_LINES = 30
SPACES_AGREE = 0.7
"""The share of lines that must have equally many spaces, for a space to be the separator."""


def propose_text_layout(text: Text, options: TableOptions, purpose: Purpose) -> Proposal:
    """Settle `separator`, `skip_rows` and `header` from the first lines of the file."""
    options = options.model_copy(update=text.settled)
    with open_lines(text, options) as lines:
        head = first_lines(lines)
        separator = options.separator or _find_separator(head)
        rows = list(text_rows(head, separator, options.skip_rows or 0))
    if not any(row.filled for row in rows):
        raise InvalidInput("no_rows", "The table is empty. Give one row for each object.")
    width, _ = usual_width(rows)
    titles = _count_titles(rows, width, options) if options.skip_rows is None else 0
    first, *others = rows[titles:]

    header = options.header
    if header is None:
        header = (_has_row_names if options.transpose else _has_header)(first, others, width)
    if not (purpose.is_features or options.transpose):
        check_size(0, width, options, purpose.limits)
        check_text_upright(text, width, options)
    notices = []
    if any(row.filled for row in rows[:titles]):
        cause = f"The first {first.first_line - 1} line(s) were skipped as a title."
        notices.append(Notice.of("skipped_lines", cause))
    return Proposal.of(
        options, *notices, separator=separator, skip_rows=first.first_line - 1, header=header
    )


def _find_separator(head: list[str]) -> str:
    """The separator that gives the most lines the same number of entries."""

    def agreement(separator: str) -> float:
        if not any(separator in line for line in head):
            return 0
        rows = list(text_rows(head[: 2 * MOST_TITLE_LINES + 10], separator, 0))
        width, share = usual_width(rows) if rows else (1, 0)
        return share if width > 1 else 0

    best = max(SEPARATORS, key=agreement)
    if agreement(best):
        return best
    # NumPy and R write spaces by default, but in any other file a space is part of an entry.
    return " " if agreement(" ") > SPACES_AGREE else ","


def _count_titles(rows: list[TextRow], width: int, options: TableOptions) -> int:
    """How many rows above the table are titles.

    Rows that could be data are never skipped. So a short or mostly empty row is a title only if a
    header follows it, or if it is plainly prose.
    """

    def could_be_title(row: TextRow) -> bool:
        mostly_empty = 2 * len(row.filled) <= width
        starts_with_word = not row.filled or is_word(row.filled[0])
        return starts_with_word and (mostly_empty or len(row.entries) != width)

    count = 0
    while count < min(len(rows) - 1, MOST_TITLE_LINES) and could_be_title(rows[count]):
        count += 1
    if not count:
        return 0
    if options.header is not False and starts_with_header([row.entries for row in rows[count:]]):
        return count
    prose = 0
    while prose < count and len(rows[prose].entries) < width and _is_prose(rows[prose], width):
        prose += 1
    return prose


def _is_prose(row: TextRow, width: int) -> bool:
    """Whether the row is a comment, Excel's `sep=` line, or a phrase on a line of its own."""
    line = row.entries[0]
    return line.startswith(("#", "sep=")) or (len(row.entries) == 1 and width > 2 and " " in line)


def _has_header(first: TextRow, others: list[TextRow], width: int) -> bool:
    """A first row of the wrong width counts as data, so that the reader refuses it as ragged."""
    entries, below = first_entries(first, others, width), [row.entries for row in others]
    if len(entries) == width - 1:
        names = with_corner(entries, width)
        return all(map(is_word, entries)) and starts_with_header([names, *below]) is not False
    return len(entries) == width and require_verdict([entries, *below])


def _has_row_names(first: TextRow, others: list[TextRow], width: int) -> bool:
    """Whether a table on its side has a header once it is turned."""
    rows = [with_corner(first.entries, width), *(row.entries for row in others)]
    rows = [row[:HEAD_LINES] for row in rows if len(row) == width and any(row)]
    return bool(rows) and require_verdict([list(turned) for turned in zip(*rows, strict=True)])
