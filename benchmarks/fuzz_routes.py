"""Send damaged and generated requests to a service of its own, and list every kind of fault.

    python -m benchmarks.fuzz_routes uploads --seconds 120
    python -m benchmarks.fuzz_routes studies --seconds 120

`uploads` posts damaged tables to the front page's routes and to /v1/consensus. `studies` sends an
owner's damaged contributions and runs them, and then lets schemathesis call the study routes with
each party's valid token. A fault is a status of 500 or more, or an answer outside the schema.
"""

import argparse
import json
import os
import random
import re
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from benchmarks.fuzz import MAKERS, damaged, sample
from comitia.protocol.requests import CSV, JSON, NPY, PARQUET, XLSX, to_query
from comitia.protocol.studies import COORDINATOR
from tests.calls import leftovers
from tests.front import answer, body, send
from tests.generated import generated_requests
from tests.servers import Service, eventually
from tests.studies.cast import Cast

MEDIA_TYPES = {"npy": NPY, "parquet": PARQUET, "workbook": XLSX, "json": JSON}
NAMES = ["a.csv", "b.csv", "x/a.csv", "~", "..", ".", "/", ".csv", "<b>", "a:m0", "\0", "a,b", "*"]
PARAMETERS = [{}, {}, {"k": 1}, {"k": 2}, {"k": 40}, {"sweep": [1, 2, 5]}, {"k_min": 3}]
ENDING = ["delete_study", "trade_token", "resume", "revoke", "withdraw"]
"""After one of these, the other requests would get no further than the token."""


def uploads(service, rng):
    """One round's outcomes, as (route, status, code)."""
    kind = rng.choice(sorted(MAKERS))
    data, options = sample(kind, rng)
    headers = {"Content-Type": MEDIA_TYPES.get(kind, CSV)}
    yield outcome(
        "/v1/consensus",
        service.http.post("/v1/consensus", content=data, params=to_query(options), headers=headers),
    )
    names = rng.sample(NAMES, rng.choice([1, 1, 2, 3]))
    # Sound files too, of any kind, or few would get as far as the join.
    sound = [MAKERS[rng.choice(sorted(MAKERS))](rng) for _ in names]
    files = {name: rng.choice([data, *sound, *sound]) for name in names}
    content = body(files, **options.model_dump(exclude_defaults=True), **rng.choice(PARAMETERS))
    content = damaged(content, rng) if rng.random() < 0.1 else content
    for route in ("columns", "consensus"):
        problem = answer(send(service.http, route, content))[1].get("problem") or {}
        yield f"/page/{route}", problem.get("status", 200), problem.get("code")


@contextmanager
def study(service, owners):
    with (
        tempfile.TemporaryDirectory() as folder,
        Cast(service, Path(folder), owners, max_uploads=999, max_runs=999) as cast,
    ):
        yield cast
        cast.coordinator.delete()


def contributions(service, rng):
    """A study in which one owner's body is damaged again and again."""
    with study(service, "ab") as cast:
        cast.contribute("b")
        parcel = cast["a"].pack(cast.draft("a"))
        owner, coordinator = cast.file("a")["token"], cast.file(COORDINATOR)["token"]
        whole = b"".join(parcel.body)
        for _ in range(20):
            query = dict(parcel.upload) | rng.choice([{}] * 5 + [{"members": 1}, {"members": 3}])
            put = cast.raw(owner, "PUT", "/contribution", content=altered(whole, rng), params=query)
            yield outcome("contribution", put)
            if put.is_success:
                yield outcome(
                    "runs",
                    run := cast.raw(coordinator, "POST", "/runs", json=rng.choice(PARAMETERS)),
                )
                if run.is_success:
                    state = cast.raw(coordinator, "GET", f"/runs/{run.json()['number']}?wait=50")
                    error = state.json()["error"] or {}
                    yield "run", error.get("status", 200), error.get("code")
                    yield outcome("result", cast.raw(owner, "GET", "/result"))


def altered(data, rng):
    """Mostly of the same length, or the first check would refuse nearly all."""
    at = rng.randrange(len(data) - 2)
    in_place = (
        data[:at] + rng.choice([b"\xff\x7f", b"\0\x80", b"\xff\xff", b"\1\0"]) + data[at + 2 :]
    )
    return rng.choice([in_place, in_place, damaged(data, rng)])


def generated(service, seed):
    """schemathesis, as each party to a study that has a finished run."""
    with study(service, "abc") as cast:
        cast.contribute("abc")
        cast.coordinator.run(k=3)
        for party in ("a", COORDINATOR):
            done = generated_requests(
                service,
                cast.file(party)["token"],
                cast.folder,
                {"study_id": cast.id},
                *(
                    "--include-path-regex",
                    "^/v1/studies/",
                    "--max-examples",
                    "60",
                    "--seed",
                    str(seed),
                ),
                *(word for name in ENDING for word in ("--exclude-operation-id", name)),
            )
            print(done.stdout if done.returncode else re.search(r"\d+ generated.*", done.stdout)[0])
            yield f"schemathesis as {party}", 500 if done.returncode else 200, None


def outcome(route, response):
    return route, response.status_code, None if response.is_success else response.json()["code"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kind", choices=["uploads", "studies"])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng, outcomes = random.Random(arguments.seed), Counter()
    one_round = uploads if arguments.kind == "uploads" else contributions
    with tempfile.TemporaryDirectory() as folder, Service(folder) as service:
        os.environ["XDG_STATE_HOME"] = folder  # Where the owners' receipts go.
        end = time.monotonic() + arguments.seconds
        while time.monotonic() < end:
            outcomes.update(one_round(service, rng))
        if arguments.kind == "studies":
            outcomes.update(generated(service, arguments.seed))
        eventually(lambda: not leftovers(service.data_dir))
        logged = [json.loads(line) for line in service.log.read_text().splitlines()]
    for (route, status, code), times in sorted(outcomes.items(), key=str):
        print(f"{times:>7,} {route} {status} {code or ''}")
    print(*{line["exception"] for line in logged if "exception" in line}, sep="\n\n")
    faults = sum(times for (_, status, _), times in outcomes.items() if status >= 500)
    print(f"requests {outcomes.total():,}, faults {faults:,}")
    raise SystemExit(bool(faults))


if __name__ == "__main__":
    main()
