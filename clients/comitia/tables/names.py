"""Which columns an option names."""

import difflib
from collections import Counter
from fnmatch import fnmatchcase

from comitia.protocol.errors import InvalidInput
from comitia.tables.grid import listed, quoted
from comitia.tables.text import names_ids

_TAKE_PATTERNS = ("columns", "exclude", "categories", "annotate")


def terms(names: list[str], given: list[str]) -> list[str]:
    """The option's items, split at commas, unless a column has an item's whole text as its name."""
    return [part for term in given for part in ([term] if _equal(names, term) else term.split(","))]


def without_term(given: list[str], term: str) -> list[str]:
    """The option's items without this one, which may be joined to others by commas."""
    items = (item.split(",") if term in item.split(",") else [item] for item in given)
    return [part for parts in items for part in parts if part != term]


def matching(names: list[str], term: str) -> list[int]:
    """The columns with this name, or else those that match it as a pattern such as `res.*`.

    A pattern never matches a column that is named like ids.
    """
    return _equal(names, term) or [
        position
        for position, name in enumerate(names)
        if fnmatchcase(name.casefold(), term.strip().casefold()) and not names_ids(name)
    ]


def find(names: list[str], given: list[str], option: str) -> list[int]:
    """The positions of the columns that `option` names. Each term must name at least one."""
    found = []
    for term in terms(names, given):
        positions = (matching if option in _TAKE_PATTERNS else _equal)(names, term)
        if not positions:
            likely = difflib.get_close_matches(term[:100], [name[:100] for name in names], 1)
            hint = f"Did you mean {quoted(likely[0])}?" if likely else f"It has {listed(names)}."
            cause = f"The table has no such column as {quoted(term)}. {hint}"
            raise InvalidInput("unknown_column", cause, column=term, option=option)
        found += positions
    return found


def chosen(names: list[str], columns: list[str], exclude: list[str]) -> list[int]:
    """The positions that `columns` and `exclude` leave, in the order of `columns`."""
    unused = set(find(names, exclude, "exclude"))
    named = find(names, columns, "columns") or range(len(names))
    return [position for position in dict.fromkeys(named) if position not in unused]


def _equal(names: list[str], term: str) -> list[int]:
    """The columns with exactly this name, or else with this name in any letter case."""
    term = term.strip()
    return [p for p, name in enumerate(names) if name.strip() == term] or [
        p for p, name in enumerate(names) if name.strip().casefold() == term.casefold()
    ]


def made_unique(names: list[str]) -> list[str]:
    """Genes may repeat or lack a symbol. A repeat gets a number, as in R's `make.unique`."""
    seen: Counter[str] = Counter()
    unique = []
    for name in (name or "NA" for name in names):
        unique.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return unique
