"""Whether a table of labels lies on its side. That is never certain, so the table is refused."""

import re
from itertools import islice

from comitia.protocol.errors import InvalidInput
from comitia.protocol.limits import Limits
from comitia.protocol.messages import Cure
from comitia.protocol.tables import TableOptions
from comitia.tables.formats.text import Text, open_lines
from comitia.tables.shape import TRANSPOSE, check_limits, check_not_empty

WIDE_TEXT = 5_000
SIDEWAYS_RATIO = 10
SIDEWAYS_MEMBERS = 50
_NAMES_MEMBERS = re.compile(
    r"(algorithm|clustering|member|method|model|partition|resolution|run|tool)s?"
    r"([ _.-]?(id|name))?",
    re.IGNORECASE,
)


def check_committee(
    objects: int, members: int, options: TableOptions, limits: Limits, id_column: str | None = None
) -> None:
    """Refuse a committee that is empty, too large or probably on its side."""
    check_not_empty(objects, members)
    check_limits(objects, members, options, limits)
    check_upright(objects, members, options, id_column)


def check_upright(
    objects: int, members: int, options: TableOptions, id_column: str | None = None
) -> None:
    """Refuse far more members than objects, or ids under a header such as `method`."""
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


def check_text_upright(text: Text, width: int, options: TableOptions) -> None:
    """Refuse a very wide text file by counting a few lines, since parsing it would take minutes."""
    if width > WIDE_TEXT and not options.columns:
        with open_lines(text, options) as lines:
            check_upright(
                sum(1 for _ in islice(lines, width // SIDEWAYS_RATIO + 1)), width, options
            )
