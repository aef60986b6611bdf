"""The ids and names that stay on this machine when codes are sent, and go back into the answer."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import pyarrow as pa
from pydantic import BaseModel

from comitia.client.private_files import load_table, refusing_damaged, save_private_table
from comitia.client.result import Result
from comitia.protocol.answers import Answer, Summary
from comitia.protocol.errors import ComitiaError
from comitia.protocol.keys import user_folder
from comitia.protocol.messages import Message, Notice, for_python
from comitia.protocol.scores import Scores
from comitia.protocol.upgrades import upgrade_job_receipt
from comitia.tables.label_table import LabelTable, Vocabulary, positions

Said = TypeVar("Said", bound=Message)


class Names(BaseModel):
    """The members' names and labels, which a backend knows only by position and code."""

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

    def in_scores(self, scores: Scores, partitions: list[str]) -> Scores:
        for scored, name in zip(scores.partitions, partitions, strict=True):
            scored.name = name
            for agreement, member in zip(scored.members, self.members, strict=True):
                agreement.name = member
        for described, member in zip(scores.committee.members, self.members, strict=True):
            described.name = member
        scores.warnings = self.in_warnings(scores.warnings)
        return scores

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
    """The pandas index of the input, if it had one. The index is not saved with the receipt."""

    @classmethod
    def of(cls, table: LabelTable) -> Self:
        names = Names(members=table.members, vocabulary=table.vocabulary, notices=table.notices)
        return cls(names, table.ids, table.index)

    @classmethod
    def load(cls, path: Path) -> Self:
        table = load_table(path)
        with refusing_damaged(path):
            ids = table["id"].combine_chunks() if table.num_columns else None
            names = json.loads((table.schema.metadata or {})[b"names"])
            return cls(Names.model_validate(upgrade_job_receipt(names)), ids)

    def result(self, answer: Answer) -> Result:
        """The answer in the caller's own terms."""
        summary = self.names.in_summary(answer.summary)
        return Result(answer.objects, self.ids, summary, index=self.index)

    def save(self, path: Path) -> None:
        columns = {} if self.ids is None else {"id": self.ids}
        save_private_table(
            pa.table(columns, metadata={"names": self.names.model_dump_json()}), path
        )


def receipts_folder() -> Path:
    return user_folder("XDG_STATE_HOME", ".local/state") / "receipts"
