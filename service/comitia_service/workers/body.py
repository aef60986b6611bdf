"""A request's body, as the API leaves it for a worker, and a guess at the work that it holds."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from comitia.protocol.requests import CSV, JSON, NPY

SMALL_BYTES = 8 * 2**20
"""No more input than this is quick to parse."""
BRIEF_WORK = 2**25
"""About a second of one core."""

_HEAD_BYTES = 2**16
_SAMPLE = 2_000
_SAMPLED_COST = 64
_USUAL_MEMBERS = 100


@dataclass(frozen=True)
class Body:
    path: Path
    media_type: str
    query: list[tuple[str, str]]

    @property
    def small(self) -> bool:
        return self.path.stat().st_size <= SMALL_BYTES

    @property
    def brief(self) -> bool:
        """The pool corrects this guess if it is wrong."""
        return self.small and self.work <= BRIEF_WORK

    @cached_property
    def work(self) -> int:
        """In passes over one label. Those of the sample that the default fits cost far more."""
        objects, members = self._shape()
        return members * (objects + _SAMPLED_COST * min(objects, _SAMPLE))

    def _shape(self) -> tuple[int, int]:
        """Roughly, from the first bytes: parsing is for a worker."""
        size = self.path.stat().st_size
        with self.path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        if self.media_type == NPY and (shape := re.search(rb"\((\d{1,9}), (\d{1,9})\)", head)):
            return int(shape[1]), int(shape[2])
        if self.media_type not in (CSV, JSON):
            return size // _USUAL_MEMBERS + 1, _USUAL_MEMBERS
        rows = head.count(b"]" if self.media_type == JSON else b"\n") + 1
        cells = max(map(head.count, (b",", b"\t", b";"))) + rows
        return rows * size // max(1, len(head)), cells // rows


def is_document(body: Body) -> bool:
    """Whether it holds its own options. A bare JSON array of rows is a table like any other."""
    if body.media_type != JSON:
        return False
    with body.path.open("rb") as file:
        return not file.read(_HEAD_BYTES).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[")
