"""The rows of a study's runs. A function that erases returns the folders that it released."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from comitia.protocol.errors import Conflict, NotFound
from comitia.protocol.studies import COORDINATOR, RunParameters
from comitia.protocol.upgrades import upgrade_run_inputs
from comitia_service.jobs import leases
from comitia_service.jobs import records as job_records
from comitia_service.settings import Settings
from comitia_service.store import ledger
from comitia_service.store.study_tables import runs, studies
from comitia_service.store.tables import jobs
from comitia_service.studies import trail
from comitia_service.studies.access import Access, contributions
from comitia_service.studies.run_inputs import RunInputs, changed


@dataclass(frozen=True)
class RunRecord:
    study_id: str
    number: int
    job_id: str
    folder: str
    inputs: RunInputs
    request: str | None

    @property
    def row(self) -> ColumnElement[bool]:
        return (runs.c.study_id == self.study_id) & (runs.c.number == self.number)


def principal(study_id: str) -> str:
    """Whose a run's job is. No key has this name, so none reaches the job under /v1/jobs."""
    return f"study:{study_id}"


def of_study(connection: Connection, study_id: str) -> list[RunRecord]:
    query = select(runs).where(runs.c.study_id == study_id).order_by(runs.c.number)
    return [
        RunRecord(study_id, r.number, r.job_id, r.folder, _inputs(r.plan), r.request)
        for r in connection.execute(query)
    ]


def find(connection: Connection, study_id: str, number: int | None) -> RunRecord:
    """That run, or the latest."""
    for run in reversed(of_study(connection, study_id)):
        if number in (None, run.number):
            return run
    raise no_such_run()


def admit(
    connection: Connection, coordinator: Access, asked: RunParameters, request: str | None
) -> RunRecord | None:
    """The run that an earlier copy of this request made. Without one, the budget must allow it."""
    coordinator.renew(connection)
    for run in of_study(connection, coordinator.study_id):
        if request and run.request == request:
            if run.inputs.parameters != asked:
                raise key_reused()
            return run
    used = select(studies.c.runs_used).where(studies.c.id == coordinator.study_id)
    if (most := coordinator.terms.max_runs) and connection.execute(used).scalar_one() >= most:
        raise Conflict(
            "runs_used",
            f"Every run that the study's terms allow has been used (max_runs is {most}). More "
            "would need a new study.",
        )
    return None


def add(
    connection: Connection,
    settings: Settings,
    coordinator: Access,
    inputs: RunInputs,
    request: str | None,
    job_id: str,
    folder: str,
    size: int,
) -> RunRecord:
    """Adopt a job, unless a contribution that it was made from has gone in the meantime."""
    if earlier := admit(connection, coordinator, inputs.parameters, request):
        return earlier
    study_id = coordinator.study_id
    current = {name: sent for name, (sent, _) in contributions(connection, study_id).items()}
    if any(current.get(name) != sent for name, sent in inputs.owners.items()):
        raise changed()
    connection.execute(
        update(jobs).where(jobs.c.id == job_id), {"expires_at": coordinator.expires_at}
    )
    ledger.charge(connection, settings, coordinator.key_id, folder, size)
    this = studies.c.id == study_id
    counted = {name: studies.c[name] + 1 for name in ("runs_made", "runs_used")}
    connection.execute(update(studies).where(this).values(counted))
    number: int = connection.execute(select(studies.c.runs_made).where(this)).scalar_one()
    row = {"job_id": job_id, "folder": folder, "plan": inputs.model_dump(), "request": request}
    connection.execute(insert(runs).values(study_id=study_id, number=number, **row))
    digests = ", ".join(f"{name} {sent.digest[:12]}" for name, sent in inputs.owners.items())
    asked = inputs.parameters.model_dump_json(exclude_defaults=True)
    trail.record(connection, study_id, COORDINATOR, "ran", f"run {number} {asked} on {digests}")
    return RunRecord(study_id, number, job_id, folder, inputs, request)


def settle_numbers(
    connection: Connection, party: Access, number: int, numbers: list[int]
) -> RunRecord:
    """The first numbers stand, so that everyone is told the same ones for good."""
    party.renew(connection)
    run = find(connection, party.study_id, number)
    if not run.inputs.is_numbered:
        run.inputs.numbers = numbers
        _save(connection, run)
    return run


def part_with(connection: Connection, study_id: str, owner: str) -> tuple[list[str], list[str]]:
    """Take an owner out of the runs. One that has not succeeded holds their labels, and goes.

    Returns the folders released, and the blobs of the other runs that hold anything of theirs: the
    names of their rows, and the model that a run of release 0.1.0 kept of every member.
    """
    released, traces = [], []
    for run in of_study(connection, study_id):
        if owner not in run.inputs.owners:
            continue
        done = select(jobs.c.attempt).where(jobs.c.id == run.job_id, jobs.c.state == "succeeded")
        if (attempt := connection.scalar(done)) is None:
            released += remove(connection, run)
            continue
        run.inputs.departed = sorted({*run.inputs.departed, owner})
        _save(connection, run)
        traces.append(f"{leases.Attempt(run.job_id, attempt).folder}/model")
        traces.append(f"{run.folder}/{run.inputs.names_blob(owner)}")
    return released, traces


def cancel_for_key(connection: Connection, settings: Settings, key_id: str) -> None:
    own = select(runs.c.job_id).join(studies).where(studies.c.key_id == key_id)
    for job_id in connection.scalars(own).all():
        leases.cancel(connection, settings, job_id)


def erase(connection: Connection, coordinator: Access, number: int) -> list[str]:
    coordinator.renew(connection)
    run = find(connection, coordinator.study_id, number)
    trail.record(connection, coordinator.study_id, COORDINATOR, "run_erased", f"run {number}")
    return remove(connection, run)


def remove(connection: Connection, run: RunRecord) -> list[str]:
    with suppress(NotFound):  # It expires at the same moment as its study.
        job_records.remove(connection, principal(run.study_id), run.job_id)
    ledger.release(connection, run.folder)
    connection.execute(delete(runs).where(run.row))
    if not run.inputs.is_numbered:  # Nobody is told a result before that.
        give_back(connection, run.study_id)
    return [run.job_id, run.folder]


def give_back(connection: Connection, study_id: str) -> None:
    """Return one run to the budget."""
    this = update(studies).where(studies.c.id == study_id)
    connection.execute(this.values(runs_used=studies.c.runs_used - 1))


def no_such_run() -> NotFound:
    return NotFound(
        "no_such_run",
        "There is no such run. A run is erased when one of its owners withdraws; the coordinator "
        "can start another.",
    )


def key_reused() -> Conflict:
    cause = "This Idempotency-Key was first used to ask for something else. Use a new one."
    return Conflict("idempotency_key_reused", cause)


def _save(connection: Connection, run: RunRecord) -> None:
    connection.execute(update(runs).where(run.row).values(plan=run.inputs.model_dump()))


def _inputs(stored: Mapping[str, Any]) -> RunInputs:
    return RunInputs.model_validate(upgrade_run_inputs(stored))
