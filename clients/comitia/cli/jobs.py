"""`comitia job`: a consensus that outlives the command that asked for it."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from comitia.cli.consensus import LabelFiles
from comitia.cli.flags import Commands, with_flags
from comitia.cli.options import (
    ConnectionFlags,
    ConsensusFlags,
    Json,
    LabelTableFlags,
    Output,
    Report,
    one_or_several,
)

if TYPE_CHECKING:
    from comitia.client.label_client import LabelClient
    from comitia.protocol.jobs import JobStatus, Progress

app = Commands(no_args_is_help=True, help="Submit a consensus as a job, and pick it up later.")

JobId = Annotated[str, Argument(metavar="ID", help="What `comitia job submit` printed.")]


def lasting_client(connection: ConnectionFlags) -> "LabelClient":
    """A client of a running service. What a private service stored would end with the command."""
    from dataclasses import replace

    from comitia.protocol.errors import InvalidInput
    from comitia.protocol.keys import local_url

    url = connection.url or os.environ.get("COMITIA_URL") or local_url()
    if not url:
        raise InvalidInput(
            "no_service",
            "This needs a running service. Name one with --url or COMITIA_URL, or start one with "
            "`comitia-service serve`.",
        )
    return replace(connection, url=url).client()


@contextmanager
def progress_bar() -> Iterator["Progress | None"]:
    """A callback that draws a progress bar, or None if standard error is not a terminal."""
    from rich.progress import Progress

    from comitia.cli.display import console

    if not console.is_terminal:
        yield None
        return
    with Progress(console=console, transient=True) as bar:
        task = bar.add_task("queued", total=1)
        yield lambda stage, share: bar.update(task, description=stage, completed=share)


@app.command()
@with_flags
def submit(
    labels: LabelFiles,
    request: ConsensusFlags,
    table: LabelTableFlags,
    connection: ConnectionFlags,
    wait: Annotated[bool, Option("--wait", help="Wait for the result; -o implies it.")] = False,
    idempotency_key: Annotated[
        str | None, Option(metavar="TEXT", help="The same key gives the same job again.")
    ] = None,
    output: Output = None,
    report: Report = None,
    as_json: Json = False,
) -> None:
    """Start a job and print its id, or wait for its result. Ctrl-C while waiting cancels it.

    \b
    Examples:
      id=$(comitia job submit labels.csv -k 7)
      comitia job submit labels.csv -o result.csv
    """
    from comitia.cli import display, outputs

    outputs.check_outputs(labels, output, report, prints=as_json or not output)
    # The report may be asked for later, when it is too late to add what it plots.
    parameters = request.parameters(diagnostics=True)
    with lasting_client(connection) as client:
        committee = table.labels(labels)
        with display.working("Uploading"), warnings.catch_warnings(record=True) as caught:
            job = client.submit(committee, idempotency_key=idempotency_key, **parameters)
        for warning in caught:
            display.say(f"Warning: {warning.message}", "yellow")
        if not (wait or output or report):
            print(job.status().model_dump_json() if as_json else job.id)
            return
        display.say(f"Job {job.id}")
        with progress_bar() as progress:
            found = job.result(progress)
    outputs.write_result(found, output, report, as_json, sources=labels)


@app.command()
@with_flags
def status(id: JobId, connection: ConnectionFlags, as_json: Json = False) -> None:
    """Show a job's state and progress."""
    with lasting_client(connection) as client:
        _show([client.job(id).status()], as_json)


@app.command("list")
@with_flags
def list_jobs(
    connection: ConnectionFlags,
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"] | None = None,
    as_json: Json = False,
) -> None:
    """List this key's jobs, the newest first."""
    with lasting_client(connection) as client:
        _show(list(client.jobs(state)), as_json)


@app.command()
@with_flags
def result(
    id: JobId,
    connection: ConnectionFlags,
    output: Output = None,
    report: Report = None,
    as_json: Json = False,
) -> None:
    """Wait for a job and write its result. Ctrl-C cancels the job."""
    from comitia.cli import outputs

    outputs.check_outputs(id, output, report, prints=as_json or not output)
    with lasting_client(connection) as client, progress_bar() as progress:
        found = client.job(id).result(progress)
    outputs.write_result(found, output, report, as_json)


@app.command()
@with_flags
def assign(
    id: JobId,
    labels: LabelFiles,
    table: LabelTableFlags,
    connection: ConnectionFlags,
    output: Output = None,
) -> None:
    """Place new objects, labelled by the same members, in a job's clusters."""
    from comitia.cli import outputs

    outputs.check_outputs(labels, output)
    with lasting_client(connection) as client:
        placed = client.job(id).assign(one_or_several(labels), table=table.options())
    outputs.show_table(placed.to_arrow(), output)


@app.command()
@with_flags
def cancel(id: JobId, connection: ConnectionFlags) -> None:
    """Stop a job. It stays listed until it is erased or expires."""
    with lasting_client(connection) as client:
        job = client.job(id)
        job.cancel()
        _show([job.status()], as_json=False)


@app.command()
@with_flags
def erase(id: JobId, connection: ConnectionFlags) -> None:
    """Stop a job, and erase it from the service and its receipt from this machine."""
    from comitia.cli import display

    with lasting_client(connection) as client:
        client.job(id).erase()
    display.say(f"Erased job {id}")


def _show(jobs: list["JobStatus"], as_json: bool) -> None:
    from comitia.cli import display

    if as_json:
        print(*(f"{job.model_dump_json()}\n" for job in jobs), sep="", end="")
        return
    rows = [["id", "state", "done", "created (UTC)", ""]]
    for job in jobs:
        note = job.error.detail if job.error else job.stage or ""
        rows.append([job.id, job.state, f"{job.progress:.0%}", f"{job.created_at:%F %T}", note])
    display.show_columns(rows)
