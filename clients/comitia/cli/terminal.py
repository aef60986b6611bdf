"""Text that is safe to print, and how a command ends when it fails."""

import shlex
import sys
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from comitia.protocol.messages import Cure

FAILED = 1
REFUSED = 2
UNAVAILABLE = 3
DENIED = 4
_BY_STATUS = {401: DENIED, 403: DENIED, 429: UNAVAILABLE, 503: UNAVAILABLE, 507: UNAVAILABLE}
_FLAGS = {"--no-fold-case": "--keep-id-case", "--secret": "--secret-file", "--k": "-k"}


def printable(text: str) -> str:
    """Control characters in a name or a message would otherwise steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def as_flag(cure: "Cure") -> str:
    """A cure's option as it is typed on the command line."""
    prefix = "--no-" if cure.value is False else "--"
    flag = prefix + cure.option.replace("_", "-")
    flag = _FLAGS.get(flag, flag)
    if cure.value is None or isinstance(cure.value, bool):
        return flag
    values = cure.value if isinstance(cure.value, list) else [cure.value]
    return " ".join(f"{flag} {shlex.quote(str(value))}" for value in values)


def fail(error: Exception) -> NoReturn:
    message, code = explain(error)
    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(code)


def explain(error: Exception) -> tuple[str, int]:
    """One line and an exit code for a fault that the user can mend. A bug keeps its traceback."""
    from comitia.protocol.errors import ComitiaError

    if isinstance(error, ComitiaError):
        code = _BY_STATUS.get(error.status, REFUSED if error.status < 500 else FAILED)
        return error.message.words(as_flag), code
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error}.", FAILED
    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer rows or columns, or a larger machine.", FAILED
    raise error
