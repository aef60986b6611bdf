"""The label rules: a column's values become codes. Each rule looks at the distinct values only."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from comitia.protocol.errors import InvalidInput
from comitia.protocol.limits import Limits
from comitia.protocol.messages import Cure
from comitia.protocol.tables import TableOptions
from comitia.tables.formats.memory import not_a_label
from comitia.tables.grid import MOSTLY, Grid, cells, encoded, leave_out, not_data, quoted
from comitia.tables.labels import Codes, code_type
from comitia.tables.text import NO_VALUE, canonical, is_whole, number

FIRST_ROWS = 10_000
SIGNS = ["-1", "1"]
ENOUGH_TO_JUDGE = 20
"""With fewer labelled objects, a member may well put most of them in clusters of their own."""

_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\ufeff"))
_NO_CALL = re.compile(
    r"unk(nown)?|un(assigned|class(ified)?|label+ed|determined|defined|clustered|annotated)"
    r"|no[ _-]?(lbl|label|call)|not[ _-]?(assigned|available|applicable|classified)"
    r"|missing|none|null|noise|outliers?|nan?|n[./][ad]\.?|[?.]|-+|[\u2013\u2014]"
    r"|#(value!|ref!|div/0!|name\?|num!|null!|n/a)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class CodedColumn:
    name: str
    codes: Codes
    labels: list[str]
    sizes: NDArray[np.int64]


def code_member(
    grid: Grid, position: int, options: TableOptions, limits: Limits, signed: bool | None
) -> CodedColumn:
    """`signed` says whether -1 is a label here; None leaves that to the values."""
    name = grid.names[position]
    column = encoded(grid.columns[position])
    index = column.indices.to_numpy()
    counts = np.bincount(index, minlength=len(column.dictionary))
    present = np.flatnonzero(counts)
    values = column.dictionary.take(present)

    def row_of(value: int) -> int:
        return grid.row_number(np.argmax(index == present[value]))

    if pa.types.is_boolean(values.type) and values.null_count < len(values):
        raise not_a_label(row_of(values.is_valid().index(True).as_py()), name, "true or false")
    # Several spellings can be one label, so the exact limit is checked further down.
    if len(values) > 2 * limits.max_clusters + len(NO_VALUE):
        if name not in options.keep and len(values) > MOSTLY * len(grid):
            raise not_labels(name)
        limits.check("max_clusters", len(values), f"clusters in column {quoted(name)}")

    try:
        labels = _labels(cells(values), options, signed, name)
    except _Fault as fault:
        code, text, which, *cures = fault.args
        rows = [row_of(value) for value in which]
        place = (
            f"Row{'s' * (len(rows) > 1)} {' and '.join(map(str, rows))} of column {quoted(name)}"
        )
        raise InvalidInput(code, f"{place} {text}", *cures, row=rows[0], column=name) from None

    # Numbered by first appearance, the codes say nothing of the labels or of their order.
    seen = _by_first_appearance(index, present)
    vocabulary = list(dict.fromkeys(label for v in seen if (label := labels[v]) is not None))
    limits.check("max_clusters", len(vocabulary), f"clusters in column {quoted(name)}")
    code_of: dict[str | None, int] = {label: code for code, label in enumerate(vocabulary)}
    lookup = np.full(len(counts), -1, code_type(len(vocabulary)))
    lookup[present] = [code_of.get(label, -1) for label in labels]
    sizes = np.bincount(lookup.astype(np.intp) + 1, counts, len(vocabulary) + 1)[1:]
    return CodedColumn(name, lookup.take(index), vocabulary, sizes.astype(np.int64))


def not_labels(name: str) -> InvalidInput:
    return not_data("not_labels", name, "measurements or ids, not labels")


def declared_missing(options: TableOptions) -> set[str]:
    return {canonical(str(code).strip()).casefold() for code in options.missing or []}


class _Fault(Exception):
    """An error code, the end of a sentence, the values to blame, and any cures."""


def _by_first_appearance(index: Codes, present: NDArray[np.intp]) -> list[int]:
    # Nearly always, every value has appeared within the first rows.
    seen = pa.array(index[:FIRST_ROWS]).unique().to_numpy()
    if len(seen) < len(present):
        seen = pa.array(index).unique().to_numpy()
    return list(np.searchsorted(present, seen).tolist())


def _labels(
    texts: list[str], options: TableOptions, signed: bool | None, column: str
) -> list[str | None]:
    """The label that each distinct value stands for, or None."""
    blank, declared = NO_VALUE.difference(options.keep), declared_missing(options)
    labels: list[str | None] = []
    negative = []
    for which, text in enumerate(texts):
        label, value = canonical(text), number(text)
        if label in blank or label.casefold() in declared:
            labels.append(None)
            continue
        if value is None:
            label = _word(text, which, options)
        elif not is_whole(value) and column not in options.keep:
            cause = "is a fractional number: a measurement, not a label. Cluster features first."
            cures = leave_out(column), Cure("If these are names such as 2.1", "keep", [column])
            raise _Fault("fractional_label", cause, [which], *cures)
        elif value < 0:
            negative.append(which)
        labels.append(label)

    if signed is None:
        signed = options.missing is None and set(labels) - {None} == set(SIGNS)
    for which in negative:
        if not (signed and labels[which] == SIGNS[0]):
            labels[which] = None
    if options.case is None:
        _check_case(labels)
    return labels


def _word(text: str, which: int, options: TableOptions) -> str:
    if "\n" in text or "\r" in text:
        raise _Fault("bad_label", "runs over several lines. Look for a stray quote.", [which])
    if _NO_CALL.fullmatch(text) and text.casefold() not in map(str.casefold, options.keep):
        cause = 'holds a word that usually means "no call".'
        cures = Cure("To leave it unlabelled", "missing"), Cure("If it is a real group", "keep")
        raise _Fault("no_call_label", cause, [which], *cures)
    # Labels that look the same are the same, whatever spaces and accents they are made of.
    text = " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())
    return text.casefold() if options.case == "fold" else text


def _check_case(labels: list[str | None]) -> None:
    first: dict[str, int] = {}
    for which, label in enumerate(labels):
        if (
            label is not None
            and labels[other := first.setdefault(label.casefold(), which)] != label
        ):
            cause = "hold labels that differ only in case."
            cures = Cure("To make them one", "case", "fold"), Cure("If not", "case", "keep")
            raise _Fault("labels_differ_in_case", cause, [other, which], *cures)
