"""The same behaviour on SQLite with files and on PostgreSQL with S3."""

import asyncio
import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext
from sqlalchemy import event, text, update

import comitia_service.store.study_tables  # noqa: F401
from comitia.protocol.errors import NotFound, QuotaExceeded
from comitia_service.jobs import leases, records
from comitia_service.jobs.records import Submission
from comitia_service.settings import CannotStart, Settings
from comitia_service.store import erasures, keys, ledger
from comitia_service.store.store import open_store
from comitia_service.store.tables import jobs, metadata
from tests.clusters import new_database


@pytest.fixture(params=["local", "shared"])
def settings(request, tmp_path):
    with ExitStack() as stack:
        shared = {}
        if request.param == "shared":
            url = stack.enter_context(new_database(request.getfixturevalue("postgres")))
            prefix = f"s3://labels/{secrets.token_hex(4)}"
            shared = request.getfixturevalue("bucket") | {"database_url": url, "blob_url": prefix}
        yield Settings(data_dir=tmp_path, max_attempts=2, **shared)


async def opened(settings):
    async with open_store(settings, settings.data_dir) as store:
        return store


@pytest.fixture
def store(settings):
    store = asyncio.run(opened(settings))
    yield store
    store.database.engine.dispose()


@pytest.fixture
def run(store):
    def run(work, *args, **keywords):
        with store.database.transaction() as connection:
            return work(connection, *args, **keywords)

    return run


@pytest.fixture
def add(run, settings):
    def add(key_id):
        columns = {"id": ledger.new_folder(), "small": True, "request_digest": None}
        return run(records.add, settings, Submission(key_id, key_id), 10, **columns).id

    return add


def test_the_migrations_build_the_tables_that_the_code_uses(run):
    assert run(lambda c: compare_metadata(MigrationContext.configure(c), metadata)) == []


def test_a_store_from_a_newer_release_is_refused(run, settings):
    run(lambda c: c.execute(text("UPDATE alembic_version SET version_num = '9999'")))
    with pytest.raises(CannotStart, match="newer Comitia"):
        asyncio.run(opened(settings))


def test_a_database_is_refused_with_blobs_that_are_not_its_own(store, settings, tmp_path):
    (tmp_path / "other").mkdir()
    other_database = {"database_url": None, "data_dir": tmp_path / "other"}
    same_blobs = {"blob_url": settings.blob_url or str(tmp_path / "blobs")}
    for change in ({"blob_url": str(tmp_path / "unmounted")}, other_database | same_blobs):
        with pytest.raises(CannotStart, match="do not belong together"):
            asyncio.run(opened(settings.model_copy(update=change)))


def test_only_blobs_that_have_stayed_unowned_are_erased_as_orphans(store, run, add, tmp_path):
    owned, orphan = add(run(keys.create, "a")[0]), ledger.new_folder()

    async def check():
        for folder in (owned, orphan, "someone-elses"):
            (tmp_path / "file").write_text(folder)
            await store.blobs.put({f"{folder}/1/blob": tmp_path / "file"})
        await store.erase_orphans(grace=3600)
        assert (await store.blobs.local(f"{orphan}/1/blob", tmp_path)).read_text() == orphan
        await store.erase_orphans(grace=0)
        assert await store.blobs.folders() == {"identity", owned, "someone-elses"}
        with pytest.raises(NotFound):
            await store.blobs.local(f"{orphan}/1/blob", tmp_path)

    asyncio.run(check())


def test_racing_claims_and_submissions_respect_each_other(run, add, settings):
    key_id, _ = run(keys.create, "a", max_queued_jobs=12)

    def try_to_add(_):
        try:
            return add(key_id)
        except QuotaExceeded:
            return None

    with ThreadPoolExecutor(8) as threads:
        added = list(filter(None, threads.map(try_to_add, range(20))))
        claims = threads.map(lambda _: run(leases.claim, settings, reserve=False), range(20))
        claimed = [attempt.job_id for attempt in claims if attempt]
    assert len(added) == 12
    assert sorted(claimed) == sorted(added)


def test_keys_take_turns(run, add, settings):
    a, b = (run(keys.create, name)[0] for name in "ab")
    queued = [add(key) for key in (a, a, a, b, b)]
    order = []
    while attempt := run(leases.claim, settings, reserve=False):
        run(leases.succeed, settings, attempt, 0)
        order.append(queued.index(attempt.job_id))
    assert order == [0, 3, 1, 4, 2]


def test_an_attempt_whose_lease_lapsed_can_change_nothing(run, add, settings):
    def lapse():
        run(lambda connection: connection.execute(update(jobs).values(lease_until=0)))
        return run(leases.recover, settings)

    key_id, _ = run(keys.create, "a")
    job_id = add(key_id)
    stale = run(leases.claim, settings, reserve=False)
    assert run(leases.recover, settings) == []
    assert lapse() == [(stale, False)]
    current = run(leases.claim, settings, reserve=False)
    assert not run(leases.renew, settings, stale)
    assert not run(leases.succeed, settings, stale, 0)
    assert not run(leases.fail, settings, stale, leases.lost())
    assert not run(leases.retry, settings, stale, leases.lost())
    assert run(leases.renew, settings, current)
    assert lapse() == [(current, True)]
    assert run(records.find, key_id, job_id).error.code == "worker_lost"
    assert run(ledger.stored_bytes) == 0


def test_a_repeated_success_keeps_the_result_and_a_stale_one_does_not(run, add, settings):
    job_id = add(run(keys.create, "a")[0])
    stale = run(leases.claim, settings, reserve=False)
    run(leases.hand_back, stale)
    current = run(leases.claim, settings, reserve=False)
    answers = [run(leases.succeed, settings, each, 0) for each in (current, current, stale)]
    assert answers == [True, True, False]
    assert run(erasures.some_owed) == {stale.folder, leases.input_folder(job_id)}


def test_a_jobs_life_needs_no_returning_which_sqlite_lacks_before_3_35(store, run, add, settings):
    said = []
    event.listen(store.database.engine, "before_cursor_execute", lambda *call: said.append(call[2]))
    job_id = add(run(keys.create, "a")[0])
    assert run(leases.succeed, settings, run(leases.claim, settings, reserve=False), 0)
    run(lambda connection: connection.execute(update(jobs).values(expires_at=0)))
    assert run(records.remove_expired) == [job_id]
    assert not [statement for statement in said if "RETURNING" in statement]


def test_the_upgrade_erases_inputs_that_release_0_1_failed_to(store, run, add, settings, tmp_path):
    key_id, _ = run(keys.create, "a")
    done, waiting = add(key_id), add(key_id)
    run(leases.succeed, settings, run(leases.claim, settings, reserve=False), 0)

    def migrate_again(connection):
        connection.execute(text("DROP TABLE erasures"))
        with Operations.context(MigrationContext.configure(connection)):
            import_module("comitia_service.store.migrations.versions.0004_erasures").upgrade()

    async def kept():
        names = [f"{done}/input/body", f"{done}/1/result", f"{waiting}/input/body"]
        for name in names:
            (tmp_path / "file").touch()
            await store.blobs.put({name: tmp_path / "file"})
        await store.erase_owed()
        reads = (store.blobs.local(name, tmp_path) for name in names)
        return [isinstance(f, Path) for f in await asyncio.gather(*reads, return_exceptions=True)]

    run(migrate_again)
    assert asyncio.run(kept()) == [False, True, True]
    assert run(erasures.count) == 0


def test_a_new_first_key_retires_the_old_and_a_revoked_one_stays_revoked(run):
    run(keys.set_first, "old")
    run(keys.set_first, "new")
    assert (run(keys.identify, "old"), run(keys.identify, "new")) == (None, "first")
    run(keys.revoke, "first")
    run(keys.set_first, "new")
    assert run(keys.identify, "new") is None
