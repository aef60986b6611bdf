"""Formats that are not read. Each is named, with the line that converts it."""

import re

from comitia.protocol.errors import InvalidInput

START_BYTES = 2**14
"""This much of a file's start is enough to tell its format."""

_CONVERT_IN_R = 'Convert it in R: write.csv({}, "table.csv")'
_FORMATS = [
    (rb"\$FL[23]", "an SPSS file", _CONVERT_IN_R.format('haven::read_sav("FILE")')),
    (
        rb"<stata_dta>|[\x6e-\x73][\x01\x02]\x01\x00",
        "a Stata file",
        _CONVERT_IN_R.format('haven::read_dta("FILE")'),
    ),
    (rb"\x00{12}\xc2\xea\x81\x60", "a SAS file", _CONVERT_IN_R.format('haven::read_sas("FILE")')),
    (rb"[XB]\n\x00\x00\x00[\x02\x03]", "an .rds file", _CONVERT_IN_R.format('readRDS("FILE")')),
    (rb"RD[XA][23]\n", "an .RData file", _CONVERT_IN_R.format('get(load("FILE"))')),
    (
        rb"(\s*%[^\n]*\n)*\s*(?i:@relation)\s",
        "an ARFF file",
        _CONVERT_IN_R.format('foreign::read.arff("FILE")'),
    ),
    (rb"ARROW1", "a Feather file", "Save it as Parquet."),
    (
        rb"\xd0\xcf\x11\xe0",
        "an .xls workbook, or has a password",
        "Save it as a plain .xlsx or as CSV.",
    ),
    (
        rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf",
        "compressed, but not by gzip",
        "Unpack it.",
    ),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|%PDF-", "a picture or a PDF", "Give the table itself."),
]
_CONTROL_CHARACTERS = re.compile(rb"[\x01-\x08\x0e-\x19\x1c-\x1f]")
_WIDE_TEXT = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")


def refuse_foreign(start: bytes, encoding: str) -> None:
    """Refuse a file that starts as a known other format does, or as no text does."""
    for signature, name, cure in _FORMATS:
        if re.match(signature, start):
            raise InvalidInput("unsupported_format", f"This is {name}. {cure}")
    # In UTF-16, the bytes of control characters are halves of ordinary ones.
    is_wide = start.startswith(_WIDE_TEXT) or encoding.startswith(("utf-16", "utf-32"))
    if not is_wide and len(_CONTROL_CHARACTERS.findall(start)) > 1 + len(start) / 50:
        cause = "This is a binary file of an unknown kind. Save it as CSV, .xlsx or Parquet."
        raise InvalidInput("unsupported_format", cause)
