"""Telling numbers from categories, and turning a grid of either into a matrix."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from comitia.labelspace.arrays import Floats, Integers
from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure
from comitia.protocol.tables import TableOptions
from comitia.tables.faults import MOST_FAULTS, gathering, refuse
from comitia.tables.feature_table import FeatureColumn
from comitia.tables.features.numbers import parse_numbers
from comitia.tables.grid import (
    Column,
    Grid,
    as_text,
    encoded,
    is_numeric,
    leave_out,
    quoted,
    strings,
)
from comitia.tables.layout.decimal_mark import find_decimal_mark
from comitia.tables.names import find
from comitia.tables.text import (
    MOST_CATEGORIES,
    NO_VALUE,
    canonical,
    category,
    could_be_categories,
)

JUDGED_ROWS = 1_000
UNSEEN, _GAP = -1, -2


def encode_grid(
    grid: Grid, options: TableOptions, known: list[FeatureColumn] | None, faults: list[InvalidInput]
) -> tuple[Floats, list[FeatureColumn], NDArray[np.bool_]]:
    """The matrix with NaN in the gaps, its columns, and the rows with an unknown category.

    One refusal lists the faults of all the columns, after the `faults` that are known already.
    """
    unordered = set() if known else set(find(grid.names, options.categories, "categories"))
    columns, texts, numeric = [], {}, {}
    for at, (name, column) in enumerate(zip(grid.names, grid.columns, strict=True)):
        if not is_numeric(column) or at in unordered or (known and known[at].categories):
            texts[at] = with_gaps(column, options)
        columns.append(known[at] if known else FeatureColumn(name))
        if not known and at in texts and (at in unordered or holds_categories(column, texts[at])):
            with gathering(faults):
                spelled = spelled_categories(texts[at], name)
                columns[at] = FeatureColumn(
                    name, list(spelled), None, at in unordered, list(spelled.values())
                )
        elif at in texts and not columns[at].categories:
            numeric[at] = texts[at]

    mark = options.decimal or find_decimal_mark(grid, numeric)
    starts = np.cumsum([0, *(len(column.names) for column in columns)])
    values, unseen = np.empty((len(grid), starts[-1]), order="F"), np.zeros(len(grid), np.bool_)
    for at, column in enumerate(columns):
        if column.categories:
            codes = category_codes(texts[at], column.categories)[:, None]
            indicators = codes == np.arange(len(column.categories))
            values[:, starts[at] : starts[at + 1]] = np.where(codes == _GAP, np.nan, indicators)
            unseen |= codes[:, 0] == UNSEEN
        elif at in numeric and len(faults) < MOST_FAULTS:
            with gathering(faults):
                values[:, starts[at]] = parse_numbers(texts[at], mark, grid, at)
        elif at not in texts:
            values[:, starts[at]] = grid.columns[at]
    refuse(faults, uploaded=False)
    return values, columns, unseen


def with_gaps(column: Column, options: TableOptions) -> Column:
    """The column as text, with a null for each entry that means "no value"."""
    text, gaps = as_text(column), pa.array([*NO_VALUE, *map(str, options.missing or [])])
    return pc.if_else(pc.is_in(text, gaps), pa.scalar(None, pa.string()), text)


def category_codes(text: Column, categories: list[str]) -> Integers:
    """Each row's position among the categories, or else `UNSEEN` or `_GAP`."""
    coded = encoded(text)
    places = {word: place for place, word in enumerate(categories)}
    codes = [places.get(word, UNSEEN) if word else _GAP for word in _words(coded.dictionary)]
    return np.asarray(np.array(codes)[coded.indices.to_numpy()])


def holds_categories(column: Column, text: Column) -> bool:
    """Whether most values are words. A few words among numbers, such as `<5`, are refused later."""
    if pa.types.is_boolean(column.type):
        return bool(text.null_count < len(text))
    given = text.drop_null()[:JUDGED_ROWS]
    numbers = pc.match_substring_regex(given, r"^[\pP\pS]?[\d.,'\pZ]*\d\.?([eE][+-]?\d+)?[)-]?$")
    return bool(len(given) and 2 * pc.sum(numbers).as_py() < len(given))


def spelled_categories(text: Column, name: str) -> dict[str, str]:
    """The column's categories in order, each with its first spelling. Too many are refused."""
    distinct = pc.unique(text.drop_null())
    first = {
        category(entry): entry for entry in reversed(strings(distinct[: 10 * MOST_CATEGORIES]))
    }
    if not could_be_categories(len(first), len(text) - text.null_count):
        cause = (
            f"Column {quoted(name)} holds text with {len(distinct):,} different values, which is "
            f"too many for categories: they must repeat, and be at most {MOST_CATEGORIES}."
        )
        cure = Cure("If it holds the ids", "id_column", name)
        raise InvalidInput("text_feature", cause, leave_out(name), cure, column=name)
    return {word: canonical(first[word]) for word in sorted(first)}


def _words(values: Column) -> list[str]:
    return [category(entry) for entry in strings(values)]
