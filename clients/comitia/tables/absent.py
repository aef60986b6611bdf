"""Keeping a library from importing an optional one that costs time and is of no use here."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Absent:
    """For `sys.meta_path`: an import hook under which one module seems not to be installed."""

    module: str

    def find_spec(self, name: str, *_where: object, **_more: object) -> None:
        if name == self.module:
            raise ModuleNotFoundError(name=name)
