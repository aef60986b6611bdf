"""Rows below the header that still describe the columns: units, questions or sub-headings."""

from comitia.tables.grid import mostly_distinct
from comitia.tables.layout.header import DECIDING_COLUMNS, Top
from comitia.tables.text import NO_VALUE, is_word, number

MOST_ROWS = 10
FEWEST_DATA_ROWS = 5
FEWEST_CATEGORICAL = 5
"""Without numbers, it takes this many columns of categories to show that a row is not data."""


def count_extra_header_rows(rows: list[list[str]]) -> int:
    """How many of these rows, which follow the header and are equally wide, are not data."""
    most = min(MOST_ROWS, len(rows) // 2)
    # The rows beyond those that could be headings show what each column holds.
    data = [row[:DECIDING_COLUMNS] for row in rows[most:]]
    if len(data) < FEWEST_DATA_ROWS:
        return 0
    columns = [list(column) for column in zip(*data, strict=True)]
    count = 0
    while count < most and _is_heading(list(map(Top, rows[count], columns))):
        count += 1
    return count


def _is_heading(tops: list[Top]) -> bool:
    """Whether a row is a heading. Each of `tops` is one of its entries, with the data below it.

    The row is data if anything in it fits its column: an id like the others, a number among
    numbers, or a category that recurs. Otherwise it is a heading if it has no id, or if it has
    words above at least half of the columns of numbers.
    """
    corner = tops[0]
    has_ids = corner.mostly_distinct and all(map(is_word, corner.values))
    numeric = [top for top in tops if top.values and not any(map(is_word, top.values))]
    categorical = [top for top in tops if top not in numeric and not mostly_distinct(top.below)]
    if not any(top.entry for top in tops) or (has_ids and corner.looks_like_rest):
        return False
    if any(number(top.entry) is not None for top in numeric):
        return False
    if any(top.entry in top.values for top in categorical):
        return False
    if has_ids and not corner.entry:
        return bool(numeric)
    judged = numeric or (categorical if len(categorical) >= FEWEST_CATEGORICAL else [])
    # An entry with a digit, such as `<5` or `2O.1`, is more likely a value that was mistyped.
    words = [top for top in judged if top.entry not in NO_VALUE and not _is_near_number(top.entry)]
    return len(words) >= max(2, len(judged) / 2)


def _is_near_number(entry: str) -> bool:
    return 2 * sum(map(str.isdigit, entry)) >= len(entry)
