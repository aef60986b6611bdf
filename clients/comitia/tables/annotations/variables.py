"""The columns of a table of annotations as variables: numbers, categories, or survival times."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from comitia.labelspace.arrays import Floats, Mask, Positions
from comitia.protocol.errors import InvalidInput
from comitia.protocol.tables import TableOptions
from comitia.tables.features.encoding import (
    UNSEEN,
    category_codes,
    holds_categories,
    spelled_categories,
    with_gaps,
)
from comitia.tables.features.gaps import missing_numbers
from comitia.tables.features.numbers import parse_numbers
from comitia.tables.grid import Grid, is_plain, quoted, strings
from comitia.tables.layout.decimal_mark import find_decimal_mark

MANY_CATEGORIES = 8
"""A figure has colours for only so many categories. If there are more, the commonest come first."""
_EVENTS = {"0": 0, "1": 1, "false": 0, "true": 1}


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    values: Floats
    """A number or a position among `categories` for each object, with NaN for no value."""
    categories: list[str] | None = None

    def take(self, rows: Positions) -> Self:
        """The values in these rows, where -1 stands for an object that has no row."""
        return replace(self, values=np.append(self.values, np.nan)[rows])


class FollowUp(NamedTuple):
    """Right-censored survival times."""

    time: Variable
    event: Variable
    """1 where the event happened at that time, and 0 where follow-up ended without it."""


def read_variable(grid: Grid, at: int, options: TableOptions, *, as_categories: bool) -> Variable:
    """A column of words, or of only two different numbers, holds categories."""
    name = grid.names[at]
    if not is_plain(grid, at):
        raise InvalidInput(
            "bad_annotation", f"Column {quoted(name)} holds neither numbers nor text."
        )
    text = with_gaps(grid.columns[at], options)
    is_factor = not grid.textual and pa.types.is_dictionary(grid.columns[at].type)
    if not (as_categories or is_factor or holds_categories(grid.columns[at], text)):
        numbers = read_numbers(grid, at, options)
        if len(np.unique(numbers.values[~np.isnan(numbers.values)])) != 2:
            return numbers
    spelled = spelled_categories(text, name)
    words = sorted(spelled, key=_natural_order)
    codes = category_codes(text, words)
    if len(words) > MANY_CATEGORIES:
        order = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")
        words = [words[position] for position in order]
        codes = category_codes(text, words)
    return Variable(name, np.where(codes < 0, np.nan, codes), [spelled[word] for word in words])


def _natural_order(word: str) -> list[tuple[int, str]]:
    """A key under which `stage 2` comes before `stage 10`."""
    return [(len(part) * part.isdecimal(), part) for part in re.split(r"(\d+)", word)]


def read_numbers(grid: Grid, at: int, options: TableOptions) -> Variable:
    text = with_gaps(grid.columns[at], options)
    mark = options.decimal or find_decimal_mark(grid, {at: text})
    values = np.asarray(parse_numbers(text, mark, grid, at), np.float64)
    values = np.where(np.isin(values, missing_numbers(options)), np.nan, values)
    _refuse_first(np.isinf(values), grid, at, "is infinite", "bad_annotation")
    return Variable(grid.names[at], values)


def read_times(grid: Grid, at: int, options: TableOptions) -> Variable:
    """Numbers in any one unit. Durations are read as days."""
    column = grid.columns[at]
    if pa.types.is_duration(column.type):
        days = column.to_numpy(zero_copy_only=False) / np.timedelta64(1, "D")
        times = Variable(grid.names[at], days)
    else:
        try:
            times = read_numbers(grid, at, options)
        except InvalidInput as error:
            cause = f"{error.message.cause} A time is a number, such as days since diagnosis."
            raise InvalidInput("bad_survival", cause, row=error.row, column=error.column) from None
    _refuse_first(times.values < 0, grid, at, "is a negative time", "bad_survival")
    return times


def read_events(grid: Grid, at: int, options: TableOptions) -> Variable:
    codes = category_codes(with_gaps(grid.columns[at], options), list(_EVENTS))
    fault = "is not an event. Write 1 if the event happened, and 0 if the time is censored"
    _refuse_first(codes == UNSEEN, grid, at, fault, "bad_survival")
    events = np.array([*_EVENTS.values()])[codes]
    return Variable(grid.names[at], np.where(codes < 0, np.nan, events))


def _refuse_first(is_faulty: Mask, grid: Grid, at: int, fault: str, code: str) -> None:
    if is_faulty.any():
        first, name = int(is_faulty.argmax()), grid.names[at]
        row, entry = grid.row_number(first), strings(grid.columns[at][first : first + 1])[0]
        cause = f"Row {row} of column {quoted(name)}, {quoted(entry)}, {fault}."
        raise InvalidInput(code, cause, row=row, column=name)


def checked_follow_up(times: list[Variable], event: Variable) -> FollowUp:
    """Each object's first time that is known, and its event.

    Some tables keep the times of events and the times of censoring in two columns. With only one of
    those, the curves would silently leave out everybody who survived, or everybody who did not.
    """
    values = times[0].values
    for later in times[1:]:
        values = np.where(np.isnan(values), later.values, values)
    name, has_time = " or ".join(each.name for each in times), ~np.isnan(values)
    if not (has_time & ~np.isnan(event.values)).any():
        cause = f"No object has both a time in {quoted(name)} and an event in {quoted(event.name)}."
        raise InvalidInput("bad_survival", cause, option="survival")
    timed = [has_time[event.values == value] for value in (0, 1)]
    for value, (own, other) in enumerate(zip(timed, timed[::-1], strict=True)):
        if len(own) and len(other) and 2 * own.mean() < other.mean():
            cause = (
                f"Of the {len(own):,} objects whose {quoted(event.name)} is {value}, only "
                f"{own.sum():,} have a time in {quoted(name)}, which would bias the curves. If "
                "another column has their times, name both, with the times of events first: "
                "EVENT_TIMES+CENSORED_TIMES."
            )
            raise InvalidInput("bad_survival", cause, option="survival")
    return FollowUp(Variable(name, values), event)
