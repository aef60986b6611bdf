"""Without a URL, Comitia is a library: it gives a service's answers, and disturbs nothing."""

import subprocess
import sys

import numpy as np
import pytest

import comitia
from tests.consensus.committees import STREHL_GHOSH, blobs, kmeans_members, windows
from tests.servers import PATIENCE

COMMITTEES = {
    "from a paper": STREHL_GHOSH,
    "k-means": kmeans_members(blobs([40, 30, 20], apart=4)[0], 8, (3, 7)),
    "with gaps": windows(120, 10, 70, groups=3)[0],
}


@pytest.fixture(scope="module")
def remote(service):
    with comitia.Client(service.url, service.key) as client:
        yield client


@pytest.mark.parametrize("method", comitia.Client().methods().methods, ids=lambda each: each.name)
def test_every_method_gives_the_same_answer_as_over_http(remote, method):
    asked = {"method": method.name, "seed": 4}
    if method.takes_k:
        asked |= {"k": 3, "include": ["memberships"]}
    for labels in COMMITTEES.values():
        here, there = comitia.consensus(labels, **asked), remote.consensus(labels, **asked)
        assert here.to_arrow().equals(there.to_arrow())
        assert here.summary == there.summary


def test_scores_and_methods_are_the_same_as_over_http(remote):
    labels = COMMITTEES["k-means"]
    asked = {"partitions": {"first": labels[:, 0]}, "truth": labels[:, 1], "weights": range(1, 9)}
    assert comitia.scores(labels, **asked) == remote.scores(labels, **asked)
    assert comitia.Client().methods() == remote.methods()


@pytest.mark.parametrize("asked", [{"k": 99}, {"method": "none"}, {"weights": [1]}])
def test_refusals_are_the_same_as_over_http(remote, asked):
    refusals = []
    for consensus in (comitia.consensus, remote.consensus):
        with pytest.raises(comitia.InvalidInput) as refused:
            consensus(STREHL_GHOSH, **asked)
        refusals.append((refused.value.code, str(refused.value)))
    assert refusals[0] == refusals[1]


@pytest.mark.parametrize("call", [comitia.consensus, comitia.cluster, comitia.scores])
def test_the_functions_follow_the_url_in_the_environment(call, monkeypatch):
    monkeypatch.setenv("COMITIA_URL", "not an address")
    with pytest.raises(comitia.InvalidInput, match="service's URL"):
        call(STREHL_GHOSH)


def test_the_callers_labels_are_not_changed():
    labels = COMMITTEES["with gaps"].astype(np.int8)
    comitia.consensus(labels)
    assert np.array_equal(labels, COMMITTEES["with gaps"])


# Some libraries add warning filters of their own when they are imported, so they are loaded first.
GUEST = """
import multiprocessing, os, signal, sys, warnings
import httpx, joblib, numba, numpy, pandas, pyarrow, scipy.stats, sklearn.cluster
from threadpoolctl import threadpool_info

def settings():
    return (
        list(warnings.filters),
        list(sys.meta_path),
        {each["filepath"]: each["num_threads"] for each in threadpool_info()},
        [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        dict(os.environ),
        os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None,
        [name for name, module in sys.modules.items() if module is None],
    )

# scikit-learn counts the physical cores once, for which joblib runs `lscpu`.
joblib.cpu_count(only_physical_cores=True)
before, events = settings(), []
WATCHED = ("socket.__new__", "subprocess.Popen", "os.fork", "os.posix_spawn", "os.exec")
sys.addaudithook(lambda event, arguments: event in WATCHED and events.append((event, arguments)))

import comitia

X = numpy.random.default_rng(0).normal(size=(90, 3)) + 9 * numpy.eye(3)[numpy.arange(90) % 3]
found = comitia.cluster(X)
found.report()
for method in comitia.Client().methods().methods:
    comitia.consensus(found.committee, method=method.name)
comitia.scores(found.committee, found)
comitia.ConsensusClustering(3).fit(X).predict(X)
assert not events, events
for earlier, later in zip(before, settings()):
    assert earlier == later, (earlier, later)

def k_of(method):
    return comitia.consensus(found.committee, k=3, method=method).k

warnings.simplefilter("ignore")
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(*pool.map(k_of, ["auto", "hgpa"]))
"""


def test_the_library_starts_nothing_changes_no_setting_and_survives_a_fork():
    ran = subprocess.run(
        [sys.executable, "-c", GUEST], text=True, capture_output=True, timeout=5 * PATIENCE
    )
    assert (ran.stderr, ran.stdout) == ("", "3 3\n")
