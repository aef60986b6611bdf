"""Features that come as a matrix, which may be sparse, with the names of its rows and columns."""

from typing import Any, NamedTuple

from comitia.tables.grid import Grid


class MatrixWithNames(NamedTuple):
    matrix: Any
    objects: Grid
    """What is known of each row. The first column holds the ids."""
    names: list[str]
