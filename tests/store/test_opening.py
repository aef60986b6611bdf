"""Settings that lead to a store, and the message for those that do not."""

import asyncio
import secrets
import socket

import httpx
import psycopg
import pytest
from sqlalchemy import make_url

from comitia_service.settings import CannotStart, Settings
from comitia_service.store.store import open_store
from tests.client.relay import Relay
from tests.clusters import new_database


def check(folder, **given):
    async def use():
        async with open_store(Settings(data_dir=folder, **given), folder) as store:
            await store.check()
            return await store.blobs.folders()

    return asyncio.run(use())


@pytest.fixture
def name(own_server):
    with new_database(own_server.url) as url:
        yield make_url(url).database


def test_the_url_may_say_postgres_and_name_hosts_that_are_frozen(own_server, name, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hosts = f"127.0.0.1:{silent.getsockname()[1]},127.0.0.1:{own_server.port}"
        url = f"postgres://postgres:a/b%40c@{hosts}/{name}?application_name=comitia"
        assert check(tmp_path, database_url=url, store_seconds=6) == {"identity"}


def test_only_a_start_that_migrates_needs_a_role_with_create(own_server, name, tmp_path):
    role = f"plain_{secrets.token_hex(4)}"
    owner, plain = (
        f"postgres://{r}@127.0.0.1:{own_server.port}/{name}" for r in ("postgres", role)
    )
    with psycopg.connect(owner, autocommit=True) as admin:
        admin.execute(f"CREATE ROLE {role} LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
        with pytest.raises(CannotStart, match=r"permission denied for schema public.*CREATE"):
            check(tmp_path, database_url=plain)
        check(tmp_path, database_url=owner)
        admin.execute(f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {role}")
        assert check(tmp_path, database_url=plain) == {"identity"}


def test_a_damaged_sqlite_file_is_named(tmp_path):
    (tmp_path / "comitia.sqlite").write_text("These are not the rows." * 100)
    with pytest.raises(CannotStart, match=r"not a database.*comitia\.sqlite"):
        check(tmp_path)


def test_a_mistyped_bucket_is_named_as_such(bucket, tmp_path):
    with pytest.raises(CannotStart, match=r"no such bucket.*COMITIA_BLOB_URL"):
        check(tmp_path, **bucket | {"blob_url": "s3://lables/comitia"})


def test_aws_variables_neither_override_nor_join_our_settings(bucket, tmp_path, monkeypatch):
    port = httpx.URL(bucket["s3_endpoint"]).port
    with Relay(port) as ours, Relay(port) as theirs:
        for variable in ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"):
            monkeypatch.setenv(variable, theirs.url)
        for variable in ("SESSION_TOKEN", "ACCESS_KEY_ID", "REGION", "DEFAULT_REGION", "BUCKET"):
            monkeypatch.setenv(f"AWS_{variable}", "foreign")
        own = {"blob_url": f"s3://labels/{secrets.token_hex(4)}", "s3_endpoint": ours.url}
        assert check(tmp_path, **bucket | own) == {"identity"}
    assert not theirs.sent
    assert b"Credential=test/" in ours.sent
    assert b"foreign" not in ours.sent
