"""One line an event, as JSON or as text, with the id of the request or job that caused it."""

import json
import logging
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

_context: ContextVar[dict[str, str] | None] = ContextVar("context", default=None)


def note(**values: str) -> None:
    """Add to what the current task's later lines carry."""
    _context.set((_context.get() or {}) | values)


def fields(**values: object) -> dict[str, object]:
    """The `extra` of a log call."""
    return {"fields": values}


def describe(error: BaseException) -> str:
    """An exception's type and frames. Its message is left out, since it may quote a label."""
    return "".join(traceback.format_tb(error.__traceback__)) + type(error).__qualname__


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        values = {**(_context.get() or {}), **getattr(record, "fields", {})}
        if record.exc_info and record.exc_info[1]:
            values["exception"] = describe(record.exc_info[1])
        message = record.getMessage()
        if not self._as_json:
            return " ".join([message, *(f"{name}={value}" for name, value in values.items())])
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        head = {"time": time, "level": record.levelname.lower(), "message": message}
        return json.dumps(head | values, default=str)


def configure(style: str | None, level: str) -> None:
    """Log to stderr: as text on a terminal and as JSON elsewhere, unless `style` says."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(style == "json" if style else not sys.stderr.isatty()))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("comitia_service").setLevel(level.upper())
