"""CSV and its relatives. Every line is used, reported as skipped, or refused."""

import csv
import io
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import islice

import numpy as np
import pyarrow as pa

from comitia.protocol.errors import InvalidInput, LimitExceeded
from comitia.protocol.limits import Limits
from comitia.protocol.messages import Cure
from comitia.protocol.tables import TableOptions
from comitia.tables.formats.layout import Layout, decide_header, find_layout, ragged, records
from comitia.tables.formats.streaming import text_batches
from comitia.tables.grid import Column, Grid, cells, encoded, joined, matches
from comitia.tables.labels import positions
from comitia.tables.shape import SIDEWAYS_RATIO, check_size, check_upright
from comitia.tables.text import unguarded

Opener = Callable[[], pa.NativeFile]

HEAD_LINES = 300
HEAD_CHARACTERS = 2**19
LONGEST_LINE = 2**26
BLOCK_BYTES = 2**21
WIDE = 5_000


def read_delimited(open_bytes: Opener, options: TableOptions, limits: Limits | None) -> Grid:
    """Labels come with `limits`, and are held as one byte or two a cell; features do not."""
    with _lines(open_bytes, options) as lines:
        head = _head(lines)
        layout = find_layout(head, options)
        if limits and not options.transpose:
            check_size(0, layout.width, options, limits)
            if layout.width > WIDE and not options.columns:
                # Parsing a million columns, only to say that they should be rows, takes minutes.
                rest = sum(1 for _ in islice(lines, layout.width // SIDEWAYS_RATIO))
                check_upright(len(head) + rest, layout.width, options)
    if options.transpose:
        header, columns = _read_rows_as_columns(open_bytes, layout, options, limits)
    else:
        # Each column of each block costs a call, so wide tables take larger blocks.
        block = max(BLOCK_BYTES, 8 * max(map(len, head)), min(layout.width * 2**14, 2**25))
        header, columns = layout.header, _read_columns(open_bytes, layout, options, limits, block)

    # A trailing separator, or a margin, leaves a column with neither a name nor a value.
    used = list(range(len(columns)))
    if header is not None:
        used = [at for at in used if header[at] or not _is_blank(columns[at])] or used[:1]
    while len(used) > 1 and header is None and _is_blank(columns[used[-1]]):
        used.pop()
    names = [str(at) for at in used]
    if header is not None:
        # Only the ids may go without a name, lest they share one with a column headed 0.
        names = [unguarded(header[at]) or (str(at) if at != used[0] else "") for at in used]
    grid = Grid(names, [columns[at] for at in used], textual=True, indexed=names[:1] == [""])
    if layout.titles:
        grid = grid.noting(
            "skipped_lines", f"The first {layout.titles} line(s) were skipped as a title."
        )
    return grid


def _is_blank(column: Column) -> bool:
    return not any(cells(column[:1])) and bool(matches(column, [""]).all())


def _not_text(options: TableOptions) -> InvalidInput:
    cure = Cure("To name its character set, such as cp1252 or utf-16", "encoding")
    return InvalidInput("bad_encoding", f"The file is not {options.encoding.upper()} text.", cure)


def _open_quote() -> InvalidInput:
    return InvalidInput(
        "bad_table", "A cell runs on over many lines. Look for a quote that is never closed."
    )


@contextmanager
def _lines(open_bytes: Opener, options: TableOptions) -> Iterator[Iterator[str]]:
    def checked(text: io.TextIOBase) -> Iterator[str]:
        while line := text.readline(LONGEST_LINE):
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
        with io.TextIOWrapper(open_bytes(), encoding, newline="") as text:
            yield islice(checked(text), options.skip_rows, None)
    except UnicodeError:
        raise _not_text(options) from None
    except csv.Error:
        raise _open_quote() from None


def _head(lines: Iterator[str]) -> list[str]:
    head: list[str] = []
    size = 0
    for line in islice(lines, HEAD_LINES):
        head.append(line)
        size += len(line)
        if size > HEAD_CHARACTERS and len(head) >= 5:
            break
    return head


def _read_columns(
    open_bytes: Opener, layout: Layout, options: TableOptions, limits: Limits | None, block: int
) -> list[Column]:
    # Ids and features hardly repeat, so a dictionary would save them nothing.
    plain = layout.width if limits is None else int(layout.first_varies)

    def compact(batch: pa.RecordBatch) -> list[pa.Array]:
        return [*batch.columns[:plain], *map(encoded, batch.columns[plain:])]

    blocks: list[Future[list[pa.Array]]] = []
    rows = 0
    try:
        with ThreadPoolExecutor(1) as pool:  # One block is compacted while the next is parsed.
            for batch in _batches(open_bytes, layout, options, block):
                rows += len(batch)
                check_size(rows, layout.width, options, limits)
                wait(blocks[-2:-1])
                blocks.append(pool.submit(compact, batch))
    except (pa.ArrowInvalid, UnicodeError):
        # Arrow's message quotes the row, and does not count lines as an editor does.
        if sum(1 for _ in _checked_rows(open_bytes, layout, options)):
            raise _open_quote() from None
    if not rows:
        return [pa.nulls(0, pa.string())] * layout.width

    columns = list(zip(*(block.result() for block in blocks), strict=True))
    blocks.clear()
    for position, parts in enumerate(columns):
        columns[position] = pa.chunked_array(parts) if position < plain else joined(parts)
    if {"\n", "\r"} & set(columns[-1][-1].as_py()):
        raise _open_quote()
    return list(columns)


def _batches(
    open_bytes: Opener, layout: Layout, options: TableOptions, block: int
) -> Iterator[pa.RecordBatch]:
    with open_bytes() as stream:
        text = pa.transcoding_input_stream(stream, options.encoding, "utf-8")
        names = positions(layout.width)
        yield from text_batches(text, layout.separator, names, layout.data_line, block)


def _checked_rows(open_bytes: Opener, layout: Layout, options: TableOptions) -> Iterator[list[str]]:
    """The rows of data, by Python's parser."""
    with _lines(open_bytes, options) as lines:
        rows = records(lines, layout.separator, options.skip_rows or 0)
        data = (row for row in rows if row.first_line > layout.data_line and any(row.cells))
        for number, row in enumerate(data):
            if options.transpose and not number and len(row.cells) == layout.width - 1:
                row.cells.insert(0, "")  # R leaves out the header of its row names.
            if len(row.cells) != layout.width:
                raise ragged(row, layout.width)
            yield row.cells


def _read_rows_as_columns(
    open_bytes: Opener, layout: Layout, options: TableOptions, limits: Limits | None
) -> tuple[list[str] | None, list[Column]]:
    """Arrow is slow with a million columns, so a table on its side goes through Python's parser."""
    columns = []
    for row in _checked_rows(open_bytes, layout, options):
        column = pa.array(row, pa.string())
        columns.append(encoded(column) if limits else column)
        check_size(layout.width - 1, len(columns), options, limits)
    if not columns:
        return None, []
    if not any(column[-1].as_py() for column in columns) and layout.width > 1:
        columns = [column[:-1] for column in columns]  # A trailing separator.
    head = np.array([cells(column[:HEAD_LINES]) for column in columns], object).T.tolist()
    if not decide_header(head, options.header):
        return None, columns
    return head[0], [column[1:] for column in columns]
