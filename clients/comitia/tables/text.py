"""What the text of one entry in a table means, in labels and features alike."""

import re
import unicodedata
from decimal import Decimal

NO_VALUE = frozenset(
    {"", "-", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "null", "NULL"}
)
FORMULA_START = "[=+\\-@\t\r]"
"""A spreadsheet runs text that starts like this as a formula, unless an apostrophe comes first."""

MOST_CATEGORIES = 100
GROUPING_SPACES = " \u00a0\u202f'"
GROUPED_NUMBER = r"^[+-]?[1-9]\d{{0,2}}([{0}]\d{{3}})+([{1}]\d*)?$"
"""A number with thousands separators. Format it with those separators and the decimal mark."""

# The lengths are capped so that no entry can ask for a number with a billion digits.
_NUMBER = re.compile(r"[+-]?(\d{1,40}([.,]\d{0,60})?|\.\d{1,60})([eE][+-]?\d{1,3})?|[+-]?[Ii]nf")
# `1,000` and `1E2` may be names. Programs write an exponent with a sign or after a point.
_NAME_LIKE = re.compile(r".*,.*|[+-]?\d+[eE]\d+")
_ID_NAME = re.compile(
    r"(cell|contig|customer|item|object|obs|patient|row|sample|spot|subject|user)?"
    r"[ _.-]?(ids?|names?)?|key|index|barcodes?|unnamed: 0",
    re.IGNORECASE,
)


def tidy(entry: str) -> str:
    """The entry without padding, or the quotes that a parser leaves behind after padding."""
    text = entry.strip()
    return text[1:-1].strip() if entry.startswith(" ") and text[:1] == '"' == text[-1:] else text


def number(text: str) -> Decimal | None:
    """The number that `text` spells, exactly, with either decimal mark."""
    text = text.replace("\N{MINUS SIGN}", "-")
    return Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def is_whole(value: Decimal) -> bool:
    return value.is_finite() and value == value.to_integral_value()


def is_word(text: str) -> bool:
    return text not in NO_VALUE and number(text) is None


def canonical(text: str) -> str:
    """One spelling for `1`, `1.0`, `01` and `1e+00`."""
    return text if _NAME_LIKE.fullmatch(text) else as_integer(text)


def as_integer(text: str) -> str:
    """Any spelling of a whole number as its digits, and other text as it is."""
    value = number(text)
    return str(int(value)) if value is not None and is_whole(value) else text


def folded(text: str) -> str:
    """The word in lower case, with letters of normal width and no final full stop."""
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def names_ids(name: str) -> bool:
    """Whether a header, such as `sample` or a blank one, says that its column holds ids."""
    return _ID_NAME.fullmatch(name) is not None


def unguarded(text: str) -> str:
    """The text without the apostrophe that Comitia writes before something like a formula."""
    return re.sub(f"^'(?={FORMULA_START})", "", text)


def category(text: str) -> str:
    """The one spelling under which a category is compared and stored."""
    return " ".join(folded(canonical(text)).split())


def could_be_categories(different: int, values: int) -> bool:
    """Whether so many different words among so many values are few enough, and repeat enough."""
    return different <= min(MOST_CATEGORIES, max(values / 2, 3))


def most_match(pattern: re.Pattern[str], entries: list[str]) -> bool:
    """Whether more than half of the entries match the pattern in full."""
    return 2 * sum(bool(pattern.fullmatch(entry)) for entry in entries) > len(entries)
