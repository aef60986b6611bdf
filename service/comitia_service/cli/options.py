"""From a command's options to the service's settings."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from comitia_service.settings import Settings

DataDir = Annotated[Path | None, Option(help="The folder for this process's data.")]


def without_absent(**options: object) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def load_settings(**given: Any) -> "Settings":
    from pydantic import ValidationError

    from comitia_service.runtime import logs
    from comitia_service.settings import CannotStart, Settings

    try:
        settings = Settings(**given)
    except ValidationError as error:
        first = error.errors()[0]
        name = f"COMITIA_{str(first['loc'][0]).upper()}: " if first["loc"] else ""
        raise CannotStart(f"{name}{first['msg'].removeprefix('Value error, ')}.") from None
    logs.configure(settings.log_format, settings.log_level)
    return settings
