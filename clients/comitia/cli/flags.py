"""Groups of options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take dataclasses: typer sees their fields, and the command gets them whole."""
    groups: dict[str, Any] = {}
    flat: dict[str, inspect.Parameter] = {}  # Two groups may share an option, such as the seed.
    for name, parameter in inspect.signature(command, eval_str=True).parameters.items():
        if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            flat |= dict(inspect.signature(parameter.annotation).parameters)
        else:
            flat[name] = parameter

    @functools.wraps(command)
    def run(**values: Any) -> None:
        gathered = {
            name: group(**{field: values[field] for field in group.__dataclass_fields__})
            for name, group in groups.items()
        }
        grouped = {field for group in groups.values() for field in group.__dataclass_fields__}
        command(**{name: values[name] for name in values.keys() - grouped}, **gathered)

    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat.values()}
    run.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in flat.values()]
    )
    return run
