"""What commands print: data on standard output, and everything for people on standard error."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import pyarrow as pa
from pydantic_core import to_json
from rich.console import Console

from comitia.cli.terminal import as_flag, printable
from comitia.protocol import encoding
from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Notice
from comitia.report.verdict import UNSURE, structure_line
from comitia.report.wording import count as count
from comitia.report.wording import series
from comitia.tables.feature_table import FeatureTable
from comitia.tables.grid import listed, quoted
from comitia.tables.label_table import LabelTable
from comitia.tables.output.write import check_output_name, save_table, write_table

if TYPE_CHECKING:
    from comitia.client.result import Result

Read = TypeVar("Read", LabelTable, FeatureTable)

SHOWN_COLUMNS = 25
SHOWN_CLUSTERS = 12
SHOWN_FILES = 3

# Column names are the user's text, so nothing printed is read as markup.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(text: str, style: str | None = None) -> None:
    console.print(printable(text), style=style)


@contextmanager
def working(title: str) -> Iterator[None]:
    """Show a spinner while the block runs, if standard error is a terminal."""
    if not console.is_terminal:
        yield
        return
    with console.status(title):
        yield


def described(table: Read) -> Read:
    """Say what was read, so that a wrong guess is seen."""
    if isinstance(table, FeatureTable):
        rows, names, kind = len(table), [each.name for each in table.columns], "feature"
    else:
        rows, names, kind = len(table), table.members, "label column"
    place = f"column {quoted(table.id_column)}" if table.id_column else "the first column"
    ids = "no ids" if table.ids is None else f"ids in {place}"
    if isinstance(table, LabelTable) and table.matched is not None:
        ids = f"joined by id; {table.matched:,} are in every file"
    say(f"Read {count(rows, 'row')} ({ids}) and {count(len(names), kind)}:")
    say(f"  {listed(names, SHOWN_COLUMNS)}")
    return table


def show_line(text: str = "") -> None:
    """Standard output is UTF-8 whatever the locale, as the tables are."""
    sys.stdout.buffer.write(f"{text}\n".encode())
    sys.stdout.flush()


def show_notices(notices: Iterable[Notice]) -> None:
    for notice in notices:
        say(f"Warning ({notice.code}): {notice.words(as_flag)}", "yellow")


def check_outputs(
    source: str | Path | list[str], output: Path | None, *others: Path | None
) -> None:
    """Refuse a destination before the work rather than after it."""
    if output:
        check_output_name(output)
    taken = {Path(path).resolve() for path in (source if isinstance(source, list) else [source])}
    for path in (output, *others):
        if path is None or str(path) == "-":
            continue
        if path.resolve() in taken:
            raise InvalidInput("bad_output", f"Writing {path} would overwrite another file in use.")
        if path.is_dir() or not path.parent.is_dir():
            raise InvalidInput(
                "bad_output", f"Cannot write {path}. Name a file in a folder that exists."
            )
        taken.add(path.resolve())


def show_table(table: pa.Table, output: Path | None) -> None:
    if output is None or str(output) == "-":
        write_table(table, sys.stdout.buffer)
        sys.stdout.flush()
    else:
        save_table(table, output)
        say(f"Wrote {output}")


def write_page(page: str, path: Path) -> None:
    path.write_text(page, encoding="utf-8")
    say(f"Wrote {path}")


def show_result(
    result: "Result",
    output: Path | None = None,
    report: Path | None = None,
    as_json: bool = False,
    tested: dict[str, float | None] | None = None,
    sources: Sequence[str] = (),
) -> None:
    """The table goes to `output`, or else to standard output: as CSV, or inside the JSON."""
    if output or not as_json:
        show_table(result.to_arrow(), output)
    if as_json and output:
        show_line(to_json(result.summary.model_dump() | (tested or {})).decode())
    elif as_json:
        whole = encoding.Payload(result.objects, result.summary, result.id_array)
        encoding.write_json(whole, sys.stdout.buffer, tested)
        show_line()
    if report:
        # Only the files' names: a report is passed around, and folders can be private.
        names = series([Path(source).name for source in sources if source != "-"], SHOWN_FILES)
        write_page(result.report(printable(names)), report)
    _summarise(result)


def show_columns(rows: Sequence[Sequence[str]]) -> None:
    """Print the rows on standard output, with their columns aligned."""
    shown = [[printable(entry) for entry in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    for row in shown:
        show_line("  ".join(map(str.ljust, row, widths)).rstrip())


def _summarise(result: "Result") -> None:
    summary = result.summary
    verb = "Found" if summary.k_choice else "Made"
    sampled = "" if summary.exact else ", fitted on a sample"
    say(
        f"{verb} {count(summary.k, 'cluster')} with the method {summary.method}{sampled}. "
        f"Agreement with the input clusterings (ANMI): {summary.anmi:.2f}.",
        "bold",
    )
    sizes = [f"{cluster.size:,}" for cluster in summary.clusters]
    more = " ..." if len(sizes) > SHOWN_CLUSTERS else ""
    say(f"  sizes: {' / '.join(sizes[:SHOWN_CLUSTERS])}{more}")
    if summary.k_choice and summary.k_choice.near_ties:
        say(f"  also likely: k = {', '.join(map(str, summary.k_choice.near_ties))}")
    confidence = result.objects.confidence
    if confidence is not None and not np.isnan(confidence).all():
        unsure = count(int((confidence < UNSURE).sum()), "object")
        say(f"  confidence: mean {np.nanmean(confidence):.2f}; {unsure} below {UNSURE}")
    say(f"  {structure_line(result.from_features.test if result.from_features else None)}")
    for step in summary.sweep or []:
        redrawn = (
            "" if step.pac is None else f", stability {step.stability:.2f}, PAC {step.pac:.2f}"
        )
        say(f"  k = {step.k}: ANMI {step.anmi:.4f}{redrawn}")
    show_notices(summary.warnings)
