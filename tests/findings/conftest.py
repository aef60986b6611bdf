import pytest

import comitia


@pytest.fixture(scope="module")
def client(service):
    with comitia.Client(service.url, service.key) as client:
        yield client
