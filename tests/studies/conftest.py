from contextlib import ExitStack

import pytest

from tests.studies.cast import Cast


@pytest.fixture
def new_study(service, tmp_path_factory):
    def create(*owners, **terms):
        cast = stack.enter_context(
            Cast(service, tmp_path_factory.mktemp("study"), *owners, **terms)
        )
        stack.callback(cast.raw, service.key, "DELETE")
        return cast

    with ExitStack() as stack:
        yield create


@pytest.fixture
def study(new_study):
    return new_study()
