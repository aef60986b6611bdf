"""CSV and its relatives, read as the options `separator`, `skip_rows` and `header` say."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from comitia.protocol.limits import Limits
from comitia.protocol.tables import TableOptions
from comitia.tables.formats.streaming import text_batches
from comitia.tables.formats.text import (
    Text,
    TextRow,
    first_entries,
    first_lines,
    is_comment,
    open_lines,
    open_quote,
    ragged,
    text_rows,
    usual_width,
    with_corner,
)
from comitia.tables.grid import Column, Grid, encoded, joined, matches, mostly_distinct, strings
from comitia.tables.label_table import positions
from comitia.tables.shape import check_size
from comitia.tables.source import Purpose
from comitia.tables.text import unguarded

BLOCK_BYTES = 2**21


@dataclass(frozen=True)
class _Body:
    """The rows of data in a text file."""

    text: Text
    options: TableOptions
    separator: str
    width: int
    lines_above: int
    comments: list[str] | None
    """The comment lines that have been skipped, or None where comments are not allowed."""

    def skips(self, line: str) -> bool:
        if self.comments is None or not is_comment(line, self.separator):
            return False
        self.comments.append(line)
        return True


def read_delimited(text: Text, options: TableOptions, purpose: Purpose) -> Grid:
    """Every line is used, skipped as the options say, or refused. The options must be settled."""
    assert options.separator is not None
    with open_lines(text, options) as lines:
        head = first_lines(lines, (options.header_rows or 1) - 1)
        first, *others = rows = list(text_rows(head, options.separator, options.skip_rows or 0))
    width, _ = usual_width(rows)
    comments: list[str] | None = [] if purpose.is_features else None
    body = _Body(text, options, options.separator, width, first.first_line - 1, comments)
    if options.transpose and not purpose.is_features:
        header, columns = _read_rows_as_columns(body, purpose)
        return _named(header, columns, text)

    entries = first_entries(first, others, width)
    header = with_corner(entries, width) if options.header else None
    if len(header or entries) != width:
        raise ragged(first, width)
    if header is not None:
        headings = others[: (options.header_rows or 1) - 1]
        header = _joined_header(header, headings)
        body = replace(body, lines_above=[first, *headings][-1].last_line)
    # Labels repeat, so a dictionary holds them in a byte or two each. Ids and features do not.
    first_varies = mostly_distinct([row.entries[0] for row in others])
    plain_columns = width if purpose.is_features else int(first_varies)
    # Each column of each block costs a call, so wide tables take larger blocks.
    block_bytes = max(BLOCK_BYTES, 8 * max(map(len, head)), min(width * 2**14, 2**25))
    grid = _named(header, _read_columns(body, plain_columns, block_bytes, purpose.limits), text)
    return grid if comments is None else _without_comments(grid, len(comments))


def _joined_header(names: list[str], headings: list[TextRow]) -> list[str]:
    """The names, extended by the rows below them for as long as some are blank or repeated.

    A heading such as `Blood` that spans several columns is written only above the first.
    """
    for row in headings:
        if len(row.entries) != len(names) or len({*names[1:]} - {""}) == len(names) - 1:
            break
        spanning = list(names)
        for at in range(1, len(names)):
            spanning[at] = names[at] or spanning[at - 1]
        names = [
            " ".join(dict.fromkeys(filter(None, parts)))
            for parts in zip(spanning, row.entries, strict=True)
        ]
    return names


def _without_comments(grid: Grid, skipped: int) -> Grid:
    """A spreadsheet pads a comment with separators, and the parser then takes it for a row."""
    if len(grid.names) > 1:
        padded = np.asarray(pc.match_substring_regex(grid.columns[0], "^(!|# |##)"))
        for column in grid.columns[1:]:
            if padded.any():
                padded[padded] = matches(column.filter(padded), [""])
        if padded.any():
            grid, skipped = grid.with_rows(~padded), skipped + int(padded.sum())
    cause = f"{skipped:,} line(s) of comments or markers in or below the table were skipped."
    return grid.noting("skipped_lines", cause) if skipped else grid


def _named(header: list[str] | None, columns: list[Column], text: Text) -> Grid:
    """The grid, without the empty columns that a trailing separator or a margin leaves."""
    used = list(range(len(columns)))
    if header is None:
        while len(used) > 1 and _is_blank(columns[used[-1]]):
            used.pop()
        names = [str(position) for position in used]
    else:
        used = [at for at in used if header[at] or not _is_blank(columns[at])] or used[:1]
        # A nameless column is named by its position. The first keeps a blank name, because it holds
        # the ids and must not be confused with a column that is headed 0.
        names = [unguarded(header[at]) or (str(at) if at != used[0] else "") for at in used]
    return Grid(
        names,
        [columns[position] for position in used],
        textual=True,
        indexed=names[:1] == [""],
        notices=list(text.notices),
    )


def _is_blank(column: Column) -> bool:
    return not any(strings(column[:1])) and bool(matches(column, [""]).all())


def _read_columns(
    body: _Body, plain_columns: int, block_bytes: int, limits: Limits
) -> list[Column]:
    """The columns by Arrow's parser. All after the first `plain_columns` are dictionary-encoded."""

    def compact(batch: pa.RecordBatch) -> list[pa.Array]:
        return [*batch.columns[:plain_columns], *map(encoded, batch.columns[plain_columns:])]

    blocks: list[Future[list[pa.Array]]] = []
    rows = 0
    try:
        # One block is compacted while the next is parsed.
        with ThreadPoolExecutor(1) as pool:
            for batch in _batches(body, block_bytes):
                rows += len(batch)
                check_size(rows, body.width, body.options, limits)
                wait(blocks[-2:-1])
                blocks.append(pool.submit(compact, batch))
    except (pa.ArrowInvalid, UnicodeError):
        # Arrow's message quotes the row and miscounts lines, so Python's parser finds the fault.
        if sum(1 for _ in _checked_rows(body)):
            raise open_quote() from None
    if not rows:
        return [pa.nulls(0, pa.string())] * body.width

    columns = list(zip(*(block.result() for block in blocks), strict=True))
    blocks.clear()
    for position, parts in enumerate(columns):
        columns[position] = pa.chunked_array(parts) if position < plain_columns else joined(parts)
    if {"\n", "\r"} & set(columns[-1][-1].as_py()):
        raise open_quote()
    return list(columns)


def _batches(body: _Body, block_bytes: int) -> Iterator[pa.RecordBatch]:
    with body.text.open_bytes() as stream:
        utf8 = pa.transcoding_input_stream(stream, body.options.encoding, "utf-8")
        names = positions(body.width)
        yield from text_batches(
            utf8, body.separator, names, body.lines_above, block_bytes, body.skips
        )


def _checked_rows(body: _Body) -> Iterator[list[str]]:
    """The rows of data by Python's parser. A row of another width is refused by its line."""
    with open_lines(body.text, body.options) as lines:
        rows = text_rows(lines, body.separator, body.options.skip_rows or 0)
        data = (row for row in rows if row.first_line > body.lines_above and any(row.entries))
        for number, row in enumerate(data):
            entries = row.entries
            if body.options.transpose and number == 0:
                entries = with_corner(entries, body.width)
            if len(entries) == body.width:
                yield entries
            elif not body.skips(body.separator.join(entries)):
                raise ragged(row, body.width)


def _read_rows_as_columns(body: _Body, purpose: Purpose) -> tuple[list[str] | None, list[Column]]:
    """Arrow is slow with a million columns, so labels on their side go through Python's parser."""
    columns = []
    for row in _checked_rows(body):
        columns.append(encoded(pa.array(row, pa.string())))
        check_size(body.width - 1, len(columns), body.options, purpose.limits)
    if body.width > 1 and not any(column[-1].as_py() for column in columns):
        # Every line ended with a separator.
        columns = [column[:-1] for column in columns]
    if not body.options.header:
        return None, columns
    return [strings(column[:1])[0] for column in columns], [column[1:] for column in columns]
