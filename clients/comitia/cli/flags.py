"""Groups of options that several commands share, and a `--help` with a section for each group."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

from typer import Typer
from typer.core import TyperCommand

Command = TypeVar("Command", bound=Callable[..., Any])


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take dataclasses: typer sees their fields, and the command gets them whole.

    Each dataclass has a `title`, under which `--help` lists its options.
    """
    groups: dict[str, Any] = {}
    # Two groups may share an option, such as the seed, and the first group then lists it.
    flat: dict[str, inspect.Parameter] = {}
    sections: dict[str, str] = {}
    for name, parameter in inspect.signature(command, eval_str=True).parameters.items():
        if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            options = inspect.signature(parameter.annotation).parameters
            flat |= dict(options)
            sections = dict.fromkeys(options, groups[name].title) | sections
        else:
            flat[name] = parameter

    @functools.wraps(command)
    def run(**values: Any) -> None:
        gathered = {
            name: group(**{option.name: values[option.name] for option in fields(group)})
            for name, group in groups.items()
        }
        command(**{name: values[name] for name in values.keys() - sections.keys()}, **gathered)

    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat.values()}
    run.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in flat.values()]
    )
    vars(run)["sections"] = sections
    return run


class SectionedCommand(TyperCommand):
    """typer has sections only in its rich help, which takes longer to load than the rest."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        titles = getattr(self.callback, "sections", {})
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                is_argument = parameter.param_type_name == "argument"
                title = "Arguments" if is_argument else titles.get(parameter.name, "Options")
                sections.setdefault(title, []).append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)


class Commands(Typer):
    """A typer application whose commands list their options in sections."""

    def command(self, name: str | None = None, **options: Any) -> Callable[[Command], Command]:
        return super().command(name, cls=SectionedCommand, **options)
