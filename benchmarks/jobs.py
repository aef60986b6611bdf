"""What the service itself costs: a start, a request, a job, a cancel, and ten times the rows.

python -m benchmarks.jobs [--objects 1000000] [--first-start]
"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np
from sklearn.metrics import adjusted_rand_score

from comitia.protocol.encoding import read_arrow
from comitia.protocol.parameters import ConsensusParameters
from comitia.protocol.requests import ARROW
from comitia_service.consensus.pipeline import find_consensus
from tests.calls import ended, npy, post, submit
from tests.consensus.simulated import kmeans_committee
from tests.faults import SPIN, Faults
from tests.servers import Service, eventually, has_ended


def timed(work):
    start = time.perf_counter()
    value = work()
    return time.perf_counter() - start, value


def show(name, value, unit):
    print(f"{name:<58}{value:>9.{0 if unit == 'MB' else 2}f} {unit}", flush=True)


def as_job(http, content):
    job = post(http, "/v1/jobs", content, k=10).raise_for_status().headers["Location"]
    assert ended(http, job, seconds=3600)["error"] is None
    return job, http.get(f"{job}/result", headers={"Accept": ARROW}).content


def start_up(folder, env=None):
    service = Service(folder, workers=None, env=env)
    try:
        return timed(service.start)[0]
    finally:
        service.stop()


def small_requests(http):
    labels, _ = kmeans_committee(1000, 20)
    content = npy(labels)
    ways = {
        "in process": lambda: find_consensus(labels, ConsensusParameters(k=10)),
        "as a request": lambda: post(http, "/v1/consensus", content, accept=ARROW, k=10),
        "as a job (submit, wait, fetch)": lambda: as_job(http, content),
    }
    rounds = [[timed(way)[0] for way in ways.values()] for _ in range(40)]
    for name, seconds in zip(ways, np.median(rounds, axis=0), strict=True):
        show(f"1,000 x 20 {name}", 1000 * seconds, "ms")


def cancellation(folder):
    faults = Faults(folder)
    with Service(folder, env=faults.env) as service:
        job, worker = faults.spinner(lambda: submit(service.http, seed=SPIN))
        seconds, _ = timed(lambda: service.http.delete(job))
        assert has_ended(worker)
        show("cancel inside native code, until the worker is gone", 1000 * seconds, "ms")


def unmapped_megabytes(service):
    """Resident memory without mapped files, in all of the service's processes."""
    infos = [part.memory_info() for part in [service.process, *service.workers()]]
    return sum(info.rss - info.shared for info in infos) / 1e6


def large_job(service, path, objects):
    labels, truth = kmeans_committee(objects, 100)
    np.save(path, labels)
    del labels
    with path.open("rb") as file, ThreadPoolExecutor(1) as thread:
        chunks = iter(lambda: file.read(2**22), b"")
        running, peak = thread.submit(timed, lambda: as_job(service.http, chunks)), 0
        while not running.done():
            peak = max(peak, unmapped_megabytes(service))
            time.sleep(0.02)
    seconds, (job, content) = running.result()
    service.http.delete(job)
    accuracy = adjusted_rand_score(truth, read_arrow(content).objects.labels)
    show(f"{objects:,} x 100 as a job, upload included (ARI {accuracy:.3f})", seconds, "s")
    show("  all processes at most, mapped files aside", peak, "MB")
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=1_000_000, help="and ten times as many")
    parser.add_argument("--first-start", action="store_true", help="also compile from nothing")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if options.first_start:
            cold = {"NUMBA_CACHE_DIR": str(folder / "cache")}
            show("first start until ready", start_up(folder / "first", cold), "s")
        show("warm start until ready", median(start_up(folder / "warm") for _ in range(3)), "s")
        cancellation(folder)
        with Service(folder / "jobs", workers=None) as service:
            eventually(lambda: '"starting"} 0' in service.http.get("/metrics").text)
            small_requests(service.http)
            one, ten = (large_job(service, folder / "in.npy", options.objects * n) for n in (1, 10))
        show("ten times the rows take", ten / one, "times as long")


if __name__ == "__main__":
    main()
