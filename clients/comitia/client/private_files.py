"""Files that only their owner may read, and that are written whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import pyarrow as pa

from comitia.protocol.errors import InvalidInput

_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


@contextmanager
def private_file(path: Path) -> Iterator[IO[bytes]]:
    """A new file of mode 600, which replaces `path` only when it has been written whole."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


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
