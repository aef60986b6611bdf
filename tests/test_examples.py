"""Every public call is documented, and the example in each docstring runs as written."""

import doctest
import inspect
import typing
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine

import comitia

PUBLIC = {name: getattr(comitia, name) for name in comitia.__all__}
CALLED = "Client", "Coordinator", "ConsensusClustering", "Job", "Model", "Owner"


def methods_of(kind):
    return {
        f"{kind.__name__}.{name}": method
        for name, method in inspect.getmembers(kind, inspect.isfunction)
        if not name.startswith("_") and method.__module__.startswith("comitia")
    }


FUNCTIONS = {name: each for name, each in PUBLIC.items() if inspect.isfunction(each)}
CALLS = FUNCTIONS | {n: m for kind in CALLED for n, m in methods_of(PUBLIC[kind]).items()}
DOCUMENTED = PUBLIC | {
    name: method
    for kind in filter(inspect.isclass, PUBLIC.values())
    for name, method in methods_of(kind).items()
    if method.__qualname__ == name or name in CALLS
}
EXAMPLES = {
    name: each.__doc__ for name, each in DOCUMENTED.items() if ">>>" in (each.__doc__ or "")
}


def wine_study(stack, url):
    """Owners a and b hold half of the features each, and their first run is done."""
    wine = pd.DataFrame(load_wine().data, pd.Index([f"w{row}" for row in range(178)], name="id"))
    client = stack.enter_context(comitia.Client(url))
    coordinator = stack.enter_context(client.create_study("wine", ["a", "b"], "wine"))
    owners = [stack.enter_context(comitia.Owner(f"wine/{name}.json")) for name in "ab"]
    for owner in owners:
        owner.join()
    for owner, columns in zip(owners, np.array_split(wine.columns, 2), strict=True):
        wine[columns].add_prefix("x").to_csv(f"{owner.name}.csv")
        owner.contribute(owner.prepare(features=f"{owner.name}.csv", members=10))
    coordinator.run(k=3)
    return {"coordinator": coordinator, "owner": owners[0]}


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_gives_what_it_shows(name, service, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COMITIA_API_KEY", service.key)
    names = {"comitia": comitia, "url": service.url}
    with ExitStack() as stack:
        if name.startswith(("Coordinator.", "Owner", "StudyResult")):
            names |= wine_study(stack, service.url)
        example = doctest.DocTestParser().get_doctest(EXAMPLES[name], names, name, None, 0)
        assert doctest.DocTestRunner().run(example).failed == 0


@pytest.mark.parametrize("name", [*FUNCTIONS, *CALLED])
def test_each_way_in_has_an_example(name):
    assert name in EXAMPLES


@pytest.mark.parametrize("name", CALLS)
def test_each_call_is_described_and_returns_an_exported_type(name):
    call = CALLS[name]
    assert call.__doc__
    returned = inspect.signature(call).return_annotation
    if isinstance(returned, str):
        returned = eval(returned, PUBLIC)
    for kind in (returned, *typing.get_args(returned)):
        if inspect.isclass(kind) and kind.__module__.startswith("comitia"):
            assert kind in PUBLIC.values()
            assert "Returns:" in call.__doc__
