"""Partitions that a caller gives beside a committee: those to score, and an earlier result."""

import os
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from comitia.client.result import Labelled
from comitia.labelspace.arrays import Integers, code_type
from comitia.protocol.errors import InvalidInput
from comitia.tables.label_table import LabelTable
from comitia.tables.labels.partitions import checked_earlier, read_partition, read_vector
from comitia.tables.pandas_index import check_same_index
from comitia.tables.source import Source

Partition: TypeAlias = Labelled | Source
"""A result, a vector of labels, or a string: a column's name to score, or a file to align to."""


def earlier_numbers(earlier: Partition | None, table: LabelTable) -> Integers | None:
    """Each object's cluster number in an earlier result, or -1 where it had none."""
    if earlier is None:
        return None
    numbers: Integers
    if isinstance(earlier, Labelled) and _is_by_position(earlier, table):
        numbers = earlier.labels
    elif isinstance(earlier, Labelled):
        numbers = read_partition(earlier.to_arrow(), table, numbered=True)
    elif isinstance(earlier, str | os.PathLike) or hasattr(earlier, "columns"):
        numbers = read_partition(earlier, table, numbered=True)
    else:
        numbers = read_vector(earlier, table, numbered=True)
    return _narrowed(checked_earlier(numbers, table))


def named_partitions(given: Any, objects: int) -> dict[str, Partition]:
    """One partition, a list of them or a dict of them, as a dict.

    A list with one entry for each object is one partition, and any other list is several.
    """
    if given is None:
        return {}
    if isinstance(given, Mapping):
        return {str(name): partition for name, partition in given.items()}
    is_several = isinstance(given, list | tuple) and len(given) != objects
    return {
        partition if isinstance(partition, str) else f"partition {position}": partition
        for position, partition in enumerate(given if is_several else [given])
    }


def partition_codes(partition: Partition, table: LabelTable) -> Integers:
    """A code for each object of the table. Where both sides have ids, they are matched by id."""
    if isinstance(partition, str):
        if partition not in table.members:
            raise InvalidInput("unknown_column", f"The table has no column {partition!r}.")
        return table.codes[:, table.members.index(partition)]
    if not isinstance(partition, Labelled):
        codes = read_vector(partition, table)
    elif partition.id_array is not None and table.ids is not None:
        codes = read_partition(partition.to_arrow(), table)
    else:
        check_same_index(partition.index, table.index)
        codes = partition.labels
    if len(codes) != len(table):
        cause = f"A partition needs one label for each of the {len(table):,} objects."
        raise InvalidInput("bad_shape", cause)
    return _narrowed(codes)


def _narrowed(codes: Integers) -> Integers:
    """The codes in the smallest integer type, which the committee must share when they are sent."""
    return np.maximum(codes.astype(np.int64), -1).astype(code_type(int(codes.max()) + 1))


def _is_by_position(earlier: Labelled, table: LabelTable) -> bool:
    """Whether an earlier result has the table's rows in order. Different indexes are refused."""
    if earlier.id_array is not None or table.ids is not None or len(earlier.labels) != len(table):
        return False
    check_same_index(earlier.index, table.index)
    return True
