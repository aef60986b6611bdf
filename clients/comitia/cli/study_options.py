"""What the commands of a study's parties share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
from typer import Argument, Option

from comitia.cli.options import ConnectionFlags

if TYPE_CHECKING:
    from comitia.protocol.studies import Study
    from comitia.studies.parties.party import Party

Role = TypeVar("Role", bound="Party")

PartyFile = Annotated[
    Path, Argument(metavar="FILE", help="Your own file from `comitia study create`.")
]
SchemaFile = Annotated[
    Path | None,
    Option("--schema", metavar="FILE", help="The features of owners with different objects."),
]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask.")]


@dataclass(frozen=True)
class PartyFlags(ConnectionFlags):
    url: Annotated[
        str | None, Option("--url", metavar="URL", help="Only if the service has moved.")
    ] = None

    def open(self, role: type[Role], path: Path) -> Role:
        return role(path, self.url, ca_file=self.ca_file, allow_http=self.allow_http)


def ask(question: str, yes: bool) -> bool:
    from comitia.cli import display

    try:
        answer = (
            "y" if yes else display.console.input(f"{question} [y/N] ", markup=False, emoji=False)
        )
    except EOFError:
        answer = ""
    return answer.strip().lower() in ("y", "yes")


def confirm(question: str, yes: bool) -> None:
    from comitia.cli import display

    if not ask(question, yes):
        display.say("Nothing was sent. Answer y, or pass --yes.")
        raise typer.Exit(1)


def parse_epsilon(text: str) -> float | None:
    try:
        return None if text.casefold() == "none" else float(text)
    except ValueError:
        raise typer.BadParameter("give a number, or none", param_hint="--epsilon") from None


def describe_terms(study: "Study") -> str:
    from comitia.studies.parties.guarantee import guarantee_in_words

    terms = study.terms
    link = {
        "ids": f"id, {'ignoring' if terms.fold_case else 'respecting'} case",
        "schema": "the schema of a reference set" if terms.reference else "a schema",
        "reference rows": f"{(terms.reference and terms.reference.rows) or 0:,} reference rows",
    }[terms.link]
    budgets = f"max_uploads {terms.max_uploads} an owner, max_runs {terms.max_runs}"
    if terms.is_read_only:
        budgets = "The study is read-only, since its coordinator was given the linking secret."
    return (
        f"Study {terms.name!r} of {', '.join(terms.owners)}; erased on {study.expires_at:%F}\n"
        f"  min_cell {terms.min_cell}, min_owners {terms.min_owners}, k_max {terms.k_max}; "
        f"owners are linked by {link}\n  {budgets}\n  {guarantee_in_words(terms)}"
    )
