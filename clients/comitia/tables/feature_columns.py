"""What each column of features is, a number or a category, and what stands in its gaps."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure, Notice
from comitia.protocol.tables import TableOptions
from comitia.tables.grid import Column, Grid, as_text, cells, encoded, leave_out, listed, quoted
from comitia.tables.numbers import find_decimal_mark, parse_numbers
from comitia.tables.text import NO_VALUE, canonical, folded, number

Values = NDArray[np.floating[Any]]

MOST_CATEGORIES = 100
JUDGED_ROWS = 1_000
MEDIAN_VALUES = 2**22


@dataclass(frozen=True)
class FeatureColumn:
    name: str
    categories: list[str] | None = None
    """In lower case, since `Male` and `male` are one."""
    fill: list[float] | None = None
    """What stands in a gap: the median, or each category's share."""

    @property
    def names(self) -> list[str]:
        return [f"{self.name}={each}" for each in self.categories or []] or [self.name]


def encode_grid(
    grid: Grid, options: TableOptions, like: list[FeatureColumn] | None
) -> tuple[Values, list[FeatureColumn], NDArray[np.bool_]]:
    """The values with NaN in the gaps, the columns, and the rows with a category unlike `like`."""
    gaps = pa.array([*NO_VALUE, *(str(code) for code in options.missing or [])])
    columns, texts, numeric = [], {}, {}
    for at, (name, column) in enumerate(zip(grid.names, grid.columns, strict=True)):
        typed = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
        if not typed or (like and like[at].categories):
            text = as_text(column)
            texts[at] = pc.if_else(pc.is_in(text, gaps), pa.scalar(None, pa.string()), text)
        if like is not None:
            columns.append(like[at])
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
            coded, known = encoded(texts[at]), {word: c for c, word in enumerate(column.categories)}
            codes = np.array(
                [known.get(word, -1) if word else -2 for word in _words(coded.dictionary)]
            )
            codes = codes[coded.indices.to_numpy()][:, None]
            values[:, starts[at] : starts[at + 1]] = np.where(
                codes == -2, np.nan, codes == np.arange(len(known))
            )
            unseen |= codes[:, 0] == -1
        else:
            parsed = parse_numbers(texts[at], mark, grid, at) if at in texts else grid.columns[at]
            values[:, starts[at]] = parsed.cast(pa.float64(), safe=False)
    return values, columns, unseen


def fill_gaps(
    values: Values,
    columns: list[FeatureColumn],
    options: TableOptions,
    grid: Grid | None = None,
    *,
    known: bool,
) -> tuple[Values, list[FeatureColumn], list[Notice], Values | None]:
    """Unless the columns' fills are `known`, find them too. The input is never changed.

    Returns the values, the columns, a notice, and each row's share of columns that had a value.
    """
    owners = np.repeat(np.arange(len(columns)), [len(column.names) for column in columns])
    is_number = np.array([not column.categories for column in columns])[owners]
    codes = [float(v) for code in options.missing or [] if (v := number(str(code))) is not None]
    if codes:
        values = np.where(np.isin(values, codes) & is_number, np.nan, values)
    suspects = np.flatnonzero(~np.isfinite(values.sum(axis=0)))
    if known:
        fills = np.array(
            [fill for column in columns for fill in column.fill or [0.0] * len(column.names)]
        )
    else:
        # Every column gets one, since new rows may have gaps where these have none.
        sample = values[:: values.size // MEDIAN_VALUES + 1]
        fills = np.where(is_number, np.median(sample, axis=0), sample.mean(axis=0))

    values = values.copy() if len(suspects) else values
    lacking, empty = np.zeros(len(values) if len(suspects) else 0, np.float32), 0.0
    for at in suspects:
        column, name = values[:, at], columns[owners[at]].name
        if (infinite := np.isinf(column)).any():
            row = int(infinite.argmax()) + 1 if grid is None else grid.row_number(infinite.argmax())
            cause = f"In column {quoted(name)}, row {row} is infinite. Correct it."
            raise InvalidInput("feature_gap", cause, leave_out(name), row=row, column=name)
        gaps = np.isnan(column)
        if not known:
            rest = column[~gaps]
            fills[at] = (np.median if is_number[at] else np.mean)(rest) if len(rest) else 0
        column[gaps] = fills[at]
        share = 1 / len(columns[owners[at]].names)
        if known or not gaps.all():
            lacking += share * gaps
        else:
            empty += share

    if not known:
        parts = np.split(fills, np.flatnonzero(np.diff(owners)) + 1)
        columns = [replace(c, fill=part.tolist()) for c, part in zip(columns, parts, strict=True)]
    filled = listed([columns[owner].name for owner in np.unique(owners[suspects])])
    cause = f"Gaps were filled with the column's median, or its categories' shares, in {filled}."
    if not len(suspects):
        return values, columns, [], None
    given = 1 - lacking / np.float32(max(len(columns) - empty, 1))
    return values, columns, [Notice.of("imputed", cause)], given


def _holds_categories(column: Column, text: Column) -> bool:
    """Words among numbers, such as `<5`, are a fault to be named, and make no category of them."""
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
    return " ".join(folded(canonical(text)).split())


def _words(values: Column) -> list[str]:
    return [category(cell) for cell in cells(values)]
