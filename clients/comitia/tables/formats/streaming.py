"""Arrow's streaming CSV reader, made safe to follow with an exit.

Its threads go on holding Python objects for a moment after the reader has ended. One that lets go
of such an object while the interpreter shuts down aborts the process. So everything that they are
given is tracked, and the read is over only when all of it has been freed.
"""

import time
import weakref
from collections.abc import Callable, Iterator
from typing import TypeVar

import pyarrow as pa
import pyarrow.csv

Lent = TypeVar("Lent")

_MOST_WAIT_SECONDS = 10


class _File:
    """As much of a file as Arrow needs."""

    closed = False

    def __init__(self, read: Callable[[int], memoryview]) -> None:
        self.read = read

    def close(self) -> None:
        pass


def text_batches(
    stream: pa.NativeFile,
    separator: str,
    names: list[str],
    skip_rows: int,
    block_bytes: int,
    skips: Callable[[str], bool],
) -> Iterator[pa.RecordBatch]:
    """The rows of a UTF-8 stream, with every cell as a string.

    A line with another number of cells is an error, unless it is blank or `skips` accepts it.
    """
    loans: list[Callable[[], object]] = []
    failures: list[Exception] = []

    def lend(thing: Lent) -> Lent:
        loans.append(weakref.ref(thing))
        return thing

    def read(size: int) -> memoryview:
        try:
            return lend(memoryview(stream.read_buffer(size)))
        except Exception as error:  # Raised here, it would be one more object for Arrow to hold.
            failures.append(error)
            return lend(memoryview(b""))

    try:
        # No variable names what is lent, since that would keep it alive.
        yield from pyarrow.csv.open_csv(
            pa.PythonFile(lend(_File(read)), mode="r"),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=block_bytes, skip_rows=skip_rows, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                invalid_row_handler=lend(
                    lambda row: (
                        "error"
                        if row.text.strip().strip(separator) and not skips(row.text)
                        else "skip"
                    )
                ),
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    finally:
        # Polled, because a callback would itself run Python on one of those threads.
        deadline = time.monotonic() + _MOST_WAIT_SECONDS
        while any(loan() is not None for loan in loans) and time.monotonic() < deadline:
            time.sleep(0.0002)
        if failures:
            raise failures[0]
