"""A table's columns as numbers, however its author's locale writes them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure, Notice
from comitia.protocol.tables import TableOptions
from comitia.tables.grid import Column, Grid, as_text, leave_out, listed, quoted
from comitia.tables.text import NO_VALUE, number

Values = NDArray[np.floating[Any]]

_SPACES = " \u00a0\u202f'"
_GROUPED = r"^[+-]?[1-9]\d{{0,2}}([{0}]\d{{3}})+([{1}]\d*)?$"
_PLAIN = r"^[+-]?(\d+[{0}]?\d*|[{0}]\d+)([eE][+-]?\d+)?$|^[+-]?[iI]nf(inity)?$"


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """`values` is objects x features, all finite: an array, or a SciPy sparse matrix."""

    values: Any
    names: list[str]
    ids: pa.Array | None = None
    notices: list[Notice] = field(default_factory=list)
    id_column: str | None = None


def to_numbers(grid: Grid, options: TableOptions) -> Values:
    """The grid's values, with NaN in the gaps."""
    words = [str(code) for code in options.missing or []]
    gaps = pa.array([*NO_VALUE, *words])
    values = np.empty((len(grid), len(grid.names)), order="F")
    texts: dict[int, Column] = {}
    for position, column in enumerate(grid.columns):
        kind = column.type
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
            values[:, position] = column.cast(pa.float64(), safe=False)
        else:
            texts[position] = as_text(column)

    mark = options.decimal or _find_decimal_mark(grid, texts)
    for position, text in texts.items():
        filled = pc.if_else(pc.is_in(text, gaps), pa.scalar(None, pa.string()), text)
        values[:, position] = _parsed(filled, mark, grid, position)
    return values


def without_gaps(
    values: Values, names: list[str], options: TableOptions, grid: Grid | None = None
) -> tuple[Values, list[Notice]]:
    """Refuse gaps and infinities, or fill the gaps if asked. The input is never changed."""
    codes = [float(v) for code in options.missing or [] if (v := number(str(code))) is not None]
    if codes:
        values = np.where(np.isin(values, codes), np.nan, values)
    suspects = np.flatnonzero(~np.isfinite(values.sum(axis=0)))
    if not len(suspects):
        return values, []

    values = values.copy()
    for position in suspects:
        column = values[:, position]
        gaps, name, cures = np.isnan(column), names[position], []
        if np.isinf(column).any():
            faults, fault = np.isinf(column), "is infinite"
        elif gaps.all():
            faults, fault = gaps, "and every other row is empty"
        elif gaps.any() and not options.impute:
            faults, fault = gaps, f"has no value ({gaps.sum():,} gap(s) in that column)"
            cures = [Cure("To fill gaps with the column's median", "impute", True)]
        else:
            column[gaps] = np.median(column[~gaps])
            continue
        row = int(faults.argmax()) + 1 if grid is None else grid.row_number(faults.argmax())
        cause = f"In column {quoted(name)}, row {row} {fault}."
        raise InvalidInput("feature_gap", cause, *cures, leave_out(name), row=row, column=name)
    message = f"Gaps were filled with the median in {listed([names[p] for p in suspects])}."
    return values, [Notice.of("imputed", message)] if options.impute else []


def _any(text: Column, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(text, pattern)).as_py())


def _find_decimal_mark(grid: Grid, texts: dict[int, Column]) -> str:
    """One mark holds for the whole table: 1,5 or 1.5 anywhere settles what 1,234 means."""
    doubtful = None
    for position, text in texts.items():
        commas = text.filter(pc.match_substring(text, ","))
        if not len(commas):
            continue
        could_group = pc.match_substring_regex(commas, _GROUPED.format(",", "."))
        if _any(commas.filter(pc.invert(could_group)), rf"^[+-]?[\d.{_SPACES}]*,\d+([eE].*)?$"):
            return ","
        if doubtful is None and pc.any(could_group).as_py():
            doubtful = position
    points = r"^[+-]?([\d,]*\.(\d{1,2}|\d{4,})|(0|[\d,]{4,})\.\d+|\d+,\d{3},[\d,]+)$"
    if doubtful is None or any(_any(text, points) for text in texts.values()):
        return "."
    name = grid.names[doubtful]
    cause = f"In column {quoted(name)}, a comma could mark decimals or thousands."
    cures = Cure("For decimals", "decimal", ","), Cure("For thousands", "decimal", ".")
    raise InvalidInput("ambiguous_decimal", cause, *cures, column=name)


def _parsed(text: Column, mark: str, grid: Grid, position: int) -> Column:
    if mark == ".":
        try:
            return text.cast(pa.float64())
        except pa.ArrowInvalid:
            pass
    grouping = _SPACES + ("," if mark == "." else ".")
    text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    grouped = pc.match_substring_regex(text, _GROUPED.format(grouping, mark))
    text = pc.if_else(grouped, pc.replace_substring_regex(text, f"[{grouping}]", ""), text)
    valid = pc.match_substring_regex(text, _PLAIN.format(mark)).fill_null(True)
    if not pc.all(valid).as_py():
        row, name = grid.row_number(np.argmin(valid)), grid.names[position]
        cause = f"Row {row} of column {quoted(name)} is not a number"
        cause += " with a decimal comma." if mark == "," else "."
        cures = Cure("If it holds the ids", "id_column", name), Cure("For a gap", "missing")
        raise InvalidInput("text_feature", cause, leave_out(name), *cures, row=row, column=name)
    return pc.replace_substring(text, ",", ".").cast(pa.float64())
