"""Long tables, with one row for each object and member, turned into one row an object."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from comitia.protocol.errors import InvalidInput
from comitia.protocol.limits import Limits
from comitia.protocol.messages import Cure
from comitia.protocol.tables import TableOptions
from comitia.tables.coding import spelt_alike
from comitia.tables.grid import Column, Grid, as_text, encoded, is_plain, matches, quoted
from comitia.tables.ids import distinct_ids
from comitia.tables.labels import Codes
from comitia.tables.names import chosen, find, matching, terms
from comitia.tables.roles import found_roles
from comitia.tables.selection import filtered
from comitia.tables.shape import SKIP, check_not_empty
from comitia.tables.text import folded, names_ids

FEW_COLUMNS = 8
MOST_COLUMNS = 100


def pivoted(grid: Grid, options: TableOptions, limits: Limits) -> tuple[Grid, TableOptions]:
    """The table with one row an object, and the options that still have to be applied to it.

    `columns` and `exclude` may name the long table's own columns, or its members.
    """
    if not len(grid) or not (options.long or _may_be_long(grid, options)):
        return grid, options
    grid, options = filtered(grid, options.where), options.model_copy(update={"where": []})
    columns, later_columns = _own_and_later(grid.names, options.columns)
    exclude, later_exclude = _own_and_later(grid.names, options.exclude)

    if options.long:
        roles = _named_roles(grid, options.long)
    else:
        used = [p for p in chosen(grid.names, columns, exclude) if is_plain(grid, p)]
        # Whichever way the table turns out, it needs these columns encoded.
        coded = [_encoded(c) if p in used else c for p, c in enumerate(grid.columns)]
        grid = replace(grid, columns=coded)
        if (found := found_roles(grid, used, options.id_column)) is None:
            return grid, options
        roles = found
        names = [quoted(grid.names[role]) for role in roles]
        cause = "The table was read as long: objects in {}, members in {} and labels in {}."
        grid = grid.noting(
            "long_table", cause.format(*names), Cure("To name them yourself", "long")
        )
    if (blank := grid.blank_rows(roles[1])).any():
        grid = grid.with_rows(~blank)
    wide = _pivot(_in_three_columns(grid, roles), options, limits)
    rest = {"id_column": wide.names[0], "columns": later_columns, "exclude": later_exclude}
    return wide, options.model_copy(update=rest | {"transpose": False})


def _may_be_long(grid: Grid, options: TableOptions) -> bool:
    """The search is spared the wide tables that nearly everyone has."""
    width = len(grid.names) - len(options.where)
    ids_inside = width <= MOST_COLUMNS and any(map(names_ids, grid.names[1:]))
    few = width - len(options.exclude) <= FEW_COLUMNS
    return width >= 3 and (few or ids_inside) and not options.no_ids


def _encoded(column: Column) -> pa.DictionaryArray:
    """Stacked members mostly list the same ids in the same order, so one round of them will do."""
    if pa.types.is_string(column.type) and column[0].is_valid:
        period = pc.index(column[1:], column[0]).as_py() + 1
        if period > 1 and column[period:].equals(column[:-period]):
            once = encoded(column[:period])
            index = np.resize(once.indices.to_numpy(), len(column))
            return pa.DictionaryArray.from_arrays(index, once.dictionary, safe=False)
    return encoded(column)


def _own_and_later(names: list[str], given: list[str]) -> tuple[list[str], list[str]]:
    own = [term for term in terms(names, given) if matching(names, term)]
    # A member's name may hold a comma, so a term that names no column is passed on whole.
    whole = [term for term in given if not set(terms(names, [term])) & set(own)]
    mixed = terms(names, [term for term in given if term not in whole])
    return own, whole + [term for term in mixed if term not in own]


def _named_roles(grid: Grid, names: list[str]) -> list[int]:
    roles = find(grid.names, names, "long")
    if not len(roles) == len(set(roles)) >= 3 or not all(is_plain(grid, p) for p in roles):
        cause = "`long` must name columns of text or numbers: the objects, members and labels."
        raise InvalidInput("bad_options", cause, option="long")
    return roles


def _in_three_columns(grid: Grid, roles: list[int]) -> Grid:
    """Where several columns tell the members apart, a member is named like `kmeans/3`."""
    grid = grid.with_columns(roles)
    if len(roles) == 3:
        return grid
    members = pc.binary_join_element_wise(*map(as_text, grid.columns[1:-1]), "/")
    names = [grid.names[0], "/".join(grid.names[1:-1]), grid.names[-1]]
    return replace(grid, names=names, columns=[grid.columns[0], members, grid.columns[-1]])


def _pivot(grid: Grid, options: TableOptions, limits: Limits) -> Grid:
    check_not_empty(len(grid), len(grid.names))
    (ids, objects), (names, members) = _keys(grid, 0), _keys(grid, 1)
    limits.check_shape(len(ids), len(names))
    alone = len(names) > 1 and not (objects[1:] == 0).any() and not (members[1:] == 0).any()
    if grid.textual and alone:
        row = grid.row_number(0)
        cause = f"Row {row} shares no object or member with the others, like a second header."
        raise InvalidInput("not_a_row", cause, SKIP, row=row)
    if options.case != "keep":
        names, members = _one_spelling(grid, names, members, fold=options.case == "fold")
    limits.check("max_body_bytes", len(ids) * len(names), "labels once the table is pivoted")

    labels = encoded(grid.columns[2])
    index = labels.indices.to_numpy()
    matrix = np.full((len(names), len(ids)), -1, index.dtype)
    matrix[members, objects] = index
    if np.count_nonzero(matrix >= 0) < len(grid):
        raise _repeated(grid, objects.astype(np.int64) * len(names) + members)
    columns = [
        pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), labels.dictionary)
        for codes in matrix
    ]
    member_names: list[str] = names.to_pylist()

    def locate(name: str, row: int) -> int:
        own = members == member_names.index(name) if name in member_names else True
        return grid.row_number(np.argmax(own & (objects == row)))

    if (rows := np.count_nonzero(matrix >= 0, axis=0)).min() < len(names):
        cause = (
            f"{np.count_nonzero(rows == len(names)):,} of {len(ids):,} ids have a row for every "
        )
        grid = grid.noting(
            "unmatched_ids", f"{cause}member, and {np.sum(rows == 1):,} only one row."
        )
    return Grid(
        [grid.names[0], *member_names],
        [ids, *columns],
        indexed=True,
        notices=grid.notices,
        locate=locate,
    )


def _keys(grid: Grid, position: int) -> tuple[pa.Array, Codes]:
    """A column's values in the order of their first rows, and which of them each row has."""
    values, index = distinct_ids(_encoded(grid.columns[position]), unguard=grid.textual)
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


def _one_spelling(
    grid: Grid, names: pa.Array, members: Codes, *, fold: bool
) -> tuple[pa.Array, Codes]:
    """`KMeans` among the rows of `kmeans` would otherwise be a member of its own."""
    seen: dict[str, int] = {}
    first = [seen.setdefault(folded(name), at) for at, name in enumerate(names.to_pylist())]
    if len(seen) == len(first):
        return names, members
    if not fold:
        later = next(at for at, earlier in enumerate(first) if at != earlier)
        one, other = (grid.row_number(np.argmax(members == at)) for at in (first[later], later))
        raise spelt_alike((one, other), grid.names[1])
    kept, place = np.unique(first, return_inverse=True)
    return names.take(kept), place[members]


def _repeated(grid: Grid, pairs: NDArray[np.int64]) -> InvalidInput:
    values, counts = np.unique(pairs, return_counts=True)
    first, second = map(grid.row_number, np.flatnonzero(pairs == values[counts.argmax()])[:2])
    both = " and ".join(map(quoted, grid.names[:2]))
    cause = f"Rows {first} and {second} have the same {both}. Give a member one label an object."
    cure = Cure("If another column tells them apart, to put it before the labels", "long")
    return InvalidInput("repeated_id", cause, cure, row=second, column=grid.names[0])
