"""What a caller may give as a table, and what the table is read for."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeAlias

from comitia.protocol.limits import Limits
from comitia.protocol.tables import Format


class Shaped(Protocol):
    """An array, a sparse matrix, a data frame, a series, an AnnData or a table read already."""

    @property
    def shape(self) -> tuple[int, ...]: ...


Source: TypeAlias = (
    str | os.PathLike[str] | bytes | memoryview | Sequence[Any] | Mapping[Any, Any] | Shaped
)
"""A path, "-" for standard input, a file's bytes, a list of rows, or a table in memory.

Labels may also be a list or dict of paths, series, mappings or committees, to be joined by id.
"""

ANY_SIZE = Limits(max_objects=2**31, max_members=2**31, max_body_bytes=2**50)
"""The limits for reading on the client. The engine applies its own limits afterwards."""


@dataclass(frozen=True)
class Purpose:
    """What a table is read for. The caller's options say how to read it."""

    content: Literal["labels", "features"]
    limits: Limits = ANY_SIZE
    format: Format | None = None
    """The format that an upload states. Without one, the first bytes tell the format."""
    uploaded: bool = False
    """Whether the service is reading, so that no refusal may repeat a value."""
    joining: bool = False
    """Whether the table is one of several that are to be joined by id."""
    known_columns: int | None = None
    """For further rows of an earlier table: how many columns of data that table had."""

    @property
    def is_features(self) -> bool:
        return self.content == "features"


FEATURES = Purpose("features")
