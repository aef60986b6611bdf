"""The file that lets one party into one study: an invitation, or the coordinator's own."""

import hashlib
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from comitia.client.receipts import private_file
from comitia.protocol.errors import InvalidInput
from comitia.protocol.studies import OwnerName, Reference, Terms
from comitia.tables.features import FeatureTable


class ReferenceSet(BaseModel):
    features: list[str]
    rows: list[list[float]]

    @classmethod
    def of(cls, table: FeatureTable) -> Self:
        values = table.values.toarray() if hasattr(table.values, "toarray") else table.values
        return cls(features=table.names, rows=values.tolist())

    def table(self) -> FeatureTable:
        return FeatureTable(np.array(self.rows), self.features)

    def term(self) -> Reference:
        digest = hashlib.sha256(np.array(self.rows, "<f8").tobytes()).hexdigest()
        return Reference(rows=len(self.rows), digest=digest)


class Credentials(BaseModel):
    format: Literal[1] = 1
    url: str
    study: str = Field(pattern=r"^[\w-]+$")
    party: OwnerName
    code: str | None = Field(None, repr=False, description="What is yet to be traded for `token`.")
    token: str | None = Field(None, repr=False)
    secret: str = Field(repr=False, description="The linking secret. It is never sent.")
    terms: Terms
    reference: ReferenceSet | None = Field(None, repr=False)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_text("utf-8-sig"))
        except OSError as error:
            raise InvalidInput(
                "unreadable_file", f"Cannot read {path}: {error.strerror}."
            ) from None
        except (ValidationError, UnicodeError):
            raise InvalidInput(
                "invalid_invitation",
                f"{path} is not a file that `comitia study create` wrote, or it is damaged.",
            ) from None

    def save(self, path: Path) -> None:
        with private_file(path) as file:
            file.write(self.model_dump_json(indent=2, exclude_none=True).encode() + b"\n")

    def invitation(self, owner: str, code: str) -> Self:
        return self.model_copy(update={"party": owner, "code": code, "token": None})
