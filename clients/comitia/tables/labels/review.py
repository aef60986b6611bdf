"""Checks across a table's members, for columns and rows that are probably not labels."""

from collections import Counter, defaultdict

import numpy as np

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure, Notice
from comitia.protocol.tables import TableOptions
from comitia.tables.grid import ENOUGH_TO_JUDGE, MOSTLY, Grid, listed
from comitia.tables.labels.coding import SIGNS, CodedColumn, not_labels
from comitia.tables.shape import SKIP, TRANSPOSE
from comitia.tables.text import is_word

MANY_VALUES = 12
FEW_ROWS = 5
LARGE_COUNT = 256


def review(members: list[CodedColumn], grid: Grid, options: TableOptions) -> list[Notice]:
    """Warnings about what was read but may not be meant."""
    notices = signs_notice([m.name for m in members if SIGNS[0] in m.labels])
    if grid.textual:
        notices += _stray_words(members, grid)
        unnamed = all(name.isdecimal() for name in grid.names)
        wide = len(members) >= max(2 * len(grid), 6) and (unnamed or len(grid) <= FEW_ROWS)
        if options.transpose is None and wide:
            cause = "The file has more columns than rows, and each row was read as an object."
            notices.append(Notice.of("wide_table", cause, TRANSPOSE))
    if not grid.bare and (twins := _twins(members)):
        groups = "; ".join(map(listed, twins[:3]))
        if len(twins) > 3:
            groups += "; and other groups"
        cause = f"Some columns are the same partition, and each of them votes: {groups}."
        cure = Cure("To count each partition once", "exclude")
        notices.append(Notice.of("duplicate_members", cause, cure))
    return notices


def signs_notice(names: list[str]) -> list[Notice]:
    cause = f"-1 and 1 were read as two groups in column {listed(names)}."
    cure = Cure("If -1 means no label there", "missing", ["-1"])
    return [Notice.of("signed_labels", cause, cure)] if names else []


def measurements(members: list[CodedColumn], grid: Grid, keep: list[str]) -> list[InvalidInput]:
    """A refusal for each column of whole numbers or words that looks like measurements or ids."""
    members = [member for member in members if member.name not in keep]
    # Ages and counts repeat as labels do, but no program numbers its clusters from 18 or with wide
    # gaps. Such a column is refused only if the table's ordinary columns have far fewer values.
    odd = [oddly_numbered(member.labels) for member in members]
    finest = max((len(m.labels) for m, o in zip(members, odd, strict=True) if not o), default=0)
    return [
        not_labels(member.name)
        for member, is_odd in zip(members, odd, strict=True)
        if (is_odd and len(member.labels) > 2 * finest > 0)
        or too_varied(member.labels, int(member.sizes.sum()), len(grid), bare=grid.bare)
    ]


def too_varied(labels: list[str], labelled: int, rows: int, *, bare: bool) -> bool:
    """Whether most objects have a value of their own, and not because the clusters are fine."""
    if len(labels) <= MOSTLY * labelled:
        return False
    values = _numbers(labels)
    if labelled < ENOUGH_TO_JUDGE:
        return labelled >= max(FEW_ROWS, rows / 2) and max(values, default=0) >= LARGE_COUNT
    # Fine clusters are numbered without gaps. Row numbers are too, but they never repeat, and a
    # matrix without names has none.
    gapless = bool(values) and min(values) <= 1 and max(values) - min(values) < len(values)
    return not (gapless and (bare or len(labels) < labelled))


def oddly_numbered(labels: list[str]) -> bool:
    """Whether many whole numbers start far from 0 or leave wide gaps, as ages and counts do."""
    values = _numbers(labels)
    return len(values) >= MANY_VALUES and (
        min(values) >= MANY_VALUES or max(values) > 4 * len(values)
    )


def _numbers(labels: list[str]) -> list[float]:
    """The labels as numbers, or an empty list unless all of them are whole numbers."""
    return list(map(float, labels)) if all(label.isdecimal() for label in labels) else []


def _stray_words(members: list[CodedColumn], grid: Grid) -> list[Notice]:
    """Find a row that has the only word in columns of numbers.

    One such word gets a warning. Words across most columns are a second header or a row of units,
    and the table is refused.
    """
    rows: Counter[int] = Counter()
    numeric = 0
    for member in members:
        words = [code for code, label in enumerate(member.labels) if is_word(label)]
        numeric += len(words) <= 1 < len(member.labels)
        if len(words) == 1 < len(member.labels):
            (word,) = words
            if member.sizes[word] == 1 or member.labels[word] == member.name:
                rows[int(np.argmax(member.codes == word))] += 1
    for row, count in rows.most_common(1):
        number = grid.row_number(row)
        if count >= 2 and 2 * count > numeric:
            cause = (
                "words where the other rows have numbers, like a second header or a row of units"
            )
            raise InvalidInput(
                "not_a_row", f"Row {number} has {cause}. Remove it.", SKIP, row=number
            )
        cause = f"Row {number} has a word among numbers, which was read as a cluster of its own."
        return [
            Notice.of("stray_label", cause, Cure("If it means no label", "missing"), row=number)
        ]
    return []


def _twins(members: list[CodedColumn]) -> list[list[str]]:
    """Groups of members that are the same partition, and so have the same codes."""
    alike: dict[tuple[bytes, int], list[str]] = defaultdict(list)
    for member in members:
        if len(member.labels) > 1:
            alike[member.sizes.tobytes(), hash(member.codes.tobytes())].append(member.name)
    return [names for names in alike.values() if len(names) > 1]
