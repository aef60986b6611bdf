import os

import pytest

from tests.servers import Service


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
