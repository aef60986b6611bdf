"""Several tables as one, joined by id. An object that a table lacks has no label there."""

import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from comitia.protocol.errors import InvalidInput
from comitia.protocol.limits import Limits
from comitia.protocol.messages import Cure
from comitia.protocol.tables import TableOptions
from comitia.tables.arrangement.ids import checked_ids
from comitia.tables.arrangement.overlap import (
    check_some_shared,
    count_holders,
    in_table,
    naming,
    unmatched_notices,
)
from comitia.tables.arrangement.steps import Trace, arrange, as_grid, load
from comitia.tables.grid import Column, Grid, encoded, is_plain, listed, quoted
from comitia.tables.label_table import LabelTable
from comitia.tables.layout.several import first_id_is_header, headers_among_ids
from comitia.tables.names import matching, terms
from comitia.tables.pandas_index import check_same_index, joined_index
from comitia.tables.source import Purpose, Source

_BATCH = 5


@dataclass(frozen=True)
class _Part:
    name: str
    where: str
    """What a refusal calls the table: its path, or its name."""
    grid: Grid
    """The table's columns of labels."""
    id_grid: Grid | None
    ids: pa.Array | None
    id_column: str | None
    index: Any
    doubt: InvalidInput | None = None
    """The refusal to raise, unless the other tables show whether this table has a header."""


class _Join:
    """The tables that have been added so far, and the positions of their rows among all the ids."""

    def __init__(self, keep: list[str], limits: Limits) -> None:
        self.keep, self.limits = keep, limits
        self.ids = pa.array([], pa.string())
        self.parts: dict[str, _Part] = {}
        self.places: dict[str, NDArray[np.int32]] = {}

    def add(self, parts: list[_Part]) -> None:
        """Add several tables at once, since each call hashes the ids so far again."""
        with_ids = {part.name: part.ids for part in parts if part.ids is not None}
        coded = encoded(pa.chunked_array([self.ids, *with_ids.values()]))
        start, self.ids = len(self.ids), coded.dictionary
        self.limits.check("max_objects", len(self.ids), "objects")
        for part in parts:
            # Each table's own ids are dropped, since fifty copies of a million ids would fill the
            # memory.
            self.parts[part.name] = replace(part, ids=None, id_grid=None)
            if part.ids is None or part.id_grid is None:
                continue
            places = coded.indices[start : start + len(part.ids)].to_numpy().astype(np.int32)
            self.places[part.name], start = places, start + len(places)
            if np.bincount(places).max() > 1:
                with naming(part.where):
                    checked_ids(part.id_grid, self.keep)


def joined_by_id(
    sources: Mapping[str, Source], options: TableOptions, purpose: Purpose, trace: Trace
) -> tuple[Grid, TableOptions]:
    """One grid of all the tables, and the options that remain to be applied to it."""
    read = partial(_read, purpose=replace(purpose, joining=True, known_columns=None), trace=trace)
    # In a dict of columns, `id_column` names one of the columns, and not a column inside each.
    named = sources.get(options.id_column or "")
    own_ids = options.id_column if isinstance(named, list | tuple | np.ndarray) else None
    if own_ids is not None:
        options = options.model_copy(update={"id_column": None, "no_ids": True})
    join = _Join(options.keep, purpose.limits)
    for batch in _batches(sources, partial(read, options=options)):
        join.add(batch)
    parts, by_id = join.parts, join.places
    not_headers = headers_among_ids([part.id_column for part in parts.values()], join.ids)
    for part in list(parts.values()):
        if part.grid.textual and part.id_column in not_headers and options.header is None:
            headless = options.model_copy(update={"header": False})
            join.add([read(part.name, sources[part.name], options=headless)])
        elif part.doubt:
            raise part.doubt

    if by_id and len(by_id) < len(parts):
        cause = f"No column of ids was found in {listed([n for n in parts if n not in by_id])}."
        raise InvalidInput("no_ids", cause, Cure("To name the column to join by", "id_column"))
    if not (by_id or options.no_ids):
        check_same_index(*(part.index for part in parts.values()))
    grid = _by_id(parts, by_id, join.ids) if by_id else _side_by_side(list(parts.values()))
    # The members of a committee that was read or made already have been judged to be labels.
    judged = [
        member
        for name, part in parts.items()
        if isinstance(sources[name], LabelTable)
        for member in _members(part)
    ]
    remaining = {
        "id_column": grid.names[0] if by_id else own_ids,
        "no_ids": (options.no_ids or bool(judged)) and not (by_id or own_ids),
        "columns": _as_members(options.columns, parts),
        "exclude": _as_members(options.exclude, parts),
        "keep": options.keep + _as_members(options.keep, parts) + judged,
    }
    return grid, options.model_copy(
        update=remaining | {"where": [], "long": [], "transpose": False}
    )


def _batches(
    sources: Mapping[str, Source], read: Callable[[str, Source], _Part]
) -> Iterator[list[_Part]]:
    """The tables in order. The next batch is read on another thread while this one is joined."""
    items = list(sources.items())
    with ThreadPoolExecutor(1) as pool:
        ahead: list[Future[_Part]] = []
        for start in range(0, len(items) + _BATCH, _BATCH):
            batch = [future.result() for future in ahead]
            ahead = [pool.submit(read, *item) for item in items[start : start + _BATCH]]
            if batch:
                yield batch


def _read(
    name: str, source: Source, options: TableOptions, purpose: Purpose, trace: Trace
) -> _Part:
    """One table, with any doubt about its header put off until the other tables can settle it."""
    where = os.fspath(source) if isinstance(source, str | os.PathLike) else quoted(name)
    with_header = options.model_copy(update={"header": True})
    try:
        with naming(where):
            part = _part(name, where, source, options, purpose, trace)
    except InvalidInput as error:
        if error.code != "ambiguous_header":
            raise
        return replace(_read(name, source, with_header, purpose, trace), doubt=error)
    if not first_id_is_header(part.ids, part.grid.textual, options):
        return part
    if options.header is False:
        # The caller meant the files that were in doubt, and one that begins with `id` is not.
        return _read(name, source, with_header, purpose, trace)
    assert part.ids is not None
    cause = f"In {where}: Row 1 looks like a second header. Remove the line above it."
    cure = Cure("If it is an object", "keep", [part.ids[0].as_py()])
    raise InvalidInput("not_a_row", cause, cure, row=1)


def _part(
    name: str, where: str, source: Source, options: TableOptions, purpose: Purpose, trace: Trace
) -> _Part:
    if isinstance(source, LabelTable):
        # Its layout is settled, and the options that describe files do not apply to it.
        has_ids = source.ids is not None and not options.no_ids
        options = TableOptions(id_column="id" if has_ids else None, no_ids=not has_ids)
    options = options.model_copy(update={"columns": [], "exclude": []})
    loaded = as_grid(load(source, options, purpose), options, purpose)
    trace.headers = trace.headers or loaded.names
    selection, _ = arrange(loaded, options, purpose)
    grid, id_grid = selection.grid, selection.id_grid
    columns = [encoded(c) if is_plain(grid, at) else c for at, c in enumerate(grid.columns)]
    ids = None if id_grid is None else checked_ids(id_grid, options.keep, repeats=False)
    grid = replace(grid, columns=columns)
    return _Part(name, where, grid, id_grid, ids, selection.id_column, selection.index)


def _members(part: _Part) -> list[str]:
    """A lone column is named after its table. Other columns are named `table:column`."""
    headers = part.grid.names
    return [part.name] if len(headers) == 1 else [f"{part.name}:{header}" for header in headers]


def _as_members(given: list[str], parts: dict[str, _Part]) -> list[str]:
    """The members that an option names: by their own names, by their table, or by their header."""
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
    first = parts[0].index
    if hasattr(first, "equals") and all(first.equals(part.index) for part in parts):
        grid = replace(grid, index=first)
    if any(part.grid.textual for part in parts):
        grid = grid.noting("joined_by_row", "The files have no ids, and were joined row by row.")
    return grid


def _by_id(parts: dict[str, _Part], places: dict[str, NDArray[np.int32]], ids: pa.Array) -> Grid:
    check_some_shared(places, ids)
    holders = count_holders(places)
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

    return replace(
        grid,
        notices=grid.notices + unmatched_notices(places, holders),
        names=["", *grid.names],
        columns=[ids, *columns],
        indexed=True,
        locate=locate,
        index=joined_index([part.index for part in parts.values()], list(places.values())),
        matched=int((holders == len(parts)).sum()),
    )


def _grid(parts: list[_Part], columns: list[Column]) -> Grid:
    names = [member for part in parts for member in _members(part)]
    notices = [notice for part in parts for notice in in_table(part.name, part.grid.notices)]
    return Grid(names, columns, textual=all(part.grid.textual for part in parts), notices=notices)
