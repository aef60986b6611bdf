"""What errors and warnings are made of. Each interface spells the options in their cures."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Self
from urllib.parse import urlencode

from pydantic import BaseModel, Field

NAMED = 10
_IF_ANY = Field(exclude_if=lambda value: not value)


@dataclass(frozen=True)
class Cure:
    """Worded as "`goal`, pass `option` = `value`". Without a value, the caller must supply one."""

    goal: str
    option: str
    value: bool | int | str | list[str] | None = None


Spelling = Callable[[Cure], str]


def for_python(cure: Cure) -> str:
    return f"{cure.option}={'...' if cure.value is None else repr(cure.value)}"


def for_http(cure: Cure) -> str:
    value = str(cure.value).lower() if isinstance(cure.value, bool) else cure.value
    return urlencode({cure.option: "..." if value is None else value}, doseq=True, safe=",")


class Message(BaseModel):
    code: str = Field(description="Stable: programs may branch on it.")
    cause: Annotated[str, _IF_ANY] = Field("", description="`{members}` stands for that list.")
    row: Annotated[int | None, _IF_ANY] = Field(None, description="From 1, below the header.")
    column: Annotated[str | None, _IF_ANY] = None
    members: Annotated[list[str], _IF_ANY] = []
    option: Annotated[str | None, _IF_ANY] = Field(None, description="The one at fault.")
    cures: Annotated[list[Cure], _IF_ANY] = []

    def words(self, spell: Spelling) -> str:
        listed = ", ".join(f"member {name!r}" for name in self.members[:NAMED])
        if len(self.members) > NAMED:
            listed += f" and {len(self.members) - NAMED} more"
        cause = self.cause.replace("{members}", listed) if listed else self.cause
        return " ".join([cause, *(f"{cure.goal}, pass {spell(cure)}." for cure in self.cures)])


class Notice(Message):
    """A warning: the answer stands, but the caller should know this."""

    message: str

    @classmethod
    def of(cls, code: str, cause: str, *cures: Cure, **fields: Any) -> Self:
        return cls(code=code, message="", cause=cause, cures=[*cures], **fields).worded(for_python)

    def worded(self, spell: Spelling) -> Self:
        return self.model_copy(update={"message": self.words(spell)})
