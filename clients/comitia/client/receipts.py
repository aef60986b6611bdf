"""What stays on this machine when labels are sent, and turns the answer back into its terms."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self, TypeVar

import pyarrow as pa
from pydantic import BaseModel

from comitia.protocol.answers import Summary
from comitia.protocol.errors import ComitiaError, InvalidInput
from comitia.protocol.keys import user_folder
from comitia.protocol.messages import Message, Notice, for_python
from comitia.tables.labels import LabelTable, Vocabulary, positions

Said = TypeVar("Said", bound=Message)

_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


class Names(BaseModel):
    """The service knows a member only by its position, and a label only by its code."""

    members: list[str]
    vocabulary: Vocabulary | None
    notices: list[Notice]

    def in_message(self, message: Said) -> Said:
        names = dict(zip(positions(len(self.members)), self.members, strict=True))
        return message.model_copy(update={"members": [names.get(m, m) for m in message.members]})

    def in_warnings(self, warnings: list[Notice]) -> list[Notice]:
        return self.notices + [self.in_message(each).worded(for_python) for each in warnings]

    def in_summary(self, summary: Summary) -> Summary:
        members = [
            member.model_copy(update={"name": name})
            for member, name in zip(summary.members, self.members, strict=True)
        ]
        warnings = self.in_warnings(summary.warnings)
        return summary.model_copy(update={"members": members, "warnings": warnings})

    @contextmanager
    def in_errors(self) -> Iterator[None]:
        try:
            yield
        except ComitiaError as error:
            error.message = self.in_message(error.message)
            raise


@dataclass(frozen=True)
class Receipt:
    names: Names
    ids: pa.Array | None
    index: Any = None
    """What pandas called the rows. It is not saved."""

    @classmethod
    def of(cls, table: LabelTable) -> Self:
        names = Names(members=table.members, vocabulary=table.vocabulary, notices=table.notices)
        return cls(names, table.ids, table.index)

    @classmethod
    def load(cls, path: Path) -> Self:
        table = load_table(path)
        with _unless_damaged(path):
            ids = table["id"].combine_chunks() if table.num_columns else None
            return cls(Names.model_validate_json((table.schema.metadata or {})[b"names"]), ids)

    def save(self, path: Path) -> None:
        columns = {} if self.ids is None else {"id": self.ids}
        keep_table(pa.table(columns, metadata={"names": self.names.model_dump_json()}), path)


def receipts_folder() -> Path:
    return user_folder("XDG_STATE_HOME", ".local/state") / "receipts"


def load_table(path: Path) -> pa.Table:
    content = path.read_bytes()
    with _unless_damaged(path):
        # Arrow takes a stream that is cut off between two messages for a whole one.
        if not content.endswith(_END_OF_STREAM):
            raise ValueError
        table = pa.ipc.open_stream(content).read_all()
        table.validate(full=True)
        return table


@contextmanager
def _unless_damaged(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, KeyError, OSError, ValueError):
        cause = f"The receipt {path} is damaged. Restore it from a copy, or send the labels again."
        raise InvalidInput("damaged_receipt", cause) from None


def keep_table(table: pa.Table, path: Path) -> None:
    with private_file(path) as file, pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)


@contextmanager
def private_file(path: Path) -> Iterator[IO[bytes]]:
    """A file of mode 600, which takes the place of `path` only once it is whole."""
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
