"""Several tables as one, joined by id. An object that a table lacks has no label there."""

import os
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from comitia.protocol.errors import InvalidInput
from comitia.protocol.limits import Limits
from comitia.protocol.messages import Cure
from comitia.protocol.tables import TableOptions
from comitia.tables.formats.memory import pandas_to_grid
from comitia.tables.grid import Column, Grid, cells, encoded, is_plain, listed, quoted
from comitia.tables.ids import SAMPLE, checked_ids
from comitia.tables.long import pivoted
from comitia.tables.names import matching, terms
from comitia.tables.selection import select
from comitia.tables.sources import Source, load_grid
from comitia.tables.text import names_ids

_BATCH = 5


@dataclass(frozen=True)
class _Part:
    name: str
    where: str
    """What a refusal calls it."""
    grid: Grid
    """Its columns of labels."""
    id_grid: Grid | None
    ids: pa.Array | None
    id_column: str | None
    index: Any
    doubt: InvalidInput | None = None
    """Its first row was taken for a header only for now."""


class _Join:
    """The parts so far, and where their rows stand among all the ids."""

    def __init__(self, keep: list[str], limits: Limits) -> None:
        self.keep, self.limits = keep, limits
        self.ids = pa.array([], pa.string())
        self.parts: dict[str, _Part] = {}
        self.places: dict[str, NDArray[np.int32]] = {}

    def add(self, parts: list[_Part]) -> None:
        """Several at a time, since the ids so far are hashed again for each call."""
        with_ids = {part.name: part.ids for part in parts if part.ids is not None}
        coded = encoded(pa.chunked_array([self.ids, *with_ids.values()]))
        start, self.ids = len(self.ids), coded.dictionary
        self.limits.check("max_objects", len(self.ids), "objects")
        for part in parts:
            # Fifty copies of the ids would fill the memory.
            self.parts[part.name] = replace(part, ids=None, id_grid=None)
            if part.ids is None or part.id_grid is None:
                continue
            places = coded.indices[start : start + len(part.ids)].to_numpy().astype(np.int32)
            self.places[part.name], start = places, start + len(places)
            if np.bincount(places).max() > 1:
                with _naming(part.where):
                    checked_ids(part.id_grid, self.keep)


def joined_by_id(
    sources: Mapping[str, Source], options: TableOptions, limits: Limits
) -> tuple[Grid, TableOptions]:
    """One grid, and the options that still have to be applied to it."""
    join = _Join(options.keep, limits)
    for batch in _batches(sources, options, limits):
        join.add(batch)
    parts, by_id = join.parts, join.places
    headers = pa.array([part.id_column for part in parts.values()], pa.string())
    known = set(join.ids.filter(pc.is_in(join.ids, headers)).to_pylist())
    for part in list(parts.values()):
        # A header that another table has among its ids is the first row of data.
        if part.grid.textual and part.id_column in known and options.header is None:
            headless = options.model_copy(update={"header": False})
            join.add([_read(part.name, sources[part.name], headless, limits)])
        elif part.doubt:
            raise part.doubt

    if by_id and len(by_id) < len(parts):
        cause = f"No column of ids was found in {listed([n for n in parts if n not in by_id])}."
        raise InvalidInput("no_ids", cause, Cure("To name the column to join by", "id_column"))
    grid = _by_id(parts, by_id, join.ids) if by_id else _side_by_side(list(parts.values()))
    rest = {
        "id_column": grid.names[0] if by_id else None,
        "no_ids": options.no_ids and not by_id,
        "columns": _as_members(options.columns, parts),
        "exclude": _as_members(options.exclude, parts),
        "keep": options.keep + _as_members(options.keep, parts),
    }
    options = options.model_copy(update=rest | {"where": [], "long": [], "transpose": False})
    # A dict of columns is a table like any other.
    return (grid, options) if by_id else pivoted(grid, options, limits)


def _batches(
    sources: Mapping[str, Source], options: TableOptions, limits: Limits
) -> Iterator[list[_Part]]:
    """In order. One batch is read while the one before it is joined."""
    items = list(sources.items())
    with ThreadPoolExecutor(1) as pool:
        ahead: list[Future[_Part]] = []
        for start in range(0, len(items) + _BATCH, _BATCH):
            batch = [future.result() for future in ahead]
            following = items[start : start + _BATCH]
            ahead = [pool.submit(_read, *item, options, limits) for item in following]
            if batch:
                yield batch


@contextmanager
def _naming(where: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        error.message.cause = f"In {where}: {error.message.cause}"
        raise


def _read(name: str, source: Source, options: TableOptions, limits: Limits) -> _Part:
    where = os.fspath(source) if isinstance(source, str | os.PathLike) else quoted(name)
    try:
        with _naming(where):
            part = _part(name, where, source, options, limits)
    except InvalidInput as error:
        if error.code != "ambiguous_header":
            raise
        headed = options.model_copy(update={"header": True})
        return replace(_read(name, source, headed, limits), doubt=error)
    first = None if part.ids is None else part.ids[0].as_py()
    if not (part.grid.textual and first and names_ids(first)) or first in options.keep:
        return part
    if options.header is False:
        # That is meant for the files in doubt, and one that begins with `id` is not among them.
        return _read(name, source, options.model_copy(update={"header": True}), limits)
    cause = f"In {where}: Row 1 looks like a second header. Remove the line above it."
    raise InvalidInput("not_a_row", cause, Cure("If it is an object", "keep", [first]), row=1)


def _part(name: str, where: str, source: Source, options: TableOptions, limits: Limits) -> _Part:
    options = options.model_copy(update={"columns": [], "exclude": []})
    if hasattr(source, "iloc") and source.ndim == 1:
        # pandas aligns series by their index, whatever its type.
        grid = pandas_to_grid(source.to_frame(name), by_index=True)
    else:
        grid = load_grid(source, options, limits)
    grid, options = pivoted(grid, options, limits)
    if len(grid.names) == 2 and options.id_column is None and not (options.no_ids or grid.bare):
        options = options.model_copy(update={"id_column": grid.names[_ids_of_two(grid)]})
    chosen = select(grid, options)
    grid = chosen.grid
    columns = [encoded(c) if is_plain(grid, p) else c for p, c in enumerate(grid.columns)]
    grid, id_grid = replace(grid, columns=columns), chosen.id_grid
    ids = None if id_grid is None else checked_ids(id_grid, options.keep, repeats=False)
    return _Part(name, where, grid, id_grid, ids, chosen.id_column, chosen.index)


def _ids_of_two(grid: Grid) -> int:
    """Most programs write the id first, but some binners begin with the bin."""
    variety = [len(set(cells(column[:SAMPLE]))) for column in grid.columns]
    named = [names_ids(name) for name in grid.names]
    return max((0, 1), key=lambda position: (named[position], variety[position]))


def _members(part: _Part) -> list[str]:
    headers = part.grid.names
    return [part.name] if len(headers) == 1 else [f"{part.name}:{header}" for header in headers]


def _as_members(given: list[str], parts: dict[str, _Part]) -> list[str]:
    """A column may be named as a member, by its table, or by its header in any of the tables."""
    members = [member for part in parts.values() for member in _members(part)]
    tables = [part.name for part in parts.values() for _ in part.grid.names]
    headers = [header for part in parts.values() for header in part.grid.names]
    named = []
    for term in terms(members + tables + headers, given):
        found = matching(members, term) or matching(tables, term) or matching(headers, term)
        named += [members[position] for position in found] or [term]
    return named


def _side_by_side(parts: list[_Part]) -> Grid:
    if len({len(part.grid) for part in parts}) > 1:
        cause = "The tables have no ids to be joined by, and differ in length."
        raise InvalidInput("no_ids", cause, Cure("To name the column to join by", "id_column"))
    grid = _grid(parts, [column for part in parts for column in part.grid.columns])
    if any(part.grid.textual for part in parts):
        grid = grid.noting("joined_by_row", "The files have no ids, and were joined row by row.")
    return grid


def _by_id(parts: dict[str, _Part], places: dict[str, NDArray[np.int32]], ids: pa.Array) -> Grid:
    holders = np.zeros(len(ids), np.int32)
    for each in places.values():
        holders[each] += 1
    apart = [name for name, each in places.items() if (holders[each] == 1).all()]
    if apart and len(parts) > 1:
        pair = apart[0], next(name for name in parts if name != apart[0])
        shown = [f"{quoted(ids[places[name][0]].as_py())} in {quoted(name)}" for name in pair]
        cause = f"No id of {listed(apart)} is in another table. Compare {' with '.join(shown)}."
        raise InvalidInput("ids_differ", cause, Cure("To join by another column", "id_column"))

    columns: list[Column] = []
    for name, part in parts.items():
        rows = np.full(len(ids), -1, np.int32)
        rows[places[name]] = np.arange(len(part.grid))
        taken = pa.array(rows, mask=rows < 0)
        columns += [column.take(taken) for column in part.grid.columns]
    grid = _grid(list(parts.values()), columns)
    owner = {member: part for part in parts.values() for member in _members(part)}

    def locate(member: str, row: int) -> int:
        part = owner[member]
        column = part.grid.names[_members(part).index(member)]
        return part.grid.row_number(np.argmax(places[part.name] == row), column)

    grid = replace(
        grid,
        names=["", *grid.names],
        columns=[ids, *columns],
        indexed=True,
        locate=locate,
        index=_joined_index(parts, places),
        matched=int((holders == len(parts)).sum()),
    )
    if grid.matched == len(ids):
        return grid
    fewest = min(parts.values(), key=lambda part: len(part.grid))
    cause = (
        f"{grid.matched:,} of {len(ids):,} ids are in every table, and {(holders == 1).sum():,} in "
        f"only one. {quoted(fewest.name)} has the fewest: {len(fewest.grid):,}."
    )
    return grid.noting("unmatched_ids", cause)


def _grid(parts: list[_Part], columns: list[Column]) -> Grid:
    names = [member for part in parts for member in _members(part)]
    grid = Grid(names, columns, textual=all(part.grid.textual for part in parts))
    for part in parts:
        for notice in part.grid.notices:
            grid = grid.noting(
                notice.code, f"In {quoted(part.name)}: {notice.cause}", *notice.cures
            )
    return grid


def _joined_index(parts: dict[str, _Part], places: dict[str, NDArray[np.int32]]) -> Any:
    """The pandas index of the joined rows, if every table had one."""
    first, *others = indexes = [part.index for part in parts.values()]
    if not all(hasattr(index, "append") for index in indexes):
        return None
    _, rows = np.unique(np.concatenate(list(places.values())), return_index=True)
    return first.append(others).take(rows)
