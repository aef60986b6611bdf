"""A look across a table's members, for columns and rows that are not what they seem."""

from collections import Counter, defaultdict

import numpy as np

from comitia.protocol.answers import Notice
from comitia.protocol.errors import InvalidInput
from comitia.protocol.tables import TableOptions
from comitia.tables.coding import ENOUGH_TO_JUDGE, SIGNS, CodedColumn, not_labels
from comitia.tables.grid import MOSTLY, Grid, listed
from comitia.tables.text import is_word

MANY_VALUES = 12


def review(members: list[CodedColumn], grid: Grid, options: TableOptions) -> list[Notice]:
    """Refuse what cannot be meant, and point out what may not be."""
    _check_measurements([member for member in members if member.name not in options.keep])
    notices = signs_notice([m.name for m in members if SIGNS[0] in m.labels])
    if grid.textual:
        notices += _stray_words(members, grid)
        unnamed = all(name.isdecimal() for name in grid.names)
        if unnamed and options.transpose is None and len(members) > max(2 * len(grid), 10):
            message = (
                "The file has more columns than rows, and each row was read as an object. If each "
                "row is one clustering, pass --transpose."
            )
            notices.append(Notice(code="wide_table", message=message))
    if not grid.bare and (twins := _twins(members)):
        groups = "; ".join(listed(group) for group in twins[:3]) + "; and other groups" * (
            len(twins) > 3
        )
        notices.append(
            Notice(
                code="duplicate_members",
                message=f"Some columns are the same partition, and each of them votes: {groups}. "
                "To count one once, leave the others out with --exclude.",
            )
        )
    return notices


def signs_notice(names: list[str]) -> list[Notice]:
    message = (
        f"-1 and 1 were read as two groups in column {listed(names)}. If -1 means no label "
        "there, pass --missing=-1."
    )
    return [Notice(code="signed_labels", message=message)] if names else []


def _check_measurements(members: list[CodedColumn]) -> None:
    for member in members:
        labelled = member.sizes.sum()
        if labelled >= ENOUGH_TO_JUDGE and len(member.labels) > MOSTLY * labelled:
            raise not_labels(member.name)
    # Ages and counts repeat as labels do, but no program numbers its clusters from 18, or with
    # wide gaps. Where most columns are like that, it is the table's way of naming clusters.
    odd = [member for member in members if _oddly_numbered(member.labels)]
    finest = max((len(m.labels) for m in members if not any(m is o for o in odd)), default=0)
    for member in odd:
        if finest and len(member.labels) > 2 * finest:
            raise not_labels(member.name)


def _oddly_numbered(labels: list[str]) -> bool:
    if len(labels) < MANY_VALUES or not all(label.isdecimal() for label in labels):
        return False
    values = [float(label) for label in labels]
    return min(values) >= MANY_VALUES or max(values) > 4 * len(values)


def _stray_words(members: list[CodedColumn], grid: Grid) -> list[Notice]:
    """A second header, or a row of units, leaves one word in each column of numbers."""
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
        if count >= 2 and 2 * count > numeric:
            raise InvalidInput(
                "not_a_row",
                f"Row {grid.row_number(row)} has words where the other rows have numbers, like a "
                "second header or a row of units. Remove it, or skip lines above the header with "
                "--skip-rows (skip_rows).",
            )
        message = (
            f"Row {grid.row_number(row)} has a word in a column of numbers, and it was read as a "
            "cluster of its own. If it means no label, pass it to --missing."
        )
        return [Notice(code="stray_label", message=message)]
    return []


def _twins(members: list[CodedColumn]) -> list[list[str]]:
    """Codes are numbered by first appearance, so the same partition has the same codes."""
    alike: dict[tuple[bytes, int], list[str]] = defaultdict(list)
    for member in members:
        if len(member.labels) > 1:
            alike[member.sizes.tobytes(), hash(member.codes.tobytes())].append(member.name)
    return [names for names in alike.values() if len(names) > 1]
