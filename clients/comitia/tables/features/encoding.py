"""Telling numbers from categories, and turning a grid of either into a matrix."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from comitia.labelspace.arrays import Floats, Integers
from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure
from comitia.protocol.tables import TableOptions
from comitia.tables.feature_table import FeatureColumn
from comitia.tables.features.numbers import parse_numbers
from comitia.tables.grid import Column, Grid, as_text, encoded, leave_out, quoted, strings
from comitia.tables.layout.decimal_mark import find_decimal_mark
from comitia.tables.names import find
from comitia.tables.text import NO_VALUE, canonical, folded

MOST_CATEGORIES = 100
JUDGED_ROWS = 1_000
_UNSEEN, _GAP = -1, -2


def encode_grid(
    grid: Grid, options: TableOptions, known: list[FeatureColumn] | None
) -> tuple[Floats, list[FeatureColumn], NDArray[np.bool_]]:
    """The matrix with NaN in the gaps, its columns, and the rows with an unknown category."""
    gaps = pa.array([*NO_VALUE, *(str(code) for code in options.missing or [])])
    unordered = set() if known else set(find(grid.names, options.categories, "categories"))
    columns, texts, numeric = [], {}, {}
    for at, (name, column) in enumerate(zip(grid.names, grid.columns, strict=True)):
        typed = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
        if not typed or at in unordered or (known and known[at].categories):
            text = as_text(column)
            texts[at] = pc.if_else(pc.is_in(text, gaps), pa.scalar(None, pa.string()), text)
        if known is not None:
            columns.append(known[at])
        elif at in unordered:
            columns.append(FeatureColumn(name, _categories(texts[at], name), unordered=True))
        elif typed or not _holds_categories(column, texts[at]):
            columns.append(FeatureColumn(name))
        else:
            columns.append(FeatureColumn(name, _categories(texts[at], name)))
        if at in texts and not columns[-1].categories:
            numeric[at] = texts[at]

    mark = options.decimal or find_decimal_mark(grid, numeric)
    starts = np.cumsum([0, *(len(column.names) for column in columns)])
    values, unseen = np.empty((len(grid), starts[-1]), order="F"), np.zeros(len(grid), np.bool_)
    for at, column in enumerate(columns):
        if column.categories:
            codes = _category_codes(texts[at], column.categories)[:, None]
            indicators = codes == np.arange(len(column.categories))
            values[:, starts[at] : starts[at + 1]] = np.where(codes == _GAP, np.nan, indicators)
            unseen |= codes[:, 0] == _UNSEEN
        else:
            parsed = parse_numbers(texts[at], mark, grid, at) if at in texts else grid.columns[at]
            values[:, starts[at]] = parsed.cast(pa.float64(), safe=False)
    return values, columns, unseen


def _category_codes(text: Column, categories: list[str]) -> Integers:
    """Each row's position among the categories, or else `_UNSEEN` or `_GAP`."""
    coded = encoded(text)
    places = {word: place for place, word in enumerate(categories)}
    codes = [places.get(word, _UNSEEN) if word else _GAP for word in _words(coded.dictionary)]
    return np.asarray(np.array(codes)[coded.indices.to_numpy()])


def _holds_categories(column: Column, text: Column) -> bool:
    """Whether most values are words. A few words among numbers, such as `<5`, are refused later."""
    if pa.types.is_boolean(column.type):
        return bool(text.null_count < len(text))
    given = text.drop_null()[:JUDGED_ROWS]
    numbers = pc.match_substring_regex(given, r"^[\pP\pS]?[\d.,'\pZ]*\d\.?([eE][+-]?\d+)?$")
    return bool(len(given) and 2 * pc.sum(numbers).as_py() < len(given))


def _categories(text: Column, name: str) -> list[str]:
    distinct = pc.unique(text.drop_null())
    words = sorted(set(_words(distinct[: 10 * MOST_CATEGORIES])))
    if len(words) > min(MOST_CATEGORIES, max((len(text) - text.null_count) / 2, 3)):
        cause = (
            f"Column {quoted(name)} holds text with {len(distinct):,} different values, which is "
            f"too many for categories: they must repeat, and be at most {MOST_CATEGORIES}."
        )
        cure = Cure("If it holds the ids", "id_column", name)
        raise InvalidInput("text_feature", cause, leave_out(name), cure, column=name)
    return words


def category(text: str) -> str:
    """The one spelling under which a category is compared and stored."""
    return " ".join(folded(canonical(text)).split())


def _words(values: Column) -> list[str]:
    return [category(entry) for entry in strings(values)]
