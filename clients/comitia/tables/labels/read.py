"""Labels from any source: one table or several, wide or long, on disk or in memory."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from comitia.protocol.errors import InvalidInput
from comitia.protocol.keywords import TableChoices, TableKeywords
from comitia.protocol.limits import Limits
from comitia.protocol.messages import Cure
from comitia.protocol.tables import Format, TableOptions, table_options
from comitia.tables.arrangement.ids import checked_ids
from comitia.tables.arrangement.join import joined_by_id
from comitia.tables.arrangement.selection import Selection
from comitia.tables.arrangement.steps import Trace, arrange, as_grid, load
from comitia.tables.faults import MOST_FAULTS, gathering, refuse
from comitia.tables.formats.memory import to_column
from comitia.tables.grid import Grid
from comitia.tables.label_table import LabelTable, Vocabulary, by_rows, positions
from comitia.tables.labels.coding import SIGNS, CodedColumn, code_member
from comitia.tables.labels.matrix import may_hold_measurements, own_codes
from comitia.tables.labels.review import measurements, review
from comitia.tables.layout.orientation import check_committee
from comitia.tables.layout.several import named_parts
from comitia.tables.names import chosen as chosen_columns
from comitia.tables.shape import check_not_empty, check_size
from comitia.tables.source import Purpose, Source

KnownLabels = list[tuple[str, set[str]]]
"""For further rows of an earlier table: each member's name, and the labels that it gave there."""

_LIMITS = Limits()


def read_labels(
    source: Source,
    table: TableChoices = None,
    limits: Limits = _LIMITS,
    *,
    format: Format | None = None,
    uploaded: bool = False,
    **options: Unpack[TableKeywords],
) -> LabelTable:
    """Read many clusterings of the same objects as integer codes.

    Args:
        source: One row for each object and one column for each clustering: a path, an array, a
            list of rows, a data frame or an AnnData. A list or dict of tables is joined by id.
        table: How to read `source`, as a dict or a `TableOptions`.
        limits: The largest table to accept.
        format: The format of a file. By default its first bytes tell.
        uploaded: Whether the service is reading. A refusal then repeats none of the table's values.
        options: Table options as keywords, such as `id_column="sample"`.

    Returns:
        A `LabelTable`, which `consensus` and `scores` take.

    Examples:
        >>> table = comitia.read_labels(b"sample,a,b\\ns1,T,1\\ns2,B,?\\n", missing=["?"])
        >>> table.ids.to_pylist(), table.members, table.codes.tolist()
        (['s1', 's2'], ['a', 'b'], [[0, 0], [1, -1]])
    """
    given = table_options(table, **options)
    if isinstance(source, LabelTable):
        source = _narrowed(source, given)
    found = read_committee(source, given, Purpose("labels", limits, format, uploaded))
    return found if found is source else replace(found, options=given)


def read_new_labels(
    source: Source,
    members: list[str],
    vocabulary: Vocabulary | None,
    options: TableOptions | None = None,
    limits: Limits = _LIMITS,
    *,
    format: Format | None = None,
    uploaded: bool = False,
) -> LabelTable:
    """Further rows of an earlier table, in its codes. Members that have names are matched by name.

    A few rows say little about a table, so the earlier table decides what -1 means and which
    columns are members.
    """
    options = options or TableOptions()
    labels = [set(each or ()) for each in vocabulary or [None] * len(members)]
    settled = {"transpose": options.transpose or False, "missing": options.missing or []}
    if isinstance(source, LabelTable) and (options.columns or options.exclude):
        source = _narrowed(source, options)
    earlier = list(zip(members, labels, strict=False))
    purpose = Purpose("labels", limits, format, uploaded, known_columns=len(members))
    table = read_committee(source, options.model_copy(update=settled), purpose, earlier)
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
    """Check ids that came beside the labels, and not in a column of the table."""
    if len(ids) != objects:
        raise InvalidInput(
            "bad_ids", f"There are {len(ids):,} ids for {objects:,} rows. Give one id a row."
        )
    grid = Grid(["ids"], [to_column(np.fromiter(ids, object, len(ids)), "ids")])
    return checked_ids(grid, [], cures=())


def _narrowed(table: LabelTable, options: TableOptions) -> LabelTable:
    """Apply `columns` and `exclude` to a table that was read already, and refuse the rest."""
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


def read_committee(
    source: Source,
    options: TableOptions,
    purpose: Purpose,
    earlier: KnownLabels | None = None,
    trace: Trace | None = None,
) -> LabelTable:
    """Load or join the tables, arrange them, and code the labels. `trace` records each step."""
    if isinstance(source, LabelTable):
        purpose.limits.check_shape(*source.shape)
        return source
    if not purpose.uploaded and (parts := named_parts(source, options)) is not None:
        grid, options = joined_by_id(parts, options, purpose, trace or Trace())
    else:
        if not purpose.uploaded and _is_list_of_mappings(source):
            # `transpose` has only said that the mappings are records, so nothing is to be turned.
            options = options.model_copy(update={"transpose": False})
        table = load(source, options, purpose)
        # The short way for a matrix skips the steps, so it cannot be traced.
        if not isinstance(table, Grid) and trace is None:
            coded = _as_own_codes(table, options, purpose, earlier)
            if coded is not None:
                return coded
        grid = as_grid(table, options, purpose)
    selection, options = arrange(grid, options, purpose, trace)
    return _code_selection(selection, options, purpose, earlier)


def _is_list_of_mappings(source: Source) -> bool:
    return isinstance(source, list | tuple) and bool(source) and isinstance(source[0], Mapping)


def _as_own_codes(
    matrix: NDArray[Any], options: TableOptions, purpose: Purpose, earlier: KnownLabels | None
) -> LabelTable | None:
    """A matrix of small whole numbers as it is, or None if it needs the full rules."""
    objects, width = matrix.shape
    check_size(objects, width, options, purpose.limits)
    if options.selects or options.long:
        return None
    check_committee(objects, width, options, purpose.limits)
    if any(SIGNS[0] in labels for _, labels in earlier or []):
        return None
    coded = own_codes(matrix, options)
    # An uploaded `.npy` is what the client sends after it has judged the table itself.
    is_judged = earlier is not None or (purpose.uploaded and purpose.format == "npy")
    return coded if coded is None or is_judged or not may_hold_measurements(coded) else None


def _code_selection(
    chosen: Selection, options: TableOptions, purpose: Purpose, earlier: KnownLabels | None
) -> LabelTable:
    """The chosen columns as codes, or one refusal that lists all of their faults."""
    grid, limits = chosen.grid, purpose.limits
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
    # Checking a million ids takes as long as coding all the labels, so the two run side by side.
    with ThreadPoolExecutor(1) as pool:
        coding = pool.submit(code_members)
        with gathering(id_faults):
            ids = chosen.ids(options.keep)
    members = coding.result()
    if earlier is None:
        faults += measurements(members, grid, options.keep)
    # The faults of single labels do not matter in a column that has to be left out anyway.
    gone = {fault.column for fault in faults}
    faults += [fault for member in members if member.name not in gone for fault in member.faults]
    place = {name: at for at, name in enumerate(grid.names)}
    faults.sort(key=lambda fault: place.get(fault.column or "", 0))
    refuse(id_faults + faults, uploaded=purpose.uploaded)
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
