"""How to read a table. The client and the service take the same options."""

import codecs
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from comitia.protocol.errors import InvalidInput
from comitia.protocol.parameters import Strict
from comitia.protocol.validation import checked

Format = Literal["csv", "parquet", "npy", "xlsx", "json"]
Condition = Annotated[str, Field(pattern="=")]

LISTS = {"columns", "exclude", "where", "long", "missing", "keep", "categories"}
# Python registers these beside the character sets, but no file is saved in them.
_NOT_CHARSETS = {"idna", "punycode", "raw-unicode-escape", "undefined", "unicode-escape"}


def one_as_list(value: object) -> object:
    """Where an option takes a list, one item may come without it, as R's JSON writes it."""
    return [value] if isinstance(value, str | int) else value


class TableOptions(Strict):
    """How to read a table. An option that is left out is worked out from the table itself.

    Every call that reads a table takes these options as `table=`, in this class or in a dict.
    Columns without a header are named by position: 0, 1, 2 and so on.

    Examples:
        >>> options = comitia.TableOptions(id_column="sample", exclude=["age"])
        >>> comitia.read_labels({"sample": ["s1", "s2"], "age": [61, 47], "a": [1, 2]}, options)
        <LabelTable: 2 objects x 1 members>
    """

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
    header_rows: int | None = Field(
        None, ge=1, le=10_000, description="The rows that the header takes up. Absent: found."
    )
    transpose: bool | None = Field(
        None, description="true: each column is an object. Absent: found, or else refused."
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
    obsm: str | None = Field(None, description="Features only: this entry of an AnnData, not X.")
    categories: list[str] = Field(
        [],
        fail_fast=True,
        description="Features only: columns of unordered categories, even if they hold numbers.",
    )
    batch: str | None = Field(
        None, description="Features only: the column of batches, whose shifts are removed."
    )

    _one_as_list = field_validator(*sorted(LISTS), mode="before")(one_as_list)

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


def table_options(given: "TableOptions | Mapping[str, Any] | None", **more: Any) -> TableOptions:
    """The options that a caller gave as `table=`, with `more` that came as keywords."""
    if isinstance(given, TableOptions):
        if not more:
            return given
        given = given.model_dump(exclude_unset=True)
    if not isinstance(given, Mapping | None):
        cause = f"`table` takes a dict of options or a TableOptions, not a {type(given).__name__}."
        raise InvalidInput("bad_options", cause, option="table")
    return checked(TableOptions, {**(given or {}), **more})
