"""Many clients with a mix of small and large requests: every answer is checked against its own.

python -m benchmarks.load [--clients 32] [--seconds 300]
"""

import argparse
import io
import json
import random
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from comitia.protocol.requests import ARROW, CSV, JSON, NPY
from tests.calls import leftovers, npy, post
from tests.consensus.simulated import kmeans_committee
from tests.servers import Service

VARIANTS = 4
# The share of requests, objects, members, and the formats of the body and the answer.
MIX = {
    "1,000 x 20 JSON": (0.60, 1_000, 20, JSON, JSON),
    "10,000 x 20 CSV": (0.30, 10_000, 20, CSV, CSV),
    "100,000 x 50 .npy": (0.09, 100_000, 50, NPY, ARROW),
    "1,000,000 x 20 .npy": (0.01, 1_000_000, 20, NPY, ARROW),
}


def request(kind, seed):
    _, objects, members, media_type, accept = MIX[kind]
    labels, _ = kmeans_committee(objects, members, seed=seed)
    if media_type == JSON:
        return json.dumps({"labels": labels.tolist(), "k": 10}).encode(), JSON, accept, {}
    if media_type == NPY:
        return npy(labels), NPY, accept, {"k": 10}
    text = io.BytesIO()
    np.savetxt(text, labels, "%d", ",")
    return text.getvalue(), CSV, accept, {"k": 10, "header": False}


def send(http, content, media_type, accept, query):
    return post(http, "/v1/consensus", content, media_type, accept, **query)


def client(service, cases, number, deadline):
    """Each request's kind, verdict and seconds."""
    rng, records = random.Random(number), []
    with service.client(service.key) as http:
        while (start := time.monotonic()) < deadline:
            (kind,) = rng.choices(list(MIX), [share for share, *_ in MIX.values()])
            sent, expected = rng.choice(cases[kind])
            response = send(http, *sent)
            verdict = {200: "right" if response.content == expected else "wrong", 503: "503"}
            records.append(
                (kind, verdict.get(response.status_code, "error"), time.monotonic() - start)
            )
            time.sleep(int(response.headers.get("Retry-After", 0)))
    return records


def megabytes(service):
    return sum(part.memory_info().rss for part in [service.process, *service.workers()]) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=300)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Service(folder, workers=None) as service:
        cases = defaultdict(list)
        for kind in MIX:
            for sent in (request(kind, seed) for seed in range(VARIANTS)):
                cases[kind].append((sent, send(service.http, *sent).raise_for_status().content))
        start, memory = time.monotonic(), []
        with ThreadPoolExecutor(options.clients) as threads:
            futures = [
                threads.submit(client, service, cases, number, start + options.seconds)
                for number in range(options.clients)
            ]
            while not all(future.done() for future in futures):
                memory.append(megabytes(service))
                time.sleep(0.25)
        elapsed = time.monotonic() - start
        time.sleep(1)
        left = len(leftovers(service.data_dir))

    records = [record for future in futures for record in future.result()]
    print(
        f"{'request':<22}{'right':>7}{'503':>6}{'wrong':>7}{'error':>7}{'median s':>10}{'99% s':>8}"
    )
    for name in [*MIX, "all"]:
        own = [record for record in records if name in ("all", record[0])]
        right, busy, wrong, errors = (
            sum(record[1] == verdict for record in own)
            for verdict in ("right", "503", "wrong", "error")
        )
        median, tail = np.percentile([record[2] for record in own] or [np.nan], [50, 99])
        print(f"{name:<22}{right:>7}{busy:>6}{wrong:>7}{errors:>7}{median:>10.2f}{tail:>8.2f}")
    fifths = ", ".join(f"{np.median(part):.0f}" for part in np.array_split(memory, 5))
    print(f"{right / elapsed:.1f} answers a second; {left} temporary files left")
    print(f"MB resident in all processes, by fifth of the run: {fifths}; at most {max(memory):.0f}")
    sys.exit(bool(wrong or errors or left))


if __name__ == "__main__":
    main()
