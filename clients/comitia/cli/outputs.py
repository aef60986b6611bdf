"""Where a command's results go: checked before the work, and each written even if another fails."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pydantic_core import to_json

from comitia.cli.display import say, show_line, summarise
from comitia.cli.terminal import explain, printable
from comitia.protocol import encoding
from comitia.protocol.errors import InvalidInput
from comitia.report.wording import series
from comitia.tables.formats.tenx import tenx_files
from comitia.tables.output.whole_file import check_writable, whole_file
from comitia.tables.output.write import check_output_name, save_table, write_table

if TYPE_CHECKING:
    from comitia.client.result import Result

STANDARD_OUTPUT = Path("-")
SHOWN_FILES = 3


def check_outputs(
    source: str | Path | list[str],
    output: Path | None = None,
    report: Path | None = None,
    model: Path | None = None,
    *,
    markers: Path | None = None,
    prints: bool = False,
) -> None:
    """Refuse a destination before the work rather than after it.

    `prints` says whether the command writes something else on standard output.
    """
    for table in filter(None, (output, markers)):
        check_output_name(table)
    if STANDARD_OUTPUT in (model, markers):
        what = "A model" if model == STANDARD_OUTPUT else "The markers"
        raise InvalidInput("bad_output", f"{what} cannot go to standard output. Name a file.")
    if report == STANDARD_OUTPUT and (prints or output == STANDARD_OUTPUT):
        cause = "Standard output is taken by the result. Name a file for the report or the result."
        raise InvalidInput("bad_output", cause)
    taken = [Path(path).expanduser() for path in (source if isinstance(source, list) else [source])]
    taken += [file for path in taken for file in tenx_files(path) or []]
    for path in (output, report, model, markers):
        if path is None or path == STANDARD_OUTPUT:
            continue
        if any(_are_one_file(path, other) for other in taken):
            raise InvalidInput("bad_output", f"Writing {path} would overwrite another file in use.")
        if path.is_dir() or not path.parent.is_dir():
            cause = f"Cannot write {path}. Name a file in a folder that exists."
            raise InvalidInput("bad_output", cause)
        try:
            check_writable(path)
        except OSError as error:
            raise InvalidInput("bad_output", f"Cannot write {path}: {error.strerror}.") from None
        taken.append(path)


def _are_one_file(one: Path, other: Path) -> bool:
    """Whether two paths lead to one regular file, as a hard link does, or would create one."""
    if one.exists() and other.exists():
        return one.is_file() and one.samefile(other)
    return os.path.realpath(one) == os.path.realpath(other)


def write_each(*writers: Callable[[], None] | None) -> None:
    """Call every writer that is given, and only then fail if any did. All faults are shown."""
    failures: list[Exception] = []
    for write in filter(None, writers):
        try:
            write()
        except (OSError, InvalidInput) as error:
            failures.append(error)
    for failure in failures[:-1]:
        say(f"Error: {explain(failure)[0]}")
    if failures:
        raise failures[-1]


def show_table(table: pa.Table, output: Path | None) -> None:
    if output is None or output == STANDARD_OUTPUT:
        write_table(table, sys.stdout.buffer)
        sys.stdout.flush()
    else:
        save_table(table, output)
        say(f"Wrote {output}")


def write_page(page: str, path: Path) -> None:
    if path == STANDARD_OUTPUT:
        show_line(page)
        return
    with whole_file(path) as file:
        file.write(page.encode())
    say(f"Wrote {path}")


def write_result(
    result: "Result",
    output: Path | None = None,
    report: Path | None = None,
    as_json: bool = False,
    described: dict[str, Any] | None = None,
    sources: Sequence[str] = (),
) -> None:
    """The table goes to `output`, or else to standard output: as CSV, or inside the JSON.

    The JSON also has the entries of `described`, and the comparisons with any annotations.
    """
    more = (described or {}) | {"annotations": result.annotations, "survival": result.survival}

    def table() -> None:
        if output or not as_json:
            show_table(result.to_arrow(), output)

    def document() -> None:
        if as_json and output:
            show_line(to_json(result.summary.model_dump() | more).decode())
        elif as_json:
            whole = encoding.Payload(result.objects, result.summary, result.id_array)
            encoding.write_json(whole, sys.stdout.buffer, more)
            show_line()

    def page() -> None:
        if report:
            # Only the files' names: a report is passed around, and folders can be private.
            names = series([Path(source).name for source in sources if source != "-"], SHOWN_FILES)
            write_page(result.report(printable(names)), report)

    write_each(table, document, page, lambda: summarise(result))
