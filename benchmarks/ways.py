"""Each feature by each way in, at three sizes, on inputs that nothing was tuned to.

    python -m benchmarks.ways [--objects 1000000]

HTTP sends CSV and the command reads it, while the client is given an array. The peer, where there
is one, is called in process on the array. `growth` is the greatest size's figure over that
of the size that is a tenth of it.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from sklearn.datasets import make_blobs

import comitia
from benchmarks import peers
from benchmarks.speed import timed
from comitia.protocol.requests import CSV, JSON
from tests.calls import ended, post
from tests.consensus.simulated import kmeans_committee
from tests.servers import Service, eventually

K, SWEEP = 7, [4, 5, 6, 7, 8]
# A child's peak memory starts at its parent's, so a small process starts the command.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3)"""


class Ways:
    def __init__(self, service, folder):
        self.service, self.folder = service, folder
        self.client = comitia.Client(service.url, service.key)

    def command(self, line):
        env = os.environ | {"COMITIA_URL": self.service.url, "COMITIA_API_KEY": self.service.key}
        words = [sys.executable, "-S", "-c", PEAK, sys.executable, "-m", "comitia", *line.split()]
        return float(subprocess.check_output(words, cwd=self.folder, env=env))

    def save(self, name, matrix):
        columns = {f"c{at}": column for at, column in enumerate(matrix.T)}
        ids = [f"object-{row}" for row in range(len(matrix))]
        pyarrow.csv.write_csv(pa.table({"id": ids} | columns), self.folder / name)
        return (self.folder / name).read_bytes()

    def of_labels(self, objects):
        """Each feature's name, and its call by HTTP, by the client, by command and by a peer."""
        shape = {"groups": K, "member_k": (5, 25), "unequal": True, "spread": 2.0}
        labels, _ = kmeans_committee(objects, 30, seed=71, **shape)
        client, http, body = self.client, self.service.http, self.save("labels.csv", labels)
        ask, peer = partial(client.consensus, labels), partial(peers.cchbgf, labels)
        peers.cchbgf(labels[:300], K)  # Its imports and compilation are not counted.

        def send(route="/v1/consensus", accept=CSV, **query):
            return post(http, route, body, CSV, accept, **query).raise_for_status()

        def job(then):
            route = send("/v1/jobs", JSON, k=K).headers["Location"]
            ended(http, route)
            http.get(f"{route}/{then}", headers={"Accept": f"{CSV}, */*"}).raise_for_status()
            http.delete(route)

        line = "consensus labels.csv -o out.csv"
        yield "consensus", partial(send, k=K), partial(ask, k=K), f"{line} -k {K}", partial(peer, K)
        yield "with k chosen", send, ask, line, None
        yield (
            "with a sweep of five",
            partial(send, k=K, sweep=SWEEP),
            partial(ask, k=K, sweep=SWEEP),
            f"{line} -k {K} --sweep 4-8",
            lambda: list(map(peer, SWEEP)),
        )
        yield (
            "with a report",
            partial(job, "report"),
            lambda: ask(k=K, include=["diagnostics"]).report(),
            f"{line} -k {K} --report out.html",
            None,
        )
        yield (
            "as a job",
            partial(job, "result"),
            lambda: client.submit(labels, k=K).result(),
            f"job submit labels.csv -k {K} -o out.csv",
            None,
        )
        yield (
            "scores",
            partial(send, "/v1/scores", JSON, partition="c0"),
            partial(client.scores, labels, labels[:, 0]),
            "scores labels.csv --partition c0",
            partial(peers.nmi_loop, labels, labels[:, 0]),
        )

    def of_features(self, objects):
        X = make_blobs(objects, 12, centers=K, cluster_std=2.5, random_state=71)[0].round(3)
        self.save("features.csv", X)
        found = self.client.cluster(X)
        make = partial(comitia.make_committee, X)
        yield "committee", None, make, "committee features.csv -o out.csv", None
        line = "cluster features.csv -o out.csv --model saved.model"
        yield "cluster, with a model", None, lambda: self.client.cluster(X).model, line, None
        line = "assign saved.model features.csv -o out.csv"
        yield "assign", None, partial(found.model.assign, X), line, None

    def measure(self, objects):
        for features in (self.of_labels, self.of_features):
            for feature, http, client, line, peer in features(objects):
                calls = {"HTTP": http, "client": client, "peer": peer}
                for way, call in calls.items():
                    if call:
                        yield (feature, way), timed(call, budget=1)[0]
                seconds, megabytes = timed(partial(self.command, line), budget=1)
                yield (feature, "command"), seconds
                yield (feature, "command MB"), megabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=1_000_000)
    most = parser.parse_args().objects
    with tempfile.TemporaryDirectory() as folder, Service(folder, workers=None) as service:
        os.environ["XDG_DATA_HOME"] = os.environ["XDG_STATE_HOME"] = folder  # For receipts.
        eventually(lambda: '"starting"} 0' in service.http.get("/metrics").text)
        ways = Ways(service, Path(folder))
        table = pd.DataFrame({size: dict(ways.measure(size)) for size in (1_000, most // 10, most)})
    table["growth"] = np.round(table[most] / table[most // 10], 1)
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
