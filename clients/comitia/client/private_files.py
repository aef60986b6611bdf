"""Files that only their owner may read, and that are written whole or not at all."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO

import pyarrow as pa

from comitia.protocol.errors import InvalidInput
from comitia.tables.output.whole_file import whole_file

_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


def private_file(path: Path) -> AbstractContextManager[IO[bytes]]:
    """`whole_file` with mode 600, in a folder that is made if need be."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return whole_file(path, private=True)


def save_private_table(table: pa.Table, path: Path) -> None:
    with private_file(path) as file, pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)


def load_table(path: Path) -> pa.Table:
    content = path.read_bytes()
    with refusing_damaged(path):
        # Arrow takes a stream that is cut off between two messages for a whole one.
        if not content.endswith(_END_OF_STREAM):
            raise ValueError
        table = pa.ipc.open_stream(content).read_all()
        table.validate(full=True)
        return table


@contextmanager
def refusing_damaged(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, KeyError, OSError, TypeError, ValueError):
        cause = f"The receipt {path} is damaged. Restore it from a copy, or send the labels again."
        raise InvalidInput("damaged_receipt", cause) from None
