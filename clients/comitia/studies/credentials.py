"""The file that lets one party into one study: an invitation, or the coordinator's own."""

import hashlib
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, Field, ValidationError, model_validator

from comitia.client.receipts import private_file
from comitia.protocol.errors import InvalidInput
from comitia.protocol.studies import COORDINATOR, FixedTerms, OwnerName, PublicKey, Reference
from comitia.studies.schemas.schema import Schema
from comitia.studies.schemas.schema_file import summarise
from comitia.studies.sealing import OwnKeys
from comitia.tables.feature_table import FeatureTable


class ReferenceSet(BaseModel):
    features: list[str]
    rows: list[list[float]]
    summary: Schema | None = Field(None, description="Absent: the owners share no committee.")

    @classmethod
    def of(cls, table: FeatureTable) -> Self:
        values = table.values.toarray() if hasattr(table.values, "toarray") else table.values
        return cls(features=table.names, rows=values.tolist(), summary=summarise(table))

    def table(self) -> FeatureTable:
        return FeatureTable(np.array(self.rows), self.features)

    def term(self) -> Reference:
        digest = hashlib.sha256(np.array(self.rows, "<f8").tobytes()).hexdigest()
        return Reference(rows=len(self.rows), digest=digest)


class Mark(BaseModel):
    """The trail up to some moment: how many events, and their digest."""

    events: int
    digest: str


class Credentials(BaseModel):
    format: Literal[1, 2]
    """That of its terms. Format 1 carries the linking secret."""
    url: str
    study: str = Field(pattern=r"^[\w-]+$")
    party: OwnerName
    code: str | None = Field(None, repr=False, description="What is yet to be traded for `token`.")
    token: str | None = Field(None, repr=False)
    next_token: str | None = Field(None, repr=False, description="Offered after a restore.")
    secret: str | None = Field(None, repr=False, description="It is never sent.")
    private_key: str | None = Field(None, repr=False, pattern="^[0-9a-f]{128}$")
    peers: dict[str, PublicKey] = Field({}, description="The owners' keys, as first seen.")
    seen: Mark | None = None
    erasures: dict[str, Mark] = Field({}, description="Each route deleted, and the trail by then.")
    terms: FixedTerms
    reference: ReferenceSet | None = Field(None, repr=False)
    features: Schema | None = Field(None, repr=False, description="The study's schema.")

    @model_validator(mode="after")
    def _check_secret(self) -> Self:
        """A secret slipped into a newer invitation would be one that its writer knows."""
        if self.format != self.terms.version or bool(self.secret) != (self.format == 1):
            raise ValueError("the format, the terms and the secret do not go together")
        if self.terms.has_schema != bool(self.features):
            raise ValueError("the terms and the schema do not go together")
        if self.format > 1 and self.party != COORDINATOR and self.token and not self.private_key:
            raise ValueError("an owner who has joined has a private key")
        return self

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
                f"{path} is not a file that `comitia study create` wrote, or it is damaged, or "
                "it is from a newer Comitia.",
            ) from None

    def save(self, path: Path) -> None:
        with private_file(path) as file:
            file.write(self.model_dump_json(indent=2, exclude_none=True).encode() + b"\n")

    def invitation(self, owner: str, code: str) -> Self:
        shared = self.model_dump(
            include={"format", "url", "study", "secret", "terms", "reference", "features"}
        )
        return type(self)(party=owner, code=code, **shared)

    def keys(self) -> OwnKeys | None:
        return OwnKeys(self.study, self.party, self.private_key) if self.private_key else None
