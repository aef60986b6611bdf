"""The file that lets one party into one study: an invitation, or the coordinator's own."""

import json
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from comitia.client.private_files import private_file
from comitia.protocol.errors import Conflict, InvalidInput
from comitia.protocol.studies import COORDINATOR, FixedTerms, OwnerName, PublicKey
from comitia.protocol.upgrades import upgrade_credentials
from comitia.studies.agreed.reference_set import ReferenceSet
from comitia.studies.agreed.schema import Schema
from comitia.studies.keys.sealing import OwnKeys


class Mark(BaseModel):
    """The audit trail up to some moment: how many events it had, and their digest."""

    events: int
    digest: str


class Credentials(BaseModel):
    format: Literal[1, 2, 3]
    """The same as the version of the terms."""
    url: str
    study: str = Field(pattern=r"^[\w-]+$")
    party: OwnerName
    code: str | None = Field(None, repr=False, description="It is traded once for `token`.")
    token: str | None = Field(None, repr=False)
    next_token: str | None = Field(None, repr=False, description="Offered after a restore.")
    private_key: str | None = Field(None, repr=False, pattern="^[0-9a-f]{128}$")
    peers: dict[str, PublicKey] = Field({}, description="The owners' keys, as first seen.")
    seen: Mark | None = None
    erasures: dict[str, Mark] = Field({}, description="Each route deleted, and the trail by then.")
    released: list[str] = Field([], description="A mark for each table whose cells have been sent.")
    terms: FixedTerms
    reference: ReferenceSet | None = Field(None, repr=False)
    feature_schema: Schema | None = Field(None, repr=False, alias="features")

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        if self.format != self.terms.version:
            raise ValueError("the format and the terms do not go together")
        if self.terms.has_schema != bool(self.feature_schema):
            raise ValueError("the terms and the schema do not go together")
        if self.terms.link == "schema" and self.agreed_schema is None:
            raise ValueError("a private study has a schema")
        has_joined = self.party != COORDINATOR and self.token is not None
        if has_joined and not (self.private_key or self.terms.is_read_only):
            raise ValueError("an owner who has joined has a private key")
        return self

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate(upgrade_credentials(json.loads(path.read_text("utf-8-sig"))))
        except OSError as error:
            raise InvalidInput(
                "unreadable_file", f"Cannot read {path}: {error.strerror}."
            ) from None
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
            raise InvalidInput(
                "invalid_invitation",
                f"{path} is not a file that `comitia study create` wrote, or it is damaged, or "
                "it is from a newer Comitia.",
            ) from None

    def save(self, path: Path) -> None:
        with private_file(path) as file:
            written = self.model_dump_json(indent=2, by_alias=True, exclude_none=True)
            file.write(written.encode() + b"\n")

    def invitation(self, owner: str, code: str) -> Self:
        """The file with which `owner` joins. It holds none of this party's secrets."""
        shared = self.model_dump(
            include={"format", "url", "study", "terms", "reference", "feature_schema"},
            by_alias=True,
        )
        return type(self)(party=owner, code=code, **shared)

    @property
    def agreed_schema(self) -> Schema | None:
        return self.reference.summary if self.reference else self.feature_schema

    def keys(self) -> OwnKeys | None:
        return OwnKeys(self.study, self.party, self.private_key) if self.private_key else None


def refuse_to_overwrite(path: Path) -> None:
    if path.exists():
        raise Conflict(
            "file_exists", f"{path} exists, and may be the only key to a study. Write elsewhere."
        )
