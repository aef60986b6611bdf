"""Whether the first row of a text table names the columns. In doubt, the table is refused."""

import re
from dataclasses import dataclass
from itertools import pairwise

from comitia.tables.grid import MOSTLY
from comitia.tables.text import NO_VALUE, as_integer, is_whole, is_word, names_ids, number


def _shape(text: str) -> str:
    """What `s1` shares with `s27`, and `A` with `B`."""
    if len(text) == 1 and text.isalpha():
        return "A" if text.isupper() else "a"
    return re.sub(r"\d+", "9", text)


@dataclass(frozen=True)
class Top:
    """The first cell of a column, and a sample of the cells below it."""

    cell: str
    below: list[str]

    @property
    def values(self) -> set[str]:
        return set(self.below) - NO_VALUE

    @property
    def mostly_distinct(self) -> bool:
        return len(self.values) > MOSTLY * sum(cell not in NO_VALUE for cell in self.below)

    @property
    def never_recurs(self) -> bool:
        return self.cell not in NO_VALUE and as_integer(self.cell) not in map(
            as_integer, self.values
        )

    @property
    def looks_like_rest(self) -> bool:
        return _shape(self.cell) in map(_shape, self.values)

    @property
    def word_over_numbers(self) -> bool:
        # Files joined end to end repeat their header, but far less often than a label recurs.
        rare = 10 * self.below.count(self.cell) <= max(len(self.below), 10)
        others = self.values - {self.cell}
        return is_word(self.cell) and rare and bool(others) and not any(map(is_word, others))


def is_header(tops: list[Top]) -> bool | None:
    """True or False where the cells show it; None where they could be names or data."""
    corner = tops[0]
    has_ids = len(tops) > 1 and corner.mostly_distinct
    rest = tops[1:] if has_ids else tops
    names = [top.cell for top in rest]
    distinct = len(set(names)) == len(names)

    # The corner names the ids (`sample,...`), or is blank above them (`,a,b`).
    if corner.cell and names_ids(corner.cell) and (corner.never_recurs or len(corner.values) > 2):
        return True
    if has_ids and distinct and not corner.cell and all(names):
        return True
    # Only numbers follow the corner: `gene,2,3` above numeric ids is a header, `s1,2,3` is not.
    if not any(map(is_word, names)):
        if has_ids and corner.word_over_numbers:
            return True if distinct else None
        if has_ids and is_word(corner.cell) and corner.looks_like_rest:
            return False
        return None if _numbers_could_be_names(tops) or _numbers_could_be_names(rest) else False
    # Words are names if they stand above numbers, or neither recur nor look like the cells below.
    words = [top for top in rest if is_word(top.cell)]
    if all(is_word(top.cell) or not top.cell or top.never_recurs for top in rest):
        if any(top.word_over_numbers for top in words):
            mostly_words = 2 * len(words) >= len(rest)
            return True if mostly_words and (distinct or corner.never_recurs) else None
        if all(top.never_recurs for top in words):
            # `bin.9` above `bin.1` may well be a cluster of one, whatever its id looks like.
            numbered = any(top.looks_like_rest and "9" in _shape(top.cell) for top in words)
            return None if numbered or all(top.looks_like_rest for top in tops) else True
    # Some cells recur below, as labels do. The row is data unless half of them look like names.
    odd = sum(t.never_recurs and not (t.looks_like_rest or t.mostly_distinct) for t in words)
    return None if 2 * odd >= len(rest) or any(top.word_over_numbers for top in tops) else False


def _numbers_could_be_names(tops: list[Top]) -> bool:
    """pandas names columns 0, 1, 2; people name them by k, by resolution or by year."""
    values = [value for top in tops if (value := number(top.cell)) is not None]
    if len(values) < max(len(tops), 2) or any(a >= b for a, b in pairwise(values)):
        return False
    if values == list(range(len(values))):
        return True
    if all(top.never_recurs and not top.mostly_distinct for top in tops):
        return True
    if not all(map(is_whole, values)):
        return False
    row = tuple(top.cell for top in tops)
    recurs = row in zip(*(top.below for top in tops), strict=True)
    return len(values) > 2 and not recurs and len({b - a for a, b in pairwise(values)}) == 1
