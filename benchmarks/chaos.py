"""Jobs on two replicas while random processes are killed: none may be lost, doubled or wrong.

python -m benchmarks.chaos postgresql://user@127.0.0.1/postgres
"""

import argparse
import json
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from benchmarks.inputs import kmeans_committee
from comitia.protocol.requests import NPY
from tests.calls import npy, post
from tests.clusters import Cluster, new_bucket, new_database
from tests.servers import eventually, has_ended

INPUTS = 10


def insist(cluster, method, route, **request):
    """Ask random replicas until one answers, as a client behind a load balancer would."""

    def answer():
        with suppress(httpx.TransportError):
            response = random.choice(cluster.replicas).http.request(method, route, **request)
            return response.status_code != 503 and response.raise_for_status()

    return eventually(answer)


def see_through(cluster, number, content):
    """Submit one job, and give its final state and its labels."""
    headers = {"Content-Type": NPY, "Idempotency-Key": str(number)}
    job = insist(cluster, "POST", "/v1/jobs", content=content, headers=headers).headers["Location"]
    while not (state := insist(cluster, "GET", f"{job}?wait=5").json())["finished_at"]:
        pass
    succeeded = state["state"] == "succeeded"
    return state, succeeded and insist(cluster, "GET", f"{job}/result").json()["labels"]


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


def run(cluster, jobs, kills, objects):
    contents = [npy(kmeans_committee(objects, 20, seed=seed)[0]) for seed in range(INPUTS)]
    direct = [post(cluster.service.http, "/v1/consensus", c).json()["labels"] for c in contents]
    rng, children, victims = random.Random(0), [], Counter()
    with ThreadPoolExecutor(6) as threads:
        futures = [
            threads.submit(see_through, cluster, n, contents[n % INPUTS]) for n in range(jobs)
        ]
        # By progress rather than by the clock, so that every kill meets jobs under way.
        for kill in range(1, kills + 1):
            futures[kill * (jobs - 6) // (kills + 1)].result()
            time.sleep(rng.uniform(0, 0.3))
            victims[kill_one(cluster, rng, children)] += 1
    outcomes = [future.result() for future in futures]
    stored = insist(cluster, "GET", "/v1/jobs?limit=1000").json()["jobs"]
    lines = "".join(worker.log.read_text() for worker in cluster.workers).splitlines()
    successes = Counter(json.loads(line)["job"] for line in lines if '"Job succeeded"' in line)
    print(f"{jobs} jobs; killed: {', '.join(f'{n} x {kind}' for kind, n in victims.items())}")
    print(f"{'run again':<20}{sum(state['attempts'] > 1 for state, _ in outcomes):>5}")
    return {
        "lost or failed": sum(not labels for _, labels in outcomes),
        "wrong": sum(
            bool(got) and got != direct[n % INPUTS] for n, (_, got) in enumerate(outcomes)
        ),
        "stored twice": len(stored) - jobs,
        "finished twice": sum(count > 1 for count in successes.values()),
        "orphaned processes": sum(not has_ended(child) for child in children),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("postgres", help="a server on which a database may be made")
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--objects", type=int, default=5000)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        new_database(options.postgres) as url,
        new_bucket(Path(folder)) as bucket,
        Cluster(Path(folder), replicas=2, database_url=url, **bucket) as cluster,
    ):
        faults = run(cluster, options.jobs, options.kills, options.objects)
    for name, count in faults.items():
        print(f"{name:<20}{count:>5}")
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()
