import gc
import os

import pytest

from tests.browser import chromium
from tests.clusters import INITDB, Cluster, new_bucket, new_database, own_postgres
from tests.faults import Faults
from tests.servers import Service

# The libraries leave many objects that live for ever, which the collector would keep going over.
gc.set_threshold(50_000)


@pytest.fixture(scope="session", autouse=True)
def _own_home(tmp_path_factory):
    """No test sees the user's settings, keys or receipts."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("COMITIA_", "XDG_")) and not name.startswith("COMITIA_TEST_"):
                patch.delenv(name)
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session")
def service(tmp_path_factory, _own_home):
    """One service with default settings, for the tests that leave it as they found it."""
    with Service(tmp_path_factory.mktemp("service")) as service:
        yield service


@pytest.fixture(scope="module")
def browser():
    """Playwright holds the thread's event loop while it runs, so it ends with each module."""
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        yield context.new_page()


@pytest.fixture(scope="session")
def faults(tmp_path_factory):
    return Faults(tmp_path_factory.mktemp("faults"))


@pytest.fixture(scope="session")
def postgres():
    """The URL of a server on which tests may make databases."""
    return os.environ.get("COMITIA_TEST_DATABASE_URL") or pytest.skip(
        "set COMITIA_TEST_DATABASE_URL to test on PostgreSQL"
    )


@pytest.fixture(scope="session")
def own_server():
    """A PostgreSQL server that tests may freeze or reconfigure."""
    if not INITDB:
        pytest.skip("PostgreSQL is not installed")
    with own_postgres() as server:
        yield server


@pytest.fixture(scope="session")
def bucket(tmp_path_factory, _own_home):
    with new_bucket(tmp_path_factory.mktemp("s3")) as settings:
        yield settings


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, postgres, bucket, faults):
    """Two replicas and two Dask workers, on PostgreSQL and S3."""
    folder = tmp_path_factory.mktemp("cluster")
    with (
        new_database(postgres) as url,
        Cluster(folder, 2, faults.env, database_url=url, lease_seconds=4, **bucket) as cluster,
    ):
        yield cluster
