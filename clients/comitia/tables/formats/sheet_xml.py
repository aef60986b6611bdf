"""Facts that openpyxl's streaming reader does not give, found by a search of the sheet's XML."""

import re
from typing import IO, NamedTuple

BLOCK_BYTES, OVERLAP = 2**20, 2**14
"""The blocks overlap by more than the longest formula, so that none is cut in two."""

_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
# A formula whose result is text has the type "str", and its saved result may well be empty.
_UNSAVED = re.compile(
    rb'<c r="([A-Z]+\d+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
_FILLED = re.compile(rb'<c r="([A-Z]+\d+)"[^>/]*><(?:v|is)>')


class SheetMarks(NamedTuple):
    """Cells and ranges, by references such as `B2` and `B2:C7`."""

    merged: set[str]
    unsaved_formula: str | None
    """The first formula that was never calculated."""
    last_filled: str | None
    """The last cell with a value, which shows a stray cell far below the table."""


def find_marks(xml: IO[bytes]) -> SheetMarks:
    merged: set[bytes] = set()
    unsaved, window, end = None, b"", b""
    while block := xml.read(BLOCK_BYTES):
        window = window[-OVERLAP:] + block
        merged.update(_MERGED.findall(window))
        if unsaved is None and b"<f" in window:
            unsaved = _UNSAVED.search(window)
        if b"</c>" in window:
            end = window[: window.rindex(b"</c>")][-OVERLAP:]
    filled = _FILLED.findall(end)
    return SheetMarks(
        {each.decode() for each in merged},
        unsaved[1].decode() if unsaved else None,
        filled[-1].decode() if filled else None,
    )
