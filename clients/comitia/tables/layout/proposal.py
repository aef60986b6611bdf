"""What the layout stage hands to the readers."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

from comitia.protocol.messages import Notice
from comitia.protocol.tables import TableOptions
from comitia.tables.grid import Grid


class Proposal(NamedTuple):
    """The caller's options with the open ones settled, and what to tell the caller about that."""

    options: TableOptions
    notices: tuple[Notice, ...] = ()

    @classmethod
    def of(cls, options: TableOptions, *notices: Notice, **settled: Any) -> Self:
        return cls(options.model_copy(update=settled), notices)

    def noted_on(self, grid: Grid) -> Grid:
        return replace(grid, notices=[*grid.notices, *self.notices])
