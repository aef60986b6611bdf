"""Where the table stands in a text file: its separator, the lines above it, and its header."""

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure, Notice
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
from comitia.tables.layout.genes_in_rows import features_in_rows, names_features
from comitia.tables.layout.header import Top, require_verdict, starts_with_header
from comitia.tables.layout.header_rows import count_extra_header_rows
from comitia.tables.layout.orientation import check_text_upright
from comitia.tables.layout.preamble import Gct, count_comment_lines, read_gct_sizes
from comitia.tables.layout.proposal import Proposal
from comitia.tables.shape import check_size
from comitia.tables.source import Purpose
from comitia.tables.text import is_word

SEPARATORS = "\t;,|"
"""In order of preference. A file with semicolons may also have decimal commas on every line."""
MOST_TITLE_LINES = 30
ASSAY_ROWS = 50
"""A table on its side with this many rows is an assay, whose features are all numbers."""
SPACES_AGREE = 0.7
"""The share of lines that must have equally many spaces, for a space to be the separator."""


def propose_text_layout(text: Text, options: TableOptions, purpose: Purpose) -> Proposal:
    """Settle `separator`, `skip_rows`, `header` and `header_rows` from the file's first lines."""
    options, gct = options.model_copy(update=text.settled), None
    finds_start = options.skip_rows is None
    if purpose.is_features and finds_start:
        with open_lines(text, options) as lines:
            gct = read_gct_sizes(lines)
        with open_lines(text, options) as lines:
            skipped = 2 if gct else count_comment_lines(lines)
        options = options.model_copy(update={"skip_rows": skipped})
    with open_lines(text, options) as lines:
        head = first_lines(lines)
        separator = options.separator or _find_separator(head)
        rows = list(text_rows(head, separator, options.skip_rows or 0))
    if not any(row.filled for row in rows):
        raise InvalidInput("no_rows", "The table is empty. Give one row for each object.")
    options = options.model_copy(update={"separator": separator})
    if gct:
        _check_whole(text, gct, options)
        return _as_gct(gct, rows[0], options)

    width, _ = usual_width(rows)
    titles = _count_titles(rows, width, options, purpose) if finds_start else 0
    first, *others = rows[titles:]
    notices = []
    if finds_start and (options.skip_rows or any(row.filled for row in rows[:titles])):
        cause = f"The first {first.first_line - 1} line(s) were skipped as a title."
        notices.append(Notice.of("skipped_lines", cause))
    options = options.model_copy(update={"skip_rows": first.first_line - 1})
    if purpose.is_features:
        return _with_feature_header(first, others, width, options, notices)

    header = options.header
    if header is None:
        header = (_has_row_names if options.transpose else _has_header)(first, others, width)
    if not options.transpose:
        check_size(0, width, options, purpose.limits)
        check_text_upright(text, width, options)
    return Proposal.of(options, *notices, header=header)


def _check_whole(text: Text, gct: Gct, options: TableOptions) -> None:
    with open_lines(text, options) as lines:
        found = sum(not line.isspace() for line in lines) - 1 - gct.annotation_rows
    if found < gct.features:
        cause = (
            f"The GCT file should have {gct.features:,} features, but ends after {found:,}. If you "
            "removed the others, correct the number in line 2."
        )
        raise InvalidInput("bad_table", cause)


def _as_gct(gct: Gct, header: TextRow, options: TableOptions) -> Proposal:
    annotations = header.entries[1 : 1 + gct.annotation_columns]
    annotations = [name for name in annotations if name not in options.keep]
    cause = (
        f"The file is a GCT. Its {gct.annotation_columns} column(s) and {gct.annotation_rows} "
        "row(s) of annotations were left out."
    )
    notices = [Notice.of("left_out", cause)]
    if options.transpose is None:
        notices.append(features_in_rows("a GCT file"))
    return Proposal.of(
        options,
        *notices,
        id_column=options.id_column or header.entries[0] or None,
        header=True,
        header_rows=1 + gct.annotation_rows,
        transpose=options.transpose is not False,
        exclude=[*options.exclude, *annotations],
    )


def _with_feature_header(
    first: TextRow, others: list[TextRow], width: int, options: TableOptions, notices: list[Notice]
) -> Proposal:
    extra = (options.header_rows or 1) - 1
    # On its side, a row of words may be a feature in a small table, or one that an option names.
    may_be_data = options.transpose and (
        len(others) < ASSAY_ROWS or options.batch or options.categories or options.where
    )
    if options.header_rows is None and options.header is not False and not may_be_data:
        gaps = set(map(str, options.missing or []))
        rows = [["NA" if entry in gaps else entry for entry in row.entries] for row in others]
        extra = count_extra_header_rows([row for row in rows if len(row) == width])
    header = options.header
    if header is None:
        below = [row for row in others if len(row.entries) == width]
        header = _names_objects(first, below, width) or _has_header(first, below[extra:], width)
    if not (header and extra):
        return Proposal.of(options, *notices, header=header)
    if options.header_rows is None:
        cause = f"The {extra} row(s) below the header describe the columns, and are not objects."
        notices.append(Notice.of("skipped_lines", cause, Cure("If not", "header_rows", 1)))
    return Proposal.of(options, *notices, header=True, header_rows=1 + extra)


def _names_objects(first: TextRow, others: list[TextRow], width: int) -> bool:
    """Whether the first row is a header above features, even if its samples are only numbered.

    Either the corner says `gene` or the like, or R has left the corner out above its row names.
    """
    corner = Top(first.entries[0], [row.entries[0] for row in others])
    if len(first.entries) == width - 1 and not is_word(corner.entry):
        return bool(corner.values) and all(map(is_word, corner.values))
    return names_features(corner.entry) and corner.never_recurs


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


def _count_titles(rows: list[TextRow], width: int, options: TableOptions, purpose: Purpose) -> int:
    """How many rows above the table are titles.

    Rows that could be data are never skipped. So a short or mostly empty row is a title only if a
    header follows it, or if it is plainly prose.
    """

    def could_be_title(row: TextRow) -> bool:
        mostly_empty = 2 * len(row.filled) <= width
        starts_with_word = not row.filled or is_word(row.filled[0])
        is_marked = purpose.is_features and row.entries[0].startswith(("#", "!"))
        return is_marked or (starts_with_word and (mostly_empty or len(row.entries) != width))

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
    """Whether the rows of labels on their side have names, which become the header."""
    rows = [with_corner(first.entries, width), *(row.entries for row in others)]
    rows = [row[:HEAD_LINES] for row in rows if len(row) == width and any(row)]
    return bool(rows) and require_verdict([list(turned) for turned in zip(*rows, strict=True)])
