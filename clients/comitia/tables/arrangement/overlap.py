"""How the ids of several tables overlap, and the name of the table in what is said about one."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from comitia.labelspace.arrays import Integers
from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure, Notice
from comitia.tables.grid import listed, quoted


def count_holders(places: Mapping[str, Integers]) -> Integers:
    """For each id, how many tables have it.

    `places` gives, for each table, the positions of its rows among all the ids.
    """
    return np.bincount(np.concatenate(list(places.values())))


def check_some_shared(places: Mapping[str, Integers], ids: pa.Array) -> None:
    """Refuse a table that shares no id with another."""
    holders = count_holders(places)
    apart = [name for name, each in places.items() if (holders[each] == 1).all()]
    if apart and len(places) > 1:
        pair = apart[0], next(name for name in places if name != apart[0])
        shown = [f"{quoted(ids[places[name][0]].as_py())} in {quoted(name)}" for name in pair]
        cause = f"No id of {listed(apart)} is in another table. Compare {' with '.join(shown)}."
        if len(places) - len(apart) > 1:
            cause += " If its ids are right, it cannot be linked to the rest: leave that file out."
        raise InvalidInput("ids_differ", cause, Cure("To join by another column", "id_column"))


def check_written_alike(places: Mapping[str, Integers], ids: pa.Array) -> None:
    """Refuse ids in different tables that differ only in letter case or in leading zeros."""
    plain = pc.replace_substring_regex(pc.utf8_lower(ids), r"^0+(\d)", r"\1")
    kinds = pc.dictionary_encode(plain).indices.to_numpy()
    # If one table has both spellings, they are two objects.
    if any(len(np.unique(kinds[each])) < len(each) for each in places.values()):
        return
    if (counts := np.bincount(kinds)).max() > 1:
        one, other = ids.filter(kinds == counts.argmax())[:2].to_pylist()
        cause = f"The tables write an id as {quoted(one)} and as {quoted(other)}. Write them alike."
        raise InvalidInput("ids_differ", cause)


def unmatched_notices(places: Mapping[str, Integers], holders: Integers) -> list[Notice]:
    """A warning if some ids are not in every table."""
    matched = int((holders == len(places)).sum())
    if matched == len(holders):
        return []
    fewest = min(places, key=lambda name: len(places[name]))
    cause = (
        f"{matched:,} of {len(holders):,} ids are in every table, and {(holders == 1).sum():,} in "
        f"only one. {quoted(fewest)} has the fewest: {len(places[fewest]):,}."
    )
    return [Notice.of("unmatched_ids", cause)]


@contextmanager
def naming(where: str) -> Iterator[None]:
    """Say in which table a refusal arose. A table that is the only one needs no name."""
    try:
        yield
    except InvalidInput as error:
        if where:
            error.message.cause = f"In {where}: {error.message.cause}"
        raise


def in_table(name: str, notices: list[Notice]) -> list[Notice]:
    """The warnings, each with the name of its table, unless that table is the only one."""
    if not name:
        return notices
    return [
        Notice.of(each.code, f"In {quoted(name)}: {each.cause}", *each.cures) for each in notices
    ]
