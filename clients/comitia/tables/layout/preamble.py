"""The marked lines with which an export starts: comments, metadata, or the sizes of a GCT file."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from comitia.protocol.errors import InvalidInput

_MARKED = re.compile(r'\s*"?([#!])')
_BLANK = re.compile(r'[\s,;|"]*')
_GCT_VERSION = re.compile(r'"?#1\.([23])[\s,;|"]*')


class Gct(NamedTuple):
    """What the first two lines of a GCT file say. Its features are in rows."""

    features: int
    annotation_columns: int
    """How many columns stand between the features' names and the first sample."""
    annotation_rows: int
    """How many rows stand between the header and the first feature."""


def read_gct_sizes(lines: Iterator[str]) -> Gct | None:
    """The layout that a GCT file states, or None if these are not the lines of one."""
    version = _GCT_VERSION.fullmatch(next(lines, ""))
    if version is None:
        return None
    sizes = [int(size) for size in re.findall(r"\d{1,9}", next(lines, ""))]
    if len(sizes) == 2:
        return Gct(sizes[0], 1 if version[1] == "2" else 0, 0)
    if len(sizes) == 4:
        return Gct(sizes[0], *sizes[2:])
    cause = "The file starts as a GCT file does, but its second line does not give the sizes."
    raise InvalidInput("bad_table", cause)


def count_comment_lines(lines: Iterator[str]) -> int:
    """How many lines at the top are marked as comments, and are too short to be the header.

    Some programs mark their header with `#`, so a full line is left to be judged with the table.
    """
    widths: dict[int, int] = {}
    for number, line in enumerate(lines):
        if _BLANK.fullmatch(line):
            continue
        marker = _MARKED.match(line)
        if marker is None:
            full = [at for at, width in widths.items() if width >= _width(line)]
            return min(full, default=number) if widths else 0
        widths[number] = _width(line) if marker[1] == "#" else 0
    return 0


def _width(line: str) -> int:
    """The number of entries that are not blank, by the separator that the line has most of."""
    separator = max("\t;,|", key=line.count)
    return sum(bool(entry.strip()) for entry in line.split(separator))
