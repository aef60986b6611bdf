"""Comitia over HTTP, upload included, beside its peers in process: same inputs, same cores.

python -m benchmarks.speed [headline|methods|rivals|variety|exact|wide|formats] [--objects 1000000]
"""

import argparse
import json
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import psutil
from sklearn.metrics import adjusted_rand_score

import comitia
from benchmarks import peers
from comitia.protocol.errors import LimitExceeded
from comitia.protocol.requests import ARROW, NPY, PARQUET
from tests.calls import npy, post
from tests.consensus.simulated import kmeans_committee
from tests.servers import Service, eventually


def timed(work, budget=2.0):
    """The median of as many runs as fit in `budget` seconds, and the last run's value."""
    runs = []
    while sum(runs) < budget and len(runs) < 30:
        start = time.perf_counter()
        value = work()
        runs.append(time.perf_counter() - start)
    return median(runs), value


class Bench:
    def __init__(self, service, folder):
        self.service, self.folder = service, folder
        self.client = comitia.Client(service.url, service.key)
        self.methods = [method.name for method in self.client.methods().methods]

    def ours(self, labels, truth, again=True, **parameters):
        """MB is the service's resident pages (shared ones once, mapped files too) and the matrix.

        Watching memory slows a run a little, so the time is taken `again` without.
        """
        ask = partial(self.client.consensus, labels, **parameters)
        processes = [psutil.Process(p.pid) for p in [self.service.process, *self.service.workers()]]
        with ThreadPoolExecutor(1) as thread:
            running, most = thread.submit(timed, ask, 1e-9), 0
            while not running.done():
                most = max(most, sum(process.memory_full_info().pss for process in processes))
                time.sleep(0.01)
        seconds, result = timed(ask) if again else running.result()
        accuracy = adjusted_rand_score(truth, result.labels)
        return {"seconds": seconds, "ARI": accuracy, "MB": round((most + labels.nbytes) / 1e6)}


def theirs(peer, labels, truth, k):
    peer(labels[:300], k)  # Its imports and compilation are not counted.
    seconds, found = timed(lambda: peer(labels, k))
    return {"seconds": seconds, "ARI": adjusted_rand_score(truth, found)}


def beside(ours, peer):
    return ours | {
        "peer s": peer["seconds"],
        "peer ARI": peer.get("ARI"),
        "speed-up": peer["seconds"] / ours["seconds"],
    }


def headline(bench, objects):
    for rows, members in ((1_000, 20), (objects // 100, 50), (objects // 10, 100), (objects, 100)):
        labels, truth = kmeans_committee(rows, members, seed=1)
        peer = theirs(peers.cchbgf, labels, truth, 10)
        for name, parameters in {
            "labels": {"k": 10, "confidence": False},
            "with confidence": {"k": 10},
            "k chosen too": {},
            "and a sweep of nine": {"k": 10, "sweep": range(6, 15)},
        }.items():
            yield (
                f"{rows:,} x {members}, {name}",
                beside(bench.ours(labels, truth, **parameters), peer),
            )


def methods(bench, objects):
    labels, truth = kmeans_committee(objects, 20, seed=2)
    small, _ = kmeans_committee(1_000, 20, seed=2)
    peer = theirs(peers.cchbgf, labels, truth, 10)
    for method in bench.methods:
        asked = {"method": method} | ({} if method == "cells" else {"k": 10})
        row = beside(bench.ours(labels, truth, confidence=False, **asked), peer)
        for name, matrix, confidence in (
            ("+ confidence s", labels, True),
            ("1,000 s", small, False),
            ("1,000 + confidence s", small, True),
        ):
            ask = partial(bench.client.consensus, matrix, confidence=confidence, **asked)
            row[name] = timed(ask, budget=0.3)[0]
        yield method, row


def rivals(bench, objects):
    labels, truth = kmeans_committee(objects, 100, seed=3)
    for method, peer, rows in (
        ("qmi", peers.sparse_kmeans, objects),
        ("ivc", peers.iterative_voting, objects),
        ("hbgf", peers.cchbgf, objects),
        ("average", peers.fastcluster_average, objects // 100),
    ):
        ours = bench.ours(labels[:rows], truth[:rows], k=10, method=method, confidence=False)
        yield (
            f"{method}, {rows:,} x 100",
            beside(ours, theirs(peer, labels[:rows], truth[:rows], 10)),
        )
    seconds, scores = timed(lambda: bench.client.scores(labels, truth))
    slow, anmi = timed(lambda: peers.nmi_loop(labels, truth))
    assert abs(scores.partitions[0].anmi - anmi) < 1e-9
    yield f"ANMI, {objects:,} x 100", beside({"seconds": seconds}, {"seconds": slow})


def variety(bench, objects):
    """The default, with confidence, on other kinds of committee."""
    for name, (members, shape) in {
        "plain": (50, {}),
        "20% missing": (50, {"missing": 0.2}),
        "5 members": (5, {}),
        "400 members": (400, {}),
        "k = 2": (50, {"groups": 2, "member_k": (2, 10)}),
        "k = 60": (50, {"groups": 60, "member_k": (60, 150), "spread": 2.5}),
        "unequal groups": (50, {"unequal": True, "spread": 2.5}),
    }.items():
        labels, truth = kmeans_committee(objects // 10, members, seed=40, **shape)
        k = shape.get("groups", 10)
        yield name, beside(bench.ours(labels, truth, k=k), theirs(peers.cchbgf, labels, truth, k))


def exact(bench, objects):
    """What fitting a sample saves and costs, at a size that the method can also take whole."""
    half = objects // 2
    for method, rows in (("auto", 12_000), ("average", 20_000), ("hbgf", half), ("em", half)):
        labels, truth = kmeans_committee(rows, 100, seed=1)
        asked = {"k": 10, "method": method, "confidence": False}
        for name, whole in (("sample", False), ("exact", True)):
            found = bench.ours(labels, truth, again=not whole, exact=whole, **asked)
            yield f"{method}, {rows:,} x 100, {name}", found


def wide(bench, objects):
    """Fifty members of 1,000 clusters each."""
    rng = np.random.default_rng(5)
    truth = rng.integers(20, size=objects // 5)
    angles = (
        rng.random(len(truth))[:, None] + rng.random(50) + rng.normal(0, 0.02, (len(truth), 50))
    )
    labels = (50 * truth[:, None] + 50 * (angles % 1)).astype(np.int16)
    for method in bench.methods:
        for k in (20, 1_000):
            asked = {"method": method, "k": k, "confidence": False}
            try:
                yield f"{method}, k = {k}", bench.ours(labels, truth, again=False, **asked)
            except LimitExceeded as refusal:
                yield f"{method}, k = {k}", {"refused": refusal.code}


def formats(bench, objects):
    """Seconds for the default with confidence on N x 20, in each form."""
    for rows in (1_000, objects // 10, objects):
        labels, _ = kmeans_committee(rows, 20, seed=6)
        frame = pd.DataFrame(labels, index=[f"object-{i}" for i in range(rows)]).add_prefix("m")
        words = "type " + frame.astype(str)
        path = bench.folder / "labels.csv"
        frame.rename_axis("id").to_csv(path)
        send = partial(post, bench.service.http, "/v1/consensus", k=10)
        ways = {
            "HTTP, .npy to Arrow": partial(send, npy(labels), NPY, ARROW),
            "HTTP, .npy to JSON": partial(send, npy(labels), NPY),
            "HTTP, CSV to CSV": partial(send, path.read_bytes(), "text/csv", "text/csv"),
            "HTTP, Parquet to Arrow": partial(send, frame.to_parquet(index=False), PARQUET, ARROW),
            "client, array": partial(bench.client.consensus, labels, k=10),
            "client, int64 array": partial(bench.client.consensus, labels.astype(int), k=10),
            "client, frame of text": partial(bench.client.consensus, words, k=10),
        }
        if rows < 500_000:  # Beyond this, JSON is past its size limit.
            body = json.dumps({"labels": labels.tolist(), "k": 10})
            ways["HTTP, JSON to JSON"] = partial(
                post, bench.service.http, "/v1/consensus", body, "application/json"
            )
        times = {}
        for name, way in ways.items():
            times[name], answer = timed(way, budget=1)
            assert getattr(answer, "is_success", True), answer.text
        yield f"{rows:,}", times


def main():
    parts = {p.__name__: p for p in (headline, methods, rivals, variety, exact, wide, formats)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, default="headline")
    parser.add_argument("--objects", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Service(folder, workers=None) as service:
        os.environ["XDG_DATA_HOME"] = os.environ["XDG_STATE_HOME"] = folder  # For receipts.
        eventually(lambda: '"starting"} 0' in service.http.get("/metrics").text)
        rows = dict(parts[arguments.part](Bench(service, Path(folder)), arguments.objects))
    table = pd.DataFrame.from_dict(rows, orient="index").round(3)
    print((table.T if arguments.part == "formats" else table).to_string(na_rep=""))


if __name__ == "__main__":
    main()
