"""Everything that is wrong with a table, as one refusal whose options can be pasted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from comitia.protocol.errors import InvalidInput, LimitExceeded
from comitia.protocol.messages import Cure
from comitia.tables.grid import leave_out, listed, quoted

MOST_FAULTS = 60
"""The search stops at this many faults, so that a very wide table is refused quickly."""
_SHOWN = 20
_LEAVE_OUT = "To leave those columns out"


class NoCall(InvalidInput):
    """A column holds a word such as `unknown`, which usually means that no label was given."""

    def __init__(self, row: int, column: str, words: list[str]) -> None:
        self.place, self.words = f"Row {row} of column {quoted(column)}", words
        cause = f'{self.place} holds a word that usually means "no call".'
        super().__init__("no_call_label", cause, *_word_cures(None), row=row, column=column)

    def worded(self, *, uploaded: bool) -> InvalidInput:
        """The refusal as it is raised. It quotes the words, unless the table was uploaded."""
        if uploaded:
            return InvalidInput(**dict(self.message))
        first, *others = self.words
        cause = f'{self.place} holds {quoted(first)}, which usually means "no call"'
        cause += f", and other rows hold {listed(others)}." if others else "."
        cures = _word_cures(self.words)
        return InvalidInput(self.code, cause, *cures, row=self.row, column=self.column)


@contextmanager
def gathering(faults: list[InvalidInput]) -> Iterator[None]:
    """Add a refusal to `faults` and go on. A table past a limit is still refused at once."""
    try:
        yield
    except LimitExceeded:
        raise
    except InvalidInput as fault:
        faults.append(fault)


def refuse(faults: Sequence[InvalidInput], *, uploaded: bool = True) -> None:
    """Raise one refusal that lists all the faults, if there are any, under the first one's code."""
    faults = [f.worded(uploaded=uploaded) if isinstance(f, NoCall) else f for f in faults]
    if len(faults) == 1:
        raise faults[0]
    if not faults:
        return
    many = len(faults) >= MOST_FAULTS
    causes = [f"The table has {'at least ' if many else ''}{len(faults)} faults."]
    causes += [fault.message.cause for fault in faults[:_SHOWN]]
    if len(faults) > _SHOWN:
        causes.append(f"{len(faults) - _SHOWN} more are not shown.")
    cures = [Cure("To name the columns to use", "columns")] if many else _merged(faults)
    first = faults[0]
    raise InvalidInput(first.code, " ".join(causes), *cures, row=first.row, column=first.column)


def _word_cures(words: list[str] | None) -> list[Cure]:
    return [
        Cure("To leave such objects unlabelled", "missing", words),
        Cure("If they are real groups", "keep", words),
    ]


def _merged(faults: Sequence[InvalidInput]) -> list[Cure]:
    """The faults' cures, with those that have the same goal merged. The likeliest come first."""
    alike: dict[tuple[str, str], list[Cure]] = defaultdict(list)
    for fault in faults:
        for cure in fault.message.cures:
            leaves_out = cure == leave_out(fault.column or "")
            alike[_LEAVE_OUT if leaves_out else cure.goal, cure.option].append(cure)
    merged = []
    for (goal, option), cures in alike.items():
        items = [item for cure in cures if isinstance(cure.value, list) for item in cure.value]
        if items:
            merged.append(Cure(goal, option, list(dict.fromkeys(items))))
        elif all(cure == cures[0] for cure in cures):
            merged.append(cures[0])
    return sorted(merged, key=lambda cure: cure.option not in ("exclude", "missing"))


def spelt_alike(rows: tuple[int, int], column: str) -> InvalidInput:
    place = f"Rows {rows[0]} and {rows[1]} of column {quoted(column)}"
    cause = f"{place} differ only in case, in the width of letters or by a final full stop."
    cures = Cure("To make them one", "case", "fold"), Cure("If not", "case", "keep")
    return InvalidInput("labels_differ_in_case", cause, *cures, row=rows[0], column=column)
