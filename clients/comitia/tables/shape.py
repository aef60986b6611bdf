"""Refusals that need only the shape of a table: empty, too large, or lying on its side."""

import re

from comitia.protocol.errors import InvalidInput, LimitExceeded
from comitia.protocol.limits import Limits
from comitia.protocol.messages import Cure
from comitia.protocol.tables import TableOptions

SIDEWAYS_RATIO = 10
SIDEWAYS_MEMBERS = 50
TRANSPOSE = Cure("If each row is one clustering", "transpose", True)
SKIP = Cure("To skip lines above the table", "skip_rows")
_NAMES_MEMBERS = re.compile(
    r"(algorithm|clustering|member|method|model|partition|resolution|run|tool)s?"
    r"([ _.-]?(id|name))?",
    re.IGNORECASE,
)


def check_size(rows: int, columns: int, options: TableOptions, limits: Limits | None) -> None:
    """Stop reading once a table is past a limit, allowing for ids and columns left out."""
    if limits is None:
        return
    if options.long:
        rows = -(-rows // limits.max_members)  # Each member may have a row for each object.
    spare = 1 + len(options.exclude) + len(options.where)
    _check_limits(rows, columns - spare, options, limits)


def check_not_empty(rows: int, columns: int) -> None:
    if not rows:
        raise InvalidInput("no_rows", "The table has no rows. Give one row for each object.")
    if not columns:
        raise InvalidInput(
            "no_columns",
            "The table has no columns to use, apart from any ids and those left out.",
            Cure("If the columns were not told apart", "separator"),
        )


def check_committee(
    objects: int, members: int, options: TableOptions, limits: Limits, id_column: str | None = None
) -> None:
    check_not_empty(objects, members)
    _check_limits(objects, members, options, limits)
    check_upright(objects, members, options, id_column)


def check_upright(
    objects: int, members: int, options: TableOptions, id_column: str | None = None
) -> None:
    """A header such as `method` above the ids says that the rows are clusterings."""
    very_wide = members >= max(SIDEWAYS_RATIO * objects, SIDEWAYS_MEMBERS)
    of_members = members > objects and _NAMES_MEMBERS.fullmatch(id_column or "")
    if options.transpose is None and (very_wide or of_members):
        raise InvalidInput(
            "looks_transposed",
            f"The table has {members:,} columns and only {objects:,} row(s), but each row should "
            "be an object.",
            TRANSPOSE,
            Cure("If it is right as it is", "transpose", False),
        )


def _check_limits(objects: int, members: int, options: TableOptions, limits: Limits) -> None:
    try:
        limits.check_shape(objects, members)
    except LimitExceeded as error:
        if options.transpose is None and members > objects:
            raise LimitExceeded(error.code, error.detail, TRANSPOSE) from None
        raise
