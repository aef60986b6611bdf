"""Each default limit from both sides: input at the limit works, and just past it is refused.

python -m benchmarks.limits
"""

import json
import tempfile
import time

import numpy as np

from comitia.protocol.limits import Limits
from comitia.protocol.requests import ARROW, JSON, NPY
from tests.calls import noisy, npy
from tests.servers import Service

LIMITS = Limits()


def spread(clusters):
    """Three members that each split 200,000 objects into this many clusters."""
    return npy((np.arange(200_000, dtype=np.int32)[:, None] + np.arange(3)) // 3 % clusters)


def padded_json(size):
    body = json.dumps({"labels": noisy(500_000, 20).tolist(), "k": 4})
    return body.ljust(size).encode()


def wide_integers(size):
    """A 128-byte header, and rows of 128 bytes up to this size or just over."""
    return npy(noisy(-(-size // 128) - 1, 16).astype(np.int64))


CASES = {
    "max_objects": lambda most: (npy(noisy(most, 20)), NPY, {"k": 4}),
    "max_members": lambda most: (npy(noisy(10_000, most)), NPY, {"k": 4}),
    "max_clusters": lambda most: (spread(most), NPY, {"k": 4}),
    "max_k": lambda most: (npy(noisy(100_000, 20, 100)), NPY, {"k": most}),
    "max_json_bytes": lambda most: (padded_json(most), JSON, {}),
    "max_body_bytes": lambda most: (wide_integers(most), NPY, {"k": 4}),
}


def main():
    with tempfile.TemporaryDirectory() as folder, Service(folder, workers=None) as service:
        for limit, make in CASES.items():
            for side, excess in (("at", 0), ("past", 1)):
                content, media_type, query = make(getattr(LIMITS, limit) + excess)
                chunks = (content[at : at + 2**22] for at in range(0, len(content), 2**22))
                headers = {"Content-Type": media_type, "Content-Length": str(len(content))}
                start = time.perf_counter()
                answer = service.http.post(
                    "/v1/consensus",
                    content=chunks,
                    params=query,
                    headers=headers | {"Accept": ARROW},
                )
                seconds = time.perf_counter() - start
                code = "" if answer.is_success else answer.json()["code"]
                print(
                    f"{side:>4} {limit:<16}{answer.status_code} {seconds:7.2f} s {code}", flush=True
                )


if __name__ == "__main__":
    main()
