"""Refusals that need only the shape of a table: it is empty, or it is too large."""

from comitia.protocol.errors import InvalidInput, LimitExceeded
from comitia.protocol.limits import Limits
from comitia.protocol.messages import Cure
from comitia.protocol.tables import TableOptions

TRANSPOSE = Cure("If each row is one clustering", "transpose", True)
SKIP = Cure("To skip lines above the table", "skip_rows")


def check_size(rows: int, columns: int, options: TableOptions, limits: Limits) -> None:
    """Refuse a table that is past a limit while it is being read, allowing for columns left out."""
    if options.long:
        rows = -(-rows // limits.max_members)  # Each member may have a row for each object.
    spare = 1 + len(options.exclude) + len(options.where)
    check_limits(rows, columns - spare, options, limits)


def check_not_empty(rows: int, columns: int) -> None:
    if not rows:
        raise InvalidInput("no_rows", "The table has no rows. Give one row for each object.")
    if not columns:
        raise InvalidInput(
            "no_columns",
            "The table has no columns to use, apart from any ids and those left out.",
            Cure("If the columns were not told apart", "separator"),
        )


def check_limits(objects: int, members: int, options: TableOptions, limits: Limits) -> None:
    """Refuse too many objects or members, and offer `transpose` if the table may be on its side."""
    try:
        limits.check_shape(objects, members)
    except LimitExceeded as error:
        if options.transpose is None and members > objects:
            raise LimitExceeded(error.code, error.detail, TRANSPOSE) from None
        raise
