"""Labels from any source: one table or several, wide or long, on disk or in memory."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pyarrow as pa

from comitia.protocol.errors import InvalidInput
from comitia.protocol.limits import Limits
from comitia.protocol.messages import Cure
from comitia.protocol.tables import Format, TableOptions
from comitia.tables.coding import SIGNS, CodedColumn, code_member
from comitia.tables.faults import MOST_FAULTS, gathering, refuse
from comitia.tables.formats.memory import matrix_to_grid, to_column
from comitia.tables.grid import Grid
from comitia.tables.ids import checked_ids
from comitia.tables.join import joined_by_id
from comitia.tables.labels import LabelTable, Vocabulary, by_rows, positions
from comitia.tables.long import pivoted
from comitia.tables.matrix import may_hold_measurements, own_codes
from comitia.tables.names import chosen as chosen_columns
from comitia.tables.parts import named_parts
from comitia.tables.review import measurements, review
from comitia.tables.selection import Selection, select
from comitia.tables.shape import check_committee, check_not_empty, check_size
from comitia.tables.sources import Source, load_labels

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
    uploaded: bool = False,
) -> LabelTable:
    """A committee, one row an object. Without `format`, a file's first bytes tell its kind.

    Refusals of what was `uploaded` to the service repeat none of its values.
    """
    if isinstance(source, LabelTable):
        source = _narrowed(source, options)
    table = _read(source, options, limits, format, uploaded, None)
    return table if table is source else replace(table, options=options)


def read_new_labels(
    source: Source,
    members: list[str],
    vocabulary: Vocabulary | None,
    options: TableOptions = _DEFAULTS,
    limits: Limits = _LIMITS,
    *,
    format: Format | None = None,
    uploaded: bool = False,
) -> LabelTable:
    """New rows in the codes of an earlier table. Named members are matched by name.

    A few rows say little about a table, so the earlier one decides what -1 means and which
    columns are members.
    """
    labels = [set(each or ()) for each in vocabulary or [None] * len(members)]
    settled = {"transpose": options.transpose or False, "missing": options.missing or []}
    if isinstance(source, LabelTable) and (options.columns or options.exclude):
        source = _narrowed(source, options)
    earlier = list(zip(members, labels, strict=False))
    table = _read(source, options.model_copy(update=settled), limits, format, uploaded, earlier)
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


def _narrowed(table: LabelTable, options: TableOptions) -> LabelTable:
    """Of a table that has been read, only members can be chosen."""
    if options == table.options:
        return table
    for option in ("missing", "where", "long", "transpose", "case"):
        if getattr(options, option):
            cause = f"These labels have been read already. Give `{option}` when reading them."
            raise InvalidInput("bad_options", cause, option=option)
    if not (options.columns or options.exclude):
        return table
    used = chosen_columns(table.members, options.columns, options.exclude)
    check_not_empty(len(table), len(used))
    return table.select(used)


def _read(
    source: Source,
    options: TableOptions,
    limits: Limits,
    format: Format | None,
    uploaded: bool,
    earlier: list[tuple[str, set[str]]] | None,
) -> LabelTable:
    """`earlier` has the name and the labels of each member, if these are further rows of them."""
    if isinstance(source, LabelTable):
        limits.check_shape(*source.shape)
        return source
    if not uploaded and (parts := named_parts(source, options)) is not None:
        grid, options = joined_by_id(parts, options, limits)
        return code_selection(select(grid, options), options, limits, uploaded, earlier)
    listed = not uploaded and isinstance(source, list | tuple) and source
    if listed and isinstance(source[0], Mapping):
        # For a list of mappings, `transpose` has said that they are records, and turns nothing.
        options = options.model_copy(update={"transpose": False})

    table = load_labels(source, options, limits, format)
    if not isinstance(table, Grid):
        objects, width = table.shape
        check_size(objects, width, options, limits)
        if not (options.selects or options.long):
            check_committee(objects, width, options, limits)
            signed = any(SIGNS[0] in labels for _, labels in earlier or [])
            if not signed and (coded := own_codes(table, options)) is not None:
                # An uploaded array is what the client sends once it has judged the table.
                judged = earlier is not None or (uploaded and format == "npy")
                if judged or not may_hold_measurements(coded):
                    return coded
        table = matrix_to_grid(table)
    grid, options = pivoted(table, options, limits)
    if earlier is not None and len(grid.names) == len(earlier) and grid.locate is None:
        grid = replace(grid, bare=True)
    return code_selection(select(grid, options), options, limits, uploaded, earlier)


def code_selection(
    chosen: Selection,
    options: TableOptions,
    limits: Limits,
    uploaded: bool,
    earlier: list[tuple[str, set[str]]] | None,
) -> LabelTable:
    """The chosen columns as codes, or one refusal with all of their faults."""
    grid = chosen.grid
    check_committee(len(grid), len(grid.names), options, limits, chosen.id_column)
    known = None
    if earlier is not None:
        known = {str(at): labels for at, (_, labels) in enumerate(earlier)} | dict(earlier)
    faults: list[InvalidInput] = []

    def code_members() -> list[CodedColumn]:
        members = []
        for at, name in enumerate(grid.names):
            if len(faults) >= MOST_FAULTS:
                break
            if at in chosen.faults:
                faults.append(chosen.faults[at])
                continue
            with gathering(faults):
                labels = None if known is None else known.get(name, set())
                members.append(code_member(grid, at, options, limits, labels))
        return members

    ids = None
    id_faults: list[InvalidInput] = []
    with ThreadPoolExecutor(1) as pool:  # Checking a million ids takes as long as all the labels.
        coding = pool.submit(code_members)
        with gathering(id_faults):
            ids = chosen.ids(options.keep)
    members = coding.result()
    if earlier is None:
        faults += measurements(members, grid, options.keep)
    # What is wrong with single labels of a column does not matter if the column has to go.
    gone = {fault.column for fault in faults}
    faults += [fault for member in members if member.name not in gone for fault in member.faults]
    place = {name: at for at, name in enumerate(grid.names)}
    faults.sort(key=lambda fault: place.get(fault.column or "", 0))
    refuse(id_faults + faults, uploaded=uploaded)
    return LabelTable(
        codes=by_rows([member.codes for member in members]),
        members=grid.names,
        ids=ids,
        vocabulary=[member.labels for member in members],
        notices=grid.notices + (review(members, grid, options) if earlier is None else []),
        id_column=chosen.id_column,
        index=chosen.index,
        matched=grid.matched,
    )
