"""How to read a table. The client and the service take the same options."""

import codecs
from typing import Annotated, Literal

from pydantic import Field, field_validator

from comitia.protocol.parameters import Strict

Format = Literal["csv", "parquet", "npy", "xlsx", "json"]
Condition = Annotated[str, Field(pattern="=")]

# Python registers these beside the character sets, but no file is saved in them.
_NOT_CHARSETS = {"idna", "punycode", "raw-unicode-escape", "undefined", "unicode-escape"}


class TableOptions(Strict):
    """Columns without a header are named by position: 0, 1, 2..."""

    id_column: str | None = Field(None, description="The column of ids. Absent: found.")
    no_ids: bool = Field(False, description="The first column is data, whatever it looks like.")
    columns: list[str] = Field(
        [], fail_fast=True, description="Use only these columns. `*` is any text."
    )
    exclude: list[str] = Field([], fail_fast=True, description="Leave these columns out.")
    where: list[Condition] = Field(
        [], fail_fast=True, description="COLUMN=VALUE: use only the rows that match."
    )
    long: list[str] = Field(
        [],
        fail_fast=True,
        description="A long table's columns of objects, members and labels. Absent: found.",
    )
    sheet: str | None = Field(None, description="A workbook's sheet. Absent: its only one.")
    header: bool | None = Field(
        None, description="Whether the first row names the columns. Absent: found."
    )
    transpose: bool | None = Field(
        None, description="true: each column is an object. Absent: a very wide table is refused."
    )
    skip_rows: int | None = Field(
        None, ge=0, le=1_000_000, description="Lines above the table. Absent: found."
    )
    separator: Literal[",", ";", "\t", "|", " "] | None = Field(None, description="Absent: found.")
    encoding: str = Field("utf-8", max_length=40, description="The character set of a text file.")
    missing: list[str | int] | None = Field(
        None,
        fail_fast=True,
        description='More codes for "no label". Absent: a column of -1 and 1 is two groups.',
    )
    keep: list[str] = Field(
        [],
        fail_fast=True,
        description="Labels (such as `unknown`) and columns that look wrong but are meant.",
    )
    case: Literal["fold", "keep"] | None = Field(
        None, description="For labels that differ only in case. Absent: they are refused."
    )
    decimal: Literal[".", ","] | None = Field(
        None, description="Features only: the decimal mark. Absent: found."
    )
    impute: bool = Field(False, description="No effect: gaps in features are always filled.")
    obsm: str | None = Field(None, description="Features only: this entry of an AnnData, not X.")

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, encoding: str) -> str:
        try:
            name = codecs.lookup(encoding).name
            if name not in _NOT_CHARSETS:
                "a".encode(name)
                return name
        except (LookupError, ValueError):
            pass
        raise ValueError("not a known character set; try utf-8, cp1252, latin-1 or utf-16")

    @property
    def selects(self) -> bool:
        """Whether it names ids, columns or rows, so that a matrix cannot be taken as it is."""
        return bool(self.id_column or self.columns or self.exclude or self.where)
