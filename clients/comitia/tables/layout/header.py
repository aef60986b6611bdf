"""Whether the first row of a text table names the columns. In doubt, the table is refused."""

import re
from dataclasses import dataclass
from itertools import pairwise

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure
from comitia.tables.grid import mostly_distinct
from comitia.tables.shape import SKIP
from comitia.tables.text import NO_VALUE, as_integer, is_whole, is_word, names_ids, number

DECIDING_COLUMNS = 100


def require_verdict(rows: list[list[str]]) -> bool:
    """Whether the first row is a header. If it could be either names or data, refuse the table."""
    verdict = starts_with_header(rows)
    if verdict is None:
        cause = "The first row could be column names or data."
        cures = Cure("If it is names", "header", True), Cure("If it is data", "header", False)
        raise InvalidInput("ambiguous_header", cause, *cures, SKIP)
    return verdict


def starts_with_header(rows: list[list[str]]) -> bool | None:
    """True or False where the entries show it, and None where they could be names or data."""
    first, *below = (row[:DECIDING_COLUMNS] for row in rows)
    below = [row for row in below if len(row) == len(first) and any(row)]
    tops = [Top(entry, [row[column] for row in below]) for column, entry in enumerate(first)]
    tops = [top for top in tops if top.entry or any(top.below)]
    return _is_header(tops) if tops else False


def _shape(text: str) -> str:
    """The pattern of an entry, which is the same for `s1` and `s27`, and for `A` and `B`."""
    if len(text) == 1 and text.isalpha():
        return "A" if text.isupper() else "a"
    return re.sub(r"\d+", "9", text)


@dataclass(frozen=True)
class Top:
    """The first entry of a column, and a sample of the entries below it."""

    entry: str
    below: list[str]

    @property
    def values(self) -> set[str]:
        return set(self.below) - NO_VALUE

    @property
    def mostly_distinct(self) -> bool:
        return mostly_distinct(self.below)

    @property
    def never_recurs(self) -> bool:
        return self.entry not in NO_VALUE and as_integer(self.entry) not in map(
            as_integer, self.values
        )

    @property
    def looks_like_rest(self) -> bool:
        return _shape(self.entry) in map(_shape, self.values)

    @property
    def word_over_numbers(self) -> bool:
        # Files joined end to end repeat their header, but far less often than a label recurs.
        rare = 10 * self.below.count(self.entry) <= max(len(self.below), 10)
        others = self.values - {self.entry}
        return is_word(self.entry) and rare and bool(others) and not any(map(is_word, others))


def _is_header(tops: list[Top]) -> bool | None:
    corner = tops[0]
    has_ids = len(tops) > 1 and corner.mostly_distinct
    rest = tops[1:] if has_ids else tops
    names = [top.entry for top in rest]
    distinct = len(set(names)) == len(names)

    # The corner names the ids (`sample,...`), or is blank above them (`,a,b`).
    if corner.entry and names_ids(corner.entry) and (corner.never_recurs or len(corner.values) > 2):
        return True
    if has_ids and distinct and not corner.entry and all(names):
        return True
    # If only numbers follow the corner, the corner decides: `gene,2,3` above numeric ids is a
    # header, and `s1,2,3` above `s2` is not.
    if not any(map(is_word, names)):
        if has_ids and corner.word_over_numbers:
            return True if distinct else None
        if has_ids and is_word(corner.entry) and corner.looks_like_rest:
            return False
        return None if _numbers_could_be_names(tops) or _numbers_could_be_names(rest) else False
    # Words are names if they stand above numbers, or neither recur nor look like the entries below.
    words = [top for top in rest if is_word(top.entry)]
    if all(is_word(top.entry) or not top.entry or top.never_recurs for top in rest):
        if any(top.word_over_numbers for top in words):
            mostly_words = 2 * len(words) >= len(rest)
            return True if mostly_words and (distinct or corner.never_recurs) else None
        if all(top.never_recurs for top in words):
            # `bin.9` above `bin.1` never recurs, but it may well be the label of a cluster of one.
            numbered = any(top.looks_like_rest and "9" in _shape(top.entry) for top in words)
            return None if numbered or all(top.looks_like_rest for top in tops) else True
    # Some entries recur below, as labels do. The row is data unless half of them look like names.
    odd = sum(t.never_recurs and not (t.looks_like_rest or t.mostly_distinct) for t in words)
    return None if 2 * odd >= len(rest) or any(top.word_over_numbers for top in tops) else False


def _numbers_could_be_names(tops: list[Top]) -> bool:
    """Whether rising numbers could be a header, such as pandas's 0, 1, 2, values of k, or years."""
    values = [value for top in tops if (value := number(top.entry)) is not None]
    if len(values) < max(len(tops), 2) or any(a >= b for a, b in pairwise(values)):
        return False
    if values == list(range(len(values))):
        return True
    if all(top.never_recurs and not top.mostly_distinct for top in tops):
        return True
    if not all(map(is_whole, values)):
        return False
    row = tuple(top.entry for top in tops)
    recurs = row in zip(*(top.below for top in tops), strict=True)
    return len(values) > 2 and not recurs and len({b - a for a, b in pairwise(values)}) == 1
