"""Whether a table is long, and which of its columns hold the objects, the members and the labels.

In a long table, no two rows have the same object and the same member. Two clusterings never behave
like that: rows that one of them puts together, the other mostly puts together too.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pyarrow as pa

from comitia.labelspace.arrays import Integers
from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure, Notice
from comitia.protocol.tables import TableOptions
from comitia.tables.grid import MOSTLY, Grid, listed, quoted, strings
from comitia.tables.layout.ids import SAMPLE, numbers_rows
from comitia.tables.layout.orientation import SIDEWAYS_RATIO
from comitia.tables.layout.proposal import Proposal
from comitia.tables.names import find
from comitia.tables.source import Purpose
from comitia.tables.text import is_word, names_ids

FEW_COLUMNS = 8
MOST_COLUMNS = 100
_BEYOND_CHANCE = 10
_MANY_OBJECTS = 12


@dataclass(frozen=True, eq=False)
class _Column:
    position: int
    name: str
    index: Integers
    named_as_ids: bool
    has_words: bool

    @cached_property
    def sizes(self) -> Integers:
        sizes = np.bincount(self.index)
        return sizes[sizes > 0]

    @property
    def count(self) -> int:
        return len(self.sizes)

    @property
    def repeats(self) -> bool:
        return self.count <= MOSTLY * len(self.index)

    @cached_property
    def chance(self) -> float:
        """The probability that two random rows have the same value."""
        return float(np.square(self.sizes / len(self.index)).sum())


def may_be_long(grid: Grid, options: TableOptions, purpose: Purpose) -> bool:
    """Whether to look for a long layout. The search would slow down the usual wide table."""
    if options.long or options.no_ids or purpose.is_features or grid.matched is not None:
        return False
    width = len(grid.names)
    # A column that `where` named has been taken out, and may have stood before the ids.
    later_names = grid.names if options.where else grid.names[1:]
    has_ids_inside = width <= MOST_COLUMNS and any(map(names_ids, later_names))
    return width >= 3 and (width - len(options.exclude) <= FEW_COLUMNS or has_ids_inside)


def propose_long(grid: Grid, used: list[int], options: TableOptions) -> Proposal:
    """Settle `long`, if the table is long. The `used` columns must be dictionary-encoded."""
    roles = _find_roles(grid, used, options.id_column)
    if roles is None:
        return Proposal(options)
    names = [grid.names[role] for role in roles]
    cause = "The table was read as long: objects in {}, members in {} and labels in {}."
    notice = Notice.of(
        "long_table", cause.format(*map(quoted, names)), Cure("To name them yourself", "long")
    )
    return Proposal.of(options, notice, long=names)


def _find_roles(grid: Grid, used: list[int], id_column: str | None) -> list[int] | None:
    """The columns of objects, members and labels, or None for a table with one row an object.

    A table that is long, but whose roles are in doubt, is refused.
    """
    if len(used) > 3 and used[0] == 0 and numbers_rows(grid):
        used = used[1:]
    if len(used) < 3:
        return None
    columns = _columns(grid, used, id_column)
    has_ids = any(c.has_words and c.count == len(c.index) for c in columns)
    most_first = sorted(columns, key=lambda column: -column.count)
    keys = [
        (objects, members)
        for objects, members in combinations(most_first, 2)
        if (objects.has_words or not grid.bare)
        and _are_key(objects, members, only_if_named=has_ids or id_column is not None)
    ]
    if not keys:
        if not has_ids and id_column is None:
            _check_recurring(most_first)
        return None

    objects = keys[0][0]
    members, beyond_doubt = _members([second for first, second in keys if first is objects])
    plain = objects.count >= SIDEWAYS_RATIO * members.count or objects.position < members.position
    sure = objects.named_as_ids or (plain and (objects.has_words or members.has_words))
    if members.named_as_ids and not objects.named_as_ids:
        objects, members, sure = members, objects, False
    others = [column for column in columns if column not in (objects, members)]
    # A matrix without names is never taken for a long table unasked.
    if sure and beyond_doubt and len(others) == 1 and not grid.bare:
        return [objects.position, members.position, others[0].position]

    cause = f"it has one row for each {quoted(objects.name)} and {quoted(members.name)}."
    if len(others) > 1:
        cause += f" The labels could be in {listed([column.name for column in others])}."
    labels = min(others, key=lambda column: (column.count < 2, column.count))
    raise _looks_long(cause, [objects, members, labels])


def _members(candidates: list[_Column]) -> tuple[_Column, bool]:
    """The column of members, and whether that choice is beyond doubt.

    Each candidate has a different value in every row of an object. The labels can be a candidate
    too, by luck or because each label contains its member's name.
    """
    first, *others = sorted(candidates, key=lambda column: column.count)
    if all(
        c.count > first.count and _distinct_pairs(c.index, first.index) == c.count for c in others
    ):
        return first, True
    worded = [column for column in candidates if column.has_words]
    return (worded[0], True) if len(worded) == 1 else (first, False)


def _columns(grid: Grid, used: list[int], id_column: str | None) -> list[_Column]:
    named = [p for p in used if names_ids(grid.names[p])]
    if id_column is not None:
        named = find(grid.names, [id_column], "id_column")
    blank = grid.blank_rows(0)
    rows = ~blank if blank.any() and not blank.all() else slice(None)

    def column(position: int, values: pa.DictionaryArray) -> _Column:
        sample = strings(values[:SAMPLE])
        words = 2 * sum(map(is_word, sample)) > len(sample)
        index = values.indices.to_numpy()[rows]
        return _Column(position, grid.names[position], index, position in named, words)

    return [column(position, grid.columns[position]) for position in used]


def _are_key(objects: _Column, members: _Column, *, only_if_named: bool) -> bool:
    """Whether hardly any two rows agree in both columns, and far fewer than chance would give."""
    rows, places = len(objects.index), objects.count * members.count
    # Independent clusterings would have this many such pairs of rows, and related ones more.
    expected = rows * (rows - 1) / 2 * objects.chance * members.chance
    # A row that was pasted twice must not make a long table pass for a wide one.
    tolerated = int(min(expected, rows) / _BEYOND_CHANCE)
    if not objects.repeats or places < rows - tolerated:
        return False
    if not (objects.named_as_ids or members.named_as_ids):
        crossed = places == rows and objects.has_words and members.has_words and objects.count > 2
        if only_if_named or not (expected >= _BEYOND_CHANCE or crossed):
            return False
    return rows - _distinct_pairs(objects.index, members.index) <= tolerated


def _distinct_pairs(first: Integers, second: Integers) -> int:
    width = int(second.max()) + 1
    places = (int(first.max()) + 1) * width
    pairs = first.astype(np.min_scalar_type(-places - 1)) * width + second
    if places > 16 * len(pairs):
        return len(np.unique(pairs))
    seen = np.zeros(places, bool)
    seen[pairs] = True
    return int(np.count_nonzero(seen))


def _check_recurring(most_first: list[_Column]) -> None:
    """Refuse a table with several rows for each object, which no one column tells apart.

    It can take several columns, such as a method and a k, to name the member.
    """
    objects, *others = most_first
    if len(others) < 3 or not objects.repeats or objects.count < _MANY_OBJECTS:
        return
    evenly = objects.sizes.min() == objects.sizes.max() and objects.count > 2 * others[0].count
    if objects.named_as_ids or (objects.has_words and evenly):
        others.sort(key=lambda column: column.position)
        raise _looks_long(f"each {quoted(objects.name)} has several rows.", [objects, *others])


def _looks_long(cause: str, likely: list[_Column]) -> InvalidInput:
    goal = "To name its columns of objects, members and labels, in that order"
    return InvalidInput(
        "looks_long",
        f"The table looks long: {cause}",
        Cure(goal, "long", [column.name for column in likely]),
        Cure("If each row is an object", "no_ids", True),
    )
