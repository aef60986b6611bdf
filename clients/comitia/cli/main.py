"""The commands, gathered."""

import signal
import sys
from typing import Annotated

import typer

from comitia.cli import jobs, studies
from comitia.cli.audit import audit
from comitia.cli.cluster import assign, cluster
from comitia.cli.committee import committee
from comitia.cli.consensus import consensus
from comitia.cli.demo import demo
from comitia.cli.flags import Commands
from comitia.cli.methods import methods
from comitia.cli.owners import contribute, join, result, withdraw
from comitia.cli.scores import scores
from comitia.cli.terminal import fail
from comitia.version import VERSION

app = Commands(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    # typer's tracebacks can show local variables, and so the data.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    demo,
    cluster,
    assign,
    committee,
    consensus,
    scores,
    methods,
    audit,
    join,
    contribute,
    result,
    withdraw,
):
    app.command()(command)
app.add_typer(studies.app, name="study")
app.add_typer(jobs.app, name="job")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"comitia {VERSION}")
        raise typer.Exit


@app.callback()
def comitia(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Many clusterings in, one out, from labels alone. Features stay on this machine.

    \b
    Examples:
      comitia demo
      comitia cluster features.csv -o result.csv --report report.html
      comitia consensus labels.csv -o result.csv --report report.html

    Exit codes: 0 done, 1 failed, 2 input refused, 3 service unavailable, 4 key refused.
    """


def main() -> None:
    # Ending by an exception lets a private service stop and remove its folder.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="comitia")
    except Exception as error:
        fail(error)
