"""Writes a small store with this release, for every later release to open.

python -m tests.store.sample
"""

import json
import sqlite3
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from comitia.version import VERSION
from tests.calls import LABELS, ended, submit
from tests.faults import Faults
from tests.servers import Service
from tests.studies.cast import Cast

SAMPLES = Path(__file__).with_name("samples")
KEY = "sample-key"
NEVER = 32_503_680_000
"""The year 3000, so that nothing in a sample expires."""


def fill(service, folder, faults):
    """The finished job, the unfinished one, and what some routes answered to which token."""
    text = [[label and f"type{label}" for label in row] for row in LABELS]
    finished = submit(service.http, labels=text, ids=list("abcdefg"))
    ended(service.http, finished)
    with Cast(service, folder, "ab") as cast:
        cast.contribute("ab")
        cast.coordinator.run(k=3)
        study = f"/v1/studies/{cast.id}"
        owner, coordinator = (cast.file(name)["token"] for name in ("a", "coordinator"))
    answers = []
    for token, route in [
        (KEY, f"{finished}/result"),
        (coordinator, f"{study}/runs/1"),
        (coordinator, f"{study}/overlaps"),
        (owner, f"{study}/result"),
        (owner, f"{study}/trail"),
    ]:
        with service.client(token) as http:
            answers.append([token, route, http.get(route).raise_for_status().json()])
    unfinished = submit(service.http, seed=faults.gate())
    return {"finished": finished, "unfinished": unfinished, "answers": answers}


def anonymous(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def pack(service, contents, path, *folders):
    """The stopped service's store, with `contents` and these folders beside it."""
    (service.data_dir / "contents.json").write_text(json.dumps(contents))
    with closing(sqlite3.connect(service.data_dir / "comitia.sqlite")) as database, database:
        for table in ("jobs", "studies"):
            database.execute(f"UPDATE {table} SET expires_at = {NEVER} WHERE expires_at > 0")
    path.parent.mkdir(exist_ok=True)
    stored = [service.data_dir / part for part in ("comitia.sqlite", "blobs", "contents.json")]
    with tarfile.open(path, "w:xz") as archive:
        for part in (*stored, *folders):
            archive.add(part, part.name, filter=anonymous)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        faults = Faults(folder)
        with Service(folder, env=faults.env, api_key=KEY) as service:
            contents = fill(service, folder / "study", faults)
        pack(service, contents, SAMPLES / f"{VERSION}.tar.xz")


if __name__ == "__main__":
    main()
