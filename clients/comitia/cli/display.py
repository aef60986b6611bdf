"""What commands print: data on standard output, and everything for people on standard error."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from rich.console import Console

from comitia.cli.terminal import as_flag, printable
from comitia.protocol.messages import Notice
from comitia.report.comparisons import by_evidence, survival_sentence
from comitia.report.verdict import UNSURE, structure_line
from comitia.report.wording import count as count
from comitia.report.wording import p_value, share
from comitia.tables.feature_table import FeatureTable
from comitia.tables.grid import listed, quoted
from comitia.tables.label_table import LabelTable

if TYPE_CHECKING:
    from comitia.client.result import Result

Read = TypeVar("Read", LabelTable, FeatureTable)

SHOWN_COLUMNS = 25
SHOWN_CLUSTERS = 12
SHOWN_ANNOTATIONS = 8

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


def described(table: Read, name: str = "") -> Read:
    """Say what was read, so that a wrong guess is seen. `name` is for one of several tables."""
    if isinstance(table, FeatureTable):
        rows, names, kind = len(table), [each.name for each in table.columns], "feature"
    else:
        rows, names, kind = len(table), table.members, "label column"
    place = f"column {quoted(table.id_column)}" if table.id_column else "the first column"
    ids = "no ids" if table.ids is None else f"ids in {place}"
    if isinstance(table, LabelTable) and table.matched is not None:
        ids = f"joined by id; {table.matched:,} are in every file"
    source = f" from {quoted(name)}" if name else ""
    say(f"Read {count(rows, 'row')} ({ids}) and {count(len(names), kind)}{source}:")
    say(f"  {listed(names, SHOWN_COLUMNS)}")
    return table


def show_line(text: str = "") -> None:
    """Standard output is UTF-8 whatever the locale, as the tables are."""
    sys.stdout.buffer.write(f"{text}\n".encode())
    sys.stdout.flush()


def show_notices(notices: Iterable[Notice]) -> None:
    for notice in notices:
        say(f"Warning ({notice.code}): {notice.words(as_flag)}", "yellow")


def show_columns(rows: Sequence[Sequence[str]]) -> None:
    """Print the rows on standard output, with their columns aligned."""
    shown = [[printable(entry) for entry in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    for row in shown:
        show_line("  ".join(map(str.ljust, row, widths)).rstrip())


def summarise(result: "Result") -> None:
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
    for table in result.from_features.support if result.from_features else []:
        say(
            f"  {quoted(table.name)} has {share(table.weight)} of the vote, and by itself puts "
            f"{share(table.recovered)} of its objects in their cluster."
        )
    _show_comparisons(result)
    show_notices(summary.warnings)


def _show_comparisons(result: "Result") -> None:
    if result.annotations:
        say("Annotations, the most clearly different between the clusters first:")
    for each in by_evidence(result.annotations)[:SHOWN_ANNOTATIONS]:
        rough = (
            ""
            if each.p_permuted is None
            else f"; few objects, so see p = {p_value(each.p_permuted)} by permutation"
        )
        say(f"  {each.name}: adjusted p = {p_value(each.p_adjusted)} ({each.test}{rough})")
    if (more := len(result.annotations) - SHOWN_ANNOTATIONS) > 0:
        say(f"  The report and the JSON have {more:,} more.")
    if result.survival:
        say(survival_sentence(result.survival))
