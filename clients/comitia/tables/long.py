"""Long tables, with one row for each object and member, turned into one row an object."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from comitia.protocol.errors import InvalidInput
from comitia.protocol.limits import Limits
from comitia.protocol.messages import Cure
from comitia.protocol.tables import TableOptions
from comitia.tables.grid import MOSTLY, Grid, cells, encoded, is_plain, listed, matches, quoted
from comitia.tables.ids import distinct_ids, numbers_rows
from comitia.tables.labels import Codes
from comitia.tables.names import chosen, find, matching, terms
from comitia.tables.selection import filtered
from comitia.tables.shape import SIDEWAYS_RATIO, check_not_empty
from comitia.tables.text import is_word, names_ids

MOST_COLUMNS = 8
"""A table with more is long only if `long` says so."""
_BEYOND_CHANCE = 10
_SAMPLE = 1000
_GOAL = "To name its columns of objects, members and labels"

Roles = tuple[int, int, int]


def pivoted(grid: Grid, options: TableOptions, limits: Limits) -> tuple[Grid, TableOptions]:
    """The table with one row an object, and the options that still have to be applied to it.

    `columns` and `exclude` may name the long table's own columns, or its members.
    """
    may_be_long = 3 <= len(grid.names) - len(options.where) <= MOST_COLUMNS + len(options.exclude)
    if not len(grid) or not (options.long or (may_be_long and not (grid.bare or options.no_ids))):
        return grid, options
    grid, options = filtered(grid, options.where), options.model_copy(update={"where": []})
    columns, later_columns = _own_and_later(grid.names, options.columns)
    exclude, later_exclude = _own_and_later(grid.names, options.exclude)

    if options.long:
        roles = _named_roles(grid, options.long)
    else:
        used = [p for p in chosen(grid.names, columns, exclude) if is_plain(grid, p)]
        # Whichever way the table turns out, it needs these columns encoded.
        coded = [encoded(c) if p in used else c for p, c in enumerate(grid.columns)]
        grid = replace(grid, columns=coded)
        if (found := _found_roles(grid, used, options.id_column)) is None:
            return grid, options
        roles = found
        names = [quoted(grid.names[role]) for role in roles]
        cause = "The table was read as long: objects in {}, members in {} and labels in {}."
        grid = grid.noting("long_table", cause.format(*names), Cure("If not so", "long"))
    wide = _pivot(grid, roles, limits)
    rest = {"id_column": wide.names[0], "columns": later_columns, "exclude": later_exclude}
    return wide, options.model_copy(update=rest | {"transpose": False})


def _own_and_later(names: list[str], given: list[str]) -> tuple[list[str], list[str]]:
    own = [term for term in terms(names, given) if matching(names, term)]
    # A member's name may hold a comma, so a term that names no column is passed on whole.
    whole = [term for term in given if not set(terms(names, [term])) & set(own)]
    mixed = terms(names, [term for term in given if term not in whole])
    return own, whole + [term for term in mixed if term not in own]


def _named_roles(grid: Grid, names: list[str]) -> Roles:
    roles = find(grid.names, names, "long")
    if not len(roles) == len(set(roles)) == 3 or not all(is_plain(grid, p) for p in roles):
        cause = "`long` must name three columns of text or numbers: objects, members and labels."
        raise InvalidInput("bad_options", cause, option="long")
    return roles[0], roles[1], roles[2]


def _found_roles(grid: Grid, used: list[int], id_column: str | None) -> Roles | None:
    """None for a table with one row an object. A long one whose roles are in doubt is refused."""
    if len(used) > 3 and used[0] == 0 and numbers_rows(grid):
        used = used[1:]
    if len(used) < 3:
        return None
    rows = ~grid.blank_rows(0)
    index = {p: grid.columns[p].indices.to_numpy() for p in used}
    if not rows.all():
        index = {p: values[rows] for p, values in index.items()}
    sizes = {p: np.bincount(values) for p, values in index.items()}
    count = {p: int(np.count_nonzero(sizes[p])) for p in used}
    total = int(rows.sum())
    if id_column is None:
        as_ids = [p for p in used if names_ids(grid.names[p])]
    else:
        as_ids = find(grid.names, [id_column], "id_column")
    has_ids = id_column is not None or any(count[p] == total and _has_words(grid, p) for p in used)

    def by_design(objects: int, members: int) -> bool:
        """Whether it is no accident that no two rows agree in both columns."""
        if count[objects] > MOSTLY * total or count[objects] * count[members] < total:
            return False
        if objects not in as_ids and members not in as_ids:
            # Independent clusterings would have this many such pairs, and related ones more.
            shares = [np.square(sizes[p] / total).sum() for p in (objects, members)]
            expected = total * (total - 1) / 2 * shares[0] * shares[1]
            crossed = count[objects] * count[members] == total >= 6 and _has_words(grid, members)
            if has_ids or not (expected >= _BEYOND_CHANCE or crossed):
                return False
        return count[members] < total and _all_pairs_differ(index[objects], index[members])

    most_first = sorted(used, key=lambda p: -count[p])
    keys = [pair for pair in combinations(most_first, 2) if by_design(*pair)]
    if not keys:
        return None
    # Labels too can differ in each of an object's rows. Members are fewer, or else are the words.
    rank = {key: (-count[key[0]], count[key[1]], not _has_words(grid, key[1])) for key in keys}
    (objects, members), *rivals = sorted(keys, key=rank.__getitem__)
    if members in as_ids and objects not in as_ids:
        objects, members, sure = members, objects, False
    else:
        plainly_more = count[objects] >= SIDEWAYS_RATIO * count[members]
        sure = objects in as_ids or plainly_more or objects < members
    tied = any(rank[rival] == min(rank.values()) for rival in rivals)
    others = [p for p in used if p not in (objects, members)]
    if sure and not tied and len(others) == 1:
        return objects, members, others[0]

    pair = [grid.names[objects], grid.names[members]]
    cause = f"The table looks long: it has one row for each {' and '.join(map(quoted, pair))}."
    if len(others) > 1:
        cause += f" The labels could be in {listed([grid.names[p] for p in others])}."
    likely = [*pair, grid.names[min(others, key=count.__getitem__)]]
    cures = Cure(_GOAL, "long", likely), Cure("If each row is an object", "no_ids", True)
    raise InvalidInput("looks_long", cause, *cures)


def _has_words(grid: Grid, position: int) -> bool:
    return any(map(is_word, cells(grid.columns[position][:_SAMPLE])))


def _all_pairs_differ(first: Codes, second: Codes) -> bool:
    width = int(second.max()) + 1
    places = (int(first.max()) + 1) * width
    pairs = first.astype(np.min_scalar_type(-places)) * width + second
    if places > 16 * len(pairs):
        return len(np.unique(pairs)) == len(pairs)
    seen = np.zeros(places, bool)
    seen[pairs] = True
    return int(np.count_nonzero(seen)) == len(pairs)


def _pivot(grid: Grid, roles: Roles, limits: Limits) -> Grid:
    if (blank := grid.blank_rows(roles[1])).any():
        grid = grid.with_rows(~blank)
    check_not_empty(len(grid), len(grid.names))
    (ids, objects), (names, members) = (_keys(grid, position) for position in roles[:2])
    limits.check_shape(len(ids), len(names))
    limits.check("max_body_bytes", len(ids) * len(names), "labels once the table is pivoted")

    labels = encoded(grid.columns[roles[2]])
    index = labels.indices.to_numpy()
    matrix = np.full((len(names), len(ids)), -1, index.dtype)
    matrix[members, objects] = index
    if np.count_nonzero(matrix >= 0) < len(grid):
        raise _repeated(grid, roles, objects.astype(np.int64) * len(names) + members)
    columns = [
        pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), labels.dictionary)
        for codes in matrix
    ]
    member_names: list[str] = names.to_pylist()

    def locate(name: str, row: int) -> int:
        own = members == member_names.index(name) if name in member_names else True
        return grid.row_number(np.argmax(own & (objects == row)))

    return Grid(
        [grid.names[roles[0]], *member_names],
        [ids, *columns],
        indexed=True,
        notices=grid.notices,
        locate=locate,
    )


def _keys(grid: Grid, position: int) -> tuple[pa.Array, Codes]:
    """A column's values in the order of their first rows, and which of them each row has."""
    values, index = distinct_ids(grid.columns[position], unguard=grid.textual)
    name = grid.names[position]
    for text, fault in [("", "is blank. Fill it in"), (name, "repeats the header. Remove it")]:
        if (found := matches(values, [text])).any() and (rows := found[index]).any():
            row = grid.row_number(rows.argmax())
            cause = f"Row {row} of column {quoted(name)} {fault}."
            raise InvalidInput("not_a_row" if text else "blank_id", cause, row=row, column=name)
    first = np.full(len(values), len(index))
    np.minimum.at(first, index, np.arange(len(index)))
    order = np.argsort(first, kind="stable")[: np.count_nonzero(first < len(index))]
    if np.array_equal(order, np.arange(len(values))):
        return values, index
    place = np.zeros(len(values), index.dtype)
    place[order] = np.arange(len(order))
    return values.take(order), place[index]


def _repeated(grid: Grid, roles: Roles, pairs: NDArray[np.int64]) -> InvalidInput:
    values, counts = np.unique(pairs, return_counts=True)
    first, second = map(grid.row_number, np.flatnonzero(pairs == values[counts.argmax()])[:2])
    both = " and ".join(quoted(grid.names[role]) for role in roles[:2])
    cause = f"Rows {first} and {second} have the same {both}. Give a member one label an object."
    cure = Cure("If another column tells them apart", "where")
    return InvalidInput("repeated_id", cause, cure, row=second, column=grid.names[roles[0]])
