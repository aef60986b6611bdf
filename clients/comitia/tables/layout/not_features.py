"""Columns that stand among features but measure nothing: dates, free text and identifiers."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from comitia.protocol.messages import Cure, Notice
from comitia.protocol.tables import TableOptions
from comitia.tables.grid import Grid, as_text, is_plain, listed, mostly_distinct, strings
from comitia.tables.layout.ids import id_like
from comitia.tables.layout.proposal import Proposal
from comitia.tables.names import find
from comitia.tables.text import NO_VALUE, category, could_be_categories, most_match

JUDGED_ROWS = 50
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(\d{4}-\d\d(-\d\d)?|\d{4}/\d\d?/\d\d?|\d\d?([-/.])\d\d?\3(\d\d){1,2}"
    rf"|\d\d?[ -]{_MONTH}[ ,-]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})([ T]\d\d?:.*)?",
    re.IGNORECASE,
)
_QUANTITY = re.compile(r"[^\w\s]{0,2} ?[+-]?\.?\d[\d.,' \u00a0\u202f]*([eE][+-]?\d+)? ?[^\s\d]*\d?")
"""A number, perhaps with a sign or a unit of one word. Such a column is never left out."""
_LONG_CODE = re.compile(
    r"(?![1-9]\d{0,2}( \d{3})+$)\(?\d{2,4}\)?[ -]\d{3,4}[ -]\d{3,6}|\+\d[\d ()-]{8,}"
)
"""A phone number or the like, but not a number whose thousands are set off by spaces."""
_NAMES_CODES = re.compile(
    r"(?i)((home|work|cell|mobile)[ _.-]?)?((tele)?phone|mobile|fax|ssn|mrn)([ _.-]?(no|number))?"
    r"|(account|record|customer|patient)[ _.-]?(no|number)"
)
CODE_DIGITS = 10
"""Whole numbers that all differ and all have the same length, of at least this, are codes."""


def propose_features(grid: Grid, options: TableOptions) -> Proposal:
    """Add to `exclude` the columns that cannot be features, unless an option names them."""
    if options.columns or grid.bare or grid.is_turned_matrix:
        return Proposal(options)
    taken = {*find(grid.names, options.exclude, "exclude")}
    taken |= {*find(grid.names, options.categories, "categories")}
    if options.id_column is not None:
        taken |= {*find(grid.names, [options.id_column], "id_column")}
    if grid.indexed:
        taken.add(0)
    kinds: dict[str, list[str]] = {}
    for at, name in enumerate(grid.names):
        if at not in taken and name not in options.keep and (kind := _kind(grid, at)):
            kinds.setdefault(kind, []).append(name)
    if not kinds:
        return Proposal(options)
    names = [name for each in kinds.values() for name in each]
    parts = "; ".join(f"{listed(each)} ({kind})" for kind, each in kinds.items())
    cause = f"These columns were left out: {parts}."
    notice = Notice.of("left_out", cause, Cure("If they are features", "keep", names))
    return Proposal.of(options, notice, exclude=[*options.exclude, *names])


def _kind(grid: Grid, at: int) -> str | None:
    """What the column holds, if that is not a feature."""
    column = grid.columns[at]
    if pa.types.is_temporal(column.type) and not pa.types.is_duration(column.type):
        return "dates"
    if not is_plain(grid, at):
        return None
    head = strings(column[:3])
    # These two shortcuts for plain numbers keep a table of 50,000 columns quick to read.
    if all(re.fullmatch(r"-?\d+\.\d+", entry) for entry in head):
        return None
    is_named = _NAMES_CODES.fullmatch(grid.names[at]) is not None or bool(id_like(grid, [at]))
    if not is_named and all(re.fullmatch(r"-?\d{1,7}(\.\d+)?", entry) for entry in head):
        return None

    text = as_text(column)
    text = text.filter(pc.invert(pc.is_in(text, pa.array(NO_VALUE))))
    values = strings(text[:JUDGED_ROWS])
    if most_match(_DATE, values):
        return "dates"
    if most_match(_LONG_CODE, values) or (mostly_distinct(values) and _are_codes(values, is_named)):
        return "identifiers"
    if most_match(_QUANTITY, values):
        return None
    words = {category(entry) for entry in strings(pc.unique(text)[:1_000])}
    return None if could_be_categories(len(words), len(text)) else "free text"


def _are_codes(values: list[str], is_named: bool) -> bool:
    if is_named:
        return not any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", entry) for entry in values)
    lengths = {len(entry) if entry.isdigit() else 0 for entry in values}
    return len(lengths) == 1 and min(lengths) >= CODE_DIGITS and len(values) >= 10
