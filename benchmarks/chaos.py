"""Jobs on two replicas while processes are killed or frozen, and storage stalls.

None may be lost, doubled or wrong, and no request may wait over 30 s because of storage.

python -m benchmarks.chaos
"""

import argparse
import json
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import httpx
import psutil

from comitia.protocol.requests import NPY
from tests.calls import npy, post
from tests.client.relay import Relay
from tests.clusters import Cluster, blobs_in, new_bucket, own_postgres, through
from tests.consensus.simulated import kmeans_committee
from tests.servers import eventually, has_ended

INPUTS = 10
MOST_WAIT = 30
OUTAGE_SECONDS = (3, 18, 40)
"""Shorter than the deadline, longer than a lease, and longer than a request may wait."""


@dataclass
class Balancer:
    """Asks random replicas until one answers, and notes how long each took to."""

    cluster: Cluster
    waits: list = field(default_factory=list)
    freezes: Counter = field(default_factory=Counter)
    """For each replica, how many freezes have begun or ended. A frozen one cannot answer."""

    def insist(self, method, route, **request):
        def answer():
            replica = random.choice(self.cluster.replicas)
            start, freezes = time.monotonic(), self.freezes[replica]
            try:
                response = replica.http.request(method, route, **request)
            except httpx.TransportError:
                return None
            finally:
                if freezes % 2 == 0 and freezes == self.freezes[replica]:
                    self.waits.append(time.monotonic() - start)
            return response.status_code != 503 and response.raise_for_status()

        return eventually(answer)


def see_through(balancer, number, content):
    """Submit one job, and give its final state and its labels."""
    insist, headers = balancer.insist, {"Content-Type": NPY, "Idempotency-Key": str(number)}
    job = insist("POST", "/v1/jobs", content=content, headers=headers).headers["Location"]
    while not (state := insist("GET", f"{job}?wait=5").json())["finished_at"]:
        pass
    succeeded = state["state"] == "succeeded"
    return state, succeeded and insist("GET", f"{job}/result").json()["labels"]


@contextmanager
def frozen_replica(balancer, replica):
    balancer.freezes[replica] += 1
    with replica.frozen():
        yield
    balancer.freezes[replica] += 1


def outages_of(balancer, postgres, database_link, bucket_link):
    cluster = balancer.cluster
    return {
        "frozen PostgreSQL": postgres.frozen,
        "stalled link to PostgreSQL": database_link.stalled,
        "stalled bucket": bucket_link.stalled,
        "frozen replica": lambda: frozen_replica(balancer, cluster.replicas[0]),
        "frozen Dask worker": cluster.workers[0].frozen,
        "frozen scheduler": cluster.scheduler.frozen,
    }


def kill_one(cluster, rng, seen):
    kind = rng.choice(["replica", "scheduler", "Dask worker", "pool worker"])
    parts = {"replica": cluster.replicas, "scheduler": [cluster.scheduler]}
    part = rng.choice(parts.get(kind, cluster.workers))
    if kind == "pool worker":
        with suppress(psutil.NoSuchProcess):
            eventually(part.workers)[0].kill()
    else:
        seen.extend(part.workers())
        part.kill()
        part.start()
    return kind


def run(balancer, outages, bucket, options):
    cluster, jobs, objects = balancer.cluster, options.jobs, options.objects
    contents = [npy(kmeans_committee(objects, 20, seed=seed)[0]) for seed in range(INPUTS)]
    direct = [post(cluster.service.http, "/v1/consensus", c).json()["labels"] for c in contents]
    rng, children, victims = random.Random(0), [], Counter()
    events = [None] * options.kills + [*product(OUTAGE_SECONDS, outages)][: options.outages]
    rng.shuffle(events)
    with ThreadPoolExecutor(6) as threads:
        futures = [
            threads.submit(see_through, balancer, n, contents[n % INPUTS]) for n in range(jobs)
        ]
        # By progress rather than by the clock, so that every event meets jobs under way.
        for number, outage in enumerate(events, 1):
            futures[number * (jobs - 6) // (len(events) + 1)].result()
            time.sleep(rng.uniform(0, 0.3))
            if outage is None:
                victims[f"killed {kill_one(cluster, rng, children)}"] += 1
                continue
            seconds, kind = outage
            victims[kind] += 1
            with outages[kind]():
                time.sleep(seconds)
    outcomes = [future.result() for future in futures]
    stored = balancer.insist("GET", "/v1/jobs?limit=1000").json()["jobs"]
    eventually(lambda: "comitia_owed_erasures 0" in balancer.insist("GET", "/metrics").text)
    lines = "".join(worker.log.read_text() for worker in cluster.workers).splitlines()
    successes = Counter(json.loads(line)["job"] for line in lines if '"Job succeeded"' in line)
    print(f"{jobs} jobs; {', '.join(f'{n} x {kind}' for kind, n in victims.items())}")
    print(f"{'run again':<20}{sum(state['attempts'] > 1 for state, _ in outcomes):>5}")
    print(f"{'longest wait (s)':<20}{max(balancer.waits):>5.1f}")
    return {
        "lost or failed": sum(not labels for _, labels in outcomes),
        "wrong": sum(
            bool(got) and got != direct[n % INPUTS] for n, (_, got) in enumerate(outcomes)
        ),
        "stored twice": len(stored) - jobs,
        "finished twice": sum(count > 1 for count in successes.values()),
        "inputs left": sum(len(blobs_in(bucket, f"{job['id']}/input")) for job in stored),
        f"waits over {MOST_WAIT} s": sum(wait > MOST_WAIT for wait in balancer.waits),
        "orphaned processes": sum(not has_ended(child) for child in children),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--outages", type=int, help="all 18, unless fewer are asked for")
    parser.add_argument("--objects", type=int, default=5000)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        own_postgres() as postgres,
        new_bucket(Path(folder)) as bucket,
        Relay(postgres.port, record=False) as database_link,
        Relay(httpx.URL(bucket["s3_endpoint"]).port, record=False) as bucket_link,
    ):
        links = {
            "database_url": through(database_link, postgres.url),
            "s3_endpoint": bucket_link.url,
        }
        with Cluster(Path(folder), replicas=2, **bucket | links) as cluster:
            balancer = Balancer(cluster)
            outages = outages_of(balancer, postgres, database_link, bucket_link)
            faults = run(balancer, outages, bucket, options)
    for name, count in faults.items():
        print(f"{name:<20}{count:>5}")
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()
