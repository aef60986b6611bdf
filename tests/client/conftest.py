import pytest

import comitia
from tests.client.relay import Relay


@pytest.fixture
def client(service):
    with comitia.Client(service.url, service.key) as client:
        yield client


@pytest.fixture
def relay(service):
    with Relay(service) as relay:
        yield relay


@pytest.fixture
def relayed(relay, service):
    with comitia.Client(relay.url, service.key) as client:
        yield client
