"""The two readers: labels and features, from a file, a list of rows, an array or a data frame."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pyarrow as pa

from comitia.protocol.errors import InvalidInput
from comitia.protocol.limits import Limits
from comitia.protocol.messages import Cure
from comitia.protocol.tables import Format, TableOptions
from comitia.tables.coding import SIGNS, CodedColumn, code_member
from comitia.tables.formats.memory import matrix_to_grid, to_column
from comitia.tables.grid import Grid
from comitia.tables.ids import checked_ids
from comitia.tables.labels import Codes, LabelTable, Vocabulary, by_rows, positions
from comitia.tables.matrix import own_codes
from comitia.tables.review import review
from comitia.tables.selection import select
from comitia.tables.shape import check_committee, check_size
from comitia.tables.sources import Source, load

_DEFAULTS = TableOptions()
_LIMITS = Limits()
ANY_SIZE = Limits(max_objects=2**31, max_members=2**20, max_body_bytes=2**50)
"""For the client: how much is too much is for the service to say, and its limits are settings."""


def read_labels(
    source: Source,
    options: TableOptions = _DEFAULTS,
    limits: Limits = _LIMITS,
    *,
    format: Format | None = None,
) -> LabelTable:
    """A committee, one row an object. Without `format`, a file's first bytes tell its kind."""
    return _read(source, options, limits, format, signed=None)


def read_new_labels(
    source: Source,
    members: list[str],
    vocabulary: Vocabulary | None,
    options: TableOptions = _DEFAULTS,
    limits: Limits = _LIMITS,
    *,
    format: Format | None = None,
) -> LabelTable:
    """New rows in the codes of an earlier table. Named members are matched by name.

    A few rows say little about a table, so the earlier one decides what -1 means and which
    columns are members.
    """
    signed = {
        name
        for position, (member, labels) in enumerate(zip(members, vocabulary or [], strict=False))
        if labels and SIGNS[0] in labels
        for name in (member, str(position))
    }
    settled = {"transpose": bool(options.transpose), "missing": options.missing or []}
    table = _read(source, options.model_copy(update=settled), limits, format, signed, members)
    unnamed = positions(len(members))
    if len(table.members) != len(members) or (
        unnamed not in (members, table.members) and sorted(table.members) != sorted(members)
    ):
        raise InvalidInput(
            "members_differ",
            f"The new rows must have the {len(members)} members of the earlier table, and no "
            "others. Check the column names.",
            Cure("To leave columns out", "exclude"),
        )
    if table.members != members and sorted(table.members) == sorted(members):
        table = table.select([table.members.index(member) for member in members])
    return table.recoded(vocabulary)


def read_ids(ids: Sequence[object], objects: int) -> pa.Array:
    """Ids that came beside the labels rather than in a column of them."""
    if len(ids) != objects:
        raise InvalidInput(
            "bad_ids", f"There are {len(ids):,} ids for {objects:,} rows. Give one id a row."
        )
    grid = Grid(["ids"], [to_column(np.fromiter(ids, object, len(ids)), "ids")])
    return checked_ids(grid, [], cures=())


def _selects(options: TableOptions) -> bool:
    return bool(options.id_column or options.columns or options.exclude or options.where)


def _read(
    source: Source,
    options: TableOptions,
    limits: Limits,
    format: Format | None,
    signed: set[str] | None,
    known: list[str] | None = None,
) -> LabelTable:
    if isinstance(source, LabelTable):
        limits.check_shape(*source.shape)
        return source
    table = load(source, options, limits, format)
    if not isinstance(table, Grid):
        objects, width = table.shape
        check_size(objects, width, options, limits)
        if not _selects(options):
            check_committee(objects, width, options, limits)
            if not signed and (coded := own_codes(table, options)) is not None:
                return coded
        table = matrix_to_grid(table)
    if known is not None and len(table.names) == len(known):
        table = replace(table, bare=True)

    chosen = select(table, options)
    grid = chosen.grid
    check_committee(len(grid), len(grid.names), options, limits)

    def code_members() -> tuple[list[CodedColumn], Codes]:
        members = [
            code_member(grid, at, options, limits, None if signed is None else name in signed)
            for at, name in enumerate(grid.names)
        ]
        return members, by_rows([member.codes for member in members])

    with ThreadPoolExecutor(1) as pool:  # Checking a million ids takes as long as all the labels.
        coding = pool.submit(code_members)
        ids = chosen.ids(options.keep)
    members, codes = coding.result()
    return LabelTable(
        codes=codes,
        members=grid.names,
        ids=ids,
        vocabulary=[member.labels for member in members],
        notices=grid.notices + (review(members, grid, options) if known is None else []),
        id_column=chosen.id_column,
    )
