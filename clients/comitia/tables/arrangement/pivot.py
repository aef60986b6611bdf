"""Long tables, with one row for each object and member, turned into one row an object."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from comitia.labelspace.arrays import Integers
from comitia.protocol.errors import InvalidInput
from comitia.protocol.limits import Limits
from comitia.protocol.messages import Cure
from comitia.protocol.tables import TableOptions
from comitia.tables.arrangement.ids import distinct_ids
from comitia.tables.faults import spelt_alike
from comitia.tables.grid import Column, Grid, as_text, encoded, is_plain, matches, quoted
from comitia.tables.names import chosen, find, matching, terms
from comitia.tables.shape import SKIP, check_not_empty
from comitia.tables.text import folded


def pivoted(grid: Grid, options: TableOptions, limits: Limits) -> tuple[Grid, TableOptions]:
    """The table that `long` describes, with one row an object, and the options that remain.

    `columns` and `exclude` may name the long table's own columns or its members. Only those that
    name members remain to be applied.
    """
    roles = _named_roles(grid, options.long)
    if (blank := grid.blank_rows(roles[1])).any():
        grid = grid.with_rows(~blank)
    remaining = {
        "columns": _own_and_later(grid.names, options.columns)[1],
        "exclude": _own_and_later(grid.names, options.exclude)[1],
    }
    wide = _pivot(_in_three_columns(grid, roles), options, limits)
    settled = {"id_column": wide.names[0], "long": [], "transpose": False}
    return wide, options.model_copy(update=remaining | settled)


def with_candidates_encoded(grid: Grid, options: TableOptions) -> tuple[Grid, list[int]]:
    """The columns that could have a role in a long table, and the grid with those encoded.

    Whether the table turns out long or wide, the reader needs them encoded, so no work is lost.
    """
    columns, exclude = (
        _own_and_later(grid.names, given)[0] for given in (options.columns, options.exclude)
    )
    used = [at for at in chosen(grid.names, columns, exclude) if is_plain(grid, at)]
    coded = [_encoded(column) if at in used else column for at, column in enumerate(grid.columns)]
    return replace(grid, columns=coded), used


def _encoded(column: Column) -> pa.DictionaryArray:
    """Like `encoded`, but quick for ids that repeat in the same order for each member in turn."""
    if pa.types.is_string(column.type) and column[0].is_valid:
        period = pc.index(column[1:], column[0]).as_py() + 1
        if period > 1 and column[period:].equals(column[:-period]):
            once = encoded(column[:period])
            index = np.resize(once.indices.to_numpy(), len(column))
            return pa.DictionaryArray.from_arrays(index, once.dictionary, safe=False)
    return encoded(column)


def _own_and_later(names: list[str], given: list[str]) -> tuple[list[str], list[str]]:
    """The terms that name the long table's own columns, and those that can only name members."""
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
            f"member, and {np.count_nonzero(rows == 1):,} only one row."
        )
        grid = grid.noting("unmatched_ids", cause)
    return Grid(
        [grid.names[0], *member_names],
        [ids, *columns],
        indexed=True,
        notices=grid.notices,
        locate=locate,
    )


def _keys(grid: Grid, position: int) -> tuple[pa.Array, Integers]:
    """A column's distinct values by first appearance, and each row's position among them."""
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
    grid: Grid, names: pa.Array, members: Integers, *, fold: bool
) -> tuple[pa.Array, Integers]:
    """Merge or refuse members whose names differ only in case, such as `KMeans` and `kmeans`."""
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
