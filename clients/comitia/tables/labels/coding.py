"""The rules that turn a column's distinct values into label codes."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from comitia.labelspace.arrays import Integers, code_type
from comitia.protocol.errors import InvalidInput
from comitia.protocol.limits import Limits
from comitia.protocol.messages import Cure
from comitia.protocol.tables import TableOptions
from comitia.tables.faults import NoCall, spelt_alike
from comitia.tables.grid import (
    MOSTLY,
    Grid,
    encoded,
    leave_out,
    not_a_label,
    not_data,
    quoted,
    strings,
)
from comitia.tables.text import NO_VALUE, as_integer, canonical, folded, is_whole, number

FIRST_ROWS = 10_000
SIGNS = ["-1", "1"]

_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\ufeff"))
_NO_CALL = re.compile(
    r"((bin|cluster)[ ._-])?"
    r"(unk(nown)?|singletons?|no[ _-]?(lbl|label|call|bin|cluster)|not[ _-]?(available|applicable)"
    r"|(un|not[ _-]?)(assigned|class(ified)?|label+ed|determined|defined|clustered|annotated"
    r"|binned|placed|grouped|resolved|identified|called))"
    r"|missing|none|null|noise|outliers?|nan?|n[./][ad]\.?|[?.]|-+|[\u2013\u2014]"
    r"|#(value!|ref!|div/0!|name\?|num!|null!|n/a)",
    re.IGNORECASE,
)
_SUBCLUSTER = re.compile(r"(\d{1,9}),(0|[1-9]\d{0,8})(,\d+)*")


@dataclass(frozen=True)
class CodedColumn:
    name: str
    codes: Integers
    labels: list[str]
    sizes: NDArray[np.int64]
    faults: list[InvalidInput]
    """Labels that need a decision from the caller. The column is still judged as a whole."""


def code_member(
    grid: Grid, position: int, options: TableOptions, limits: Limits, known: set[str] | None
) -> CodedColumn:
    """One column as codes. `known` holds the member's labels in any earlier table."""
    name = grid.names[position]
    column = encoded(grid.columns[position])
    index = column.indices.to_numpy()
    counts = np.bincount(index, minlength=len(column.dictionary))
    present = np.flatnonzero(counts)
    values = column.dictionary.take(present)

    def row_of(value: int) -> int:
        return grid.row_number(np.argmax(index == present[value]), name)

    if pa.types.is_boolean(values.type) and values.null_count < len(values):
        raise not_a_label(row_of(values.is_valid().index(True).as_py()), name, "true or false")
    # Several spellings can be one label, so the exact limit is checked further down.
    if len(values) > 2 * limits.max_clusters + len(NO_VALUE):
        if name not in options.keep and len(values) > MOSTLY * len(grid):
            raise not_labels(name)
        limits.check("max_clusters", len(values), f"clusters in column {quoted(name)}")

    texts = strings(values)
    labels = _labels(texts, options, known)
    if name not in options.keep and (fractions := _fractions(texts, options, known)):
        row = min(map(row_of, fractions[:10]))
        cause = f"Row {row} of column {quoted(name)} is a fractional number: a measurement."
        cures = leave_out(name), Cure("If these are names such as 2.1", "keep", [name])
        raise InvalidInput("fractional_label", cause, *cures, row=row, column=name)
    doubtful = {which: label for which, label in enumerate(labels) if label is not None}
    faults = list(_doubts(doubtful, texts, name, options, known or set(), row_of))

    # Codes are numbered by first appearance, so that they reveal nothing about the labels' names or
    # order.
    seen = _by_first_appearance(index, present)
    vocabulary = list(dict.fromkeys(label for v in seen if (label := labels[v]) is not None))
    limits.check("max_clusters", len(vocabulary), f"clusters in column {quoted(name)}")
    code_of: dict[str | None, int] = {label: code for code, label in enumerate(vocabulary)}
    lookup = np.full(len(counts), -1, code_type(len(vocabulary)))
    lookup[present] = [code_of.get(label, -1) for label in labels]
    sizes = np.bincount(lookup.astype(np.intp) + 1, counts, len(vocabulary) + 1)[1:]
    return CodedColumn(name, lookup.take(index), vocabulary, sizes.astype(np.int64), faults)


def not_labels(name: str) -> InvalidInput:
    return not_data("not_labels", name, "measurements or ids, not labels")


def declared_missing(options: TableOptions) -> set[str]:
    return {canonical(str(code).strip()).casefold() for code in options.missing or []}


def _by_first_appearance(index: Integers, present: NDArray[np.intp]) -> list[int]:
    # Nearly always, every value has appeared within the first rows.
    seen = pa.array(index[:FIRST_ROWS]).unique().to_numpy()
    if len(seen) < len(present):
        seen = pa.array(index).unique().to_numpy()
    return list(np.searchsorted(present, seen).tolist())


def _labels(texts: list[str], options: TableOptions, known: set[str] | None) -> list[str | None]:
    """The label that each distinct value stands for, or None."""
    blank, declared = NO_VALUE.difference(options.keep), declared_missing(options)
    # If every comma is followed by only zeros, as in `1,00`, a spreadsheet has formatted whole
    # numbers.
    padded = all(text.endswith((",0", ",00")) for text in texts if "," in text)
    labels: list[str | None] = []
    for text in texts:
        label = as_integer(text) if padded and "," in text else canonical(text)
        if known and (text in known or as_integer(text) in known):
            label = text if text in known else as_integer(text)
        if label in blank or label.casefold() in declared:
            labels.append(None)
        else:
            labels.append(label if number(text) is not None else _word(text, options))

    if options.case == "fold":
        first = {folded(label): label for label in [*labels[::-1], *sorted(known or ())] if label}
        labels = [first[folded(x)] if x and x not in (known or ()) else x for x in labels]
    if known is None:
        signed = options.missing is None and set(labels) - {None} == set(SIGNS)
    else:
        signed = SIGNS[0] in known
    return [
        None if (number(label or "") or 0) < 0 and not (signed and label == SIGNS[0]) else label
        for label in labels
    ]


def _word(text: str, options: TableOptions) -> str:
    # Labels that look the same are the same, whatever spaces and accents they are made of.
    text = " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())
    return text.casefold() if options.case == "fold" else text


def _fractions(texts: list[str], options: TableOptions, known: set[str] | None) -> list[int]:
    """Which values are numbers with a fraction, and not names."""
    declared, subclusters = declared_missing(options), _are_subclusters(texts)
    return [
        which
        for which, text in enumerate(texts)
        if (value := number(text)) is not None
        and not is_whole(value)
        and not (text.casefold() in declared or text in (known or ()))
        and not (subclusters and _SUBCLUSTER.fullmatch(text))
    ]


def _are_subclusters(texts: list[str]) -> bool:
    """Whether values such as `1,0` and `1,1` are scanpy's subclusters, and not decimal numbers.

    Subclusters are numbered from 0 without gaps, and they replace their parent cluster.
    """
    parts: dict[str, set[int]] = defaultdict(set)
    for text in texts:
        if "," in text:
            if not (found := _SUBCLUSTER.fullmatch(text)):
                return False
            parts[found[1]].add(int(found[2]))
    gapless = all(len(each) == max(each) + 1 for each in parts.values())
    tenths = sum(len(each) == 10 for each in parts.values()) > len(parts) // 3
    return gapless and not tenths and parts.keys().isdisjoint(texts)


def _doubts(
    labels: dict[int, str],
    texts: list[str],
    column: str,
    options: TableOptions,
    known: set[str],
    row_of: Callable[[int], int],
) -> Iterator[InvalidInput]:
    """The faults of single labels: a line break, a word for "no call", or two spellings of a label.

    `labels` maps each value's position in `texts` to its label.
    """
    place = f"of column {quoted(column)}"
    if broken := [which for which in labels if {"\n", "\r"} & set(texts[which])]:
        row = row_of(broken[0])
        cause = f"Row {row} {place} runs over several lines. Look for a stray quote."
        yield InvalidInput("bad_label", cause, row=row, column=column)

    kept = {word.casefold() for word in (*options.keep, *known)}
    words = {
        which: texts[which]
        for which in labels
        if _NO_CALL.fullmatch(texts[which]) and texts[which].casefold() not in kept
    }
    if words:
        yield NoCall(row_of(next(iter(words))), column, list(dict.fromkeys(words.values())))

    first: dict[str, int] = {}
    for which, label in labels.items() if options.case is None else ():
        if which not in words and labels[other := first.setdefault(folded(label), which)] != label:
            rows = row_of(other), row_of(which)
            yield spelt_alike(rows, column)
            break
