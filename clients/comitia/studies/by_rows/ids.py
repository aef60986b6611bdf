"""One spelling for the ways in which owners, and their spreadsheets, write the same id."""

import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure
from comitia.studies.contributions.draft import row_numbers
from comitia.tables.grid import encoded

_WHOLE_NUMBER = r"^0*([0-9]+)(\.00?)?$"
_SCIENTIFIC = r"^[0-9]([.,][0-9]+[eE]\+?|[eE]\+)[0-9]+$"
"""A number as a spreadsheet shortens it. `1E3` and `12e4` do not match, since they may be the names
of wells or hexadecimal ids."""


def normalise(text: str, fold_case: bool = True) -> str:
    text = unicodedata.normalize("NFC", text.strip())
    # Folding can leave a letter decomposed.
    return unicodedata.normalize("NFC", text.casefold()) if fold_case else text


def spell(ids: pa.Array, *, fold_case: bool) -> tuple[pa.Array, list[str]]:
    """The text from which each id's pseudonym is made, and any notes for the owner."""
    written = pa.array((normalise(text, fold_case) for text in ids.to_pylist()), pa.string())
    _refuse_repeats(written)
    _refuse_scientific(written)
    bare = pc.replace_substring_regex(written, _WHOLE_NUMBER, r"\1")
    index = encoded(bare).indices.to_numpy()
    # If `01` and `1` are two objects here, another owner's `1` may be either. So neither is `id:1`.
    clash = np.bincount(index)[index] > 1
    spelt = pc.if_else(clash, _tagged("exact:", written), _tagged("id:", bare))
    notes = []
    if clash.any():
        notes.append(
            f"Note: {clash.sum():,} of your ids differ from another only in leading zeros or a "
            "final .0. They stay apart, and link only to an owner who tells them apart in the "
            "same way."
        )
    if _counts_rows(bare):
        notes.append(_COUNTING)
    return spelt, notes


_COUNTING = (
    "Note: your ids just count your rows. They link to whichever objects have the same numbers "
    "at the other owners', so be sure that those are the same objects."
)


def _counts_rows(ids: pa.Array) -> bool:
    if ids[0].as_py() not in ("0", "1"):
        return False
    counting = row_numbers(len(ids) + 1)
    return bool(ids.equals(counting[:-1]) or ids.equals(counting[1:]))


def _tagged(tag: str, ids: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(tag, ids, "")


def _refuse_repeats(ids: pa.Array) -> None:
    index = encoded(ids).indices.to_numpy()
    if len(repeated := np.flatnonzero(np.bincount(index) > 1)):
        first, second = np.flatnonzero(index == repeated[0])[:2] + 1
        raise InvalidInput(
            "duplicate_id",
            f"The ids of objects {first:,} and {second:,} differ only in case, padding or Unicode "
            "form, so the study would take them for one. Correct them.",
            Cure("To create a study in which case tells ids apart", "fold_case", False),
        )


def _refuse_scientific(ids: pa.Array) -> None:
    if len(rows := np.flatnonzero(pc.match_substring_regex(ids, _SCIENTIFIC))):
        raise InvalidInput(
            "rounded_id",
            f"The id of object {rows[0] + 1:,} is a number in scientific notation ({len(rows):,} "
            "in all), as a spreadsheet writes a long one, so its last digits may be lost. Export "
            "the ids again from their source, as text.",
            row=int(rows[0]) + 1,
        )
