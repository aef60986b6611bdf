"""A request's body, as the API leaves it for a worker."""

from dataclasses import dataclass
from pathlib import Path

SMALL_BYTES = 8 * 2**20
"""A task with no more input than this counts as small."""


@dataclass(frozen=True)
class Body:
    path: Path
    media_type: str
    query: list[tuple[str, str]]

    @property
    def small(self) -> bool:
        return self.path.stat().st_size <= SMALL_BYTES
