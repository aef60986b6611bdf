"""A study and its parties, made through the real client."""

import json
import os
import sqlite3
from contextlib import ExitStack, closing

import numpy as np
import pytest

import comitia
from comitia.protocol.studies import Keyring
from comitia.studies.parties.credentials import Credentials

OBJECTS = 90
IDS = np.array([f"patient-{row}" for row in range(OBJECTS)])
TRUTH = np.repeat([0, 1, 2], [40, 30, 20])
EVERYONE = slice(None)


def noisy(truth=TRUTH, members=8, seed=0):
    """Members that each get a tenth of their labels at random."""
    rng, shape = np.random.default_rng(seed), (len(truth), members)
    guesses = rng.integers(truth.max() + 1, size=shape)
    return np.where(rng.random(shape) < 0.1, guesses, truth[:, None])


class Cast(ExitStack):
    """Every owner joins at once, unless `joined` names some."""

    def __init__(
        self, service, folder, owners="abc", url=None, key=None, joined=True, title="trial", **terms
    ):
        super().__init__()
        self.service, self.folder = service, folder
        self.http = self.enter_context(service.client(None))
        self.client = self.enter_context(comitia.Client(url or service.url, key or service.key))
        study = self.client.create_study(title, list(owners), folder, **terms)
        self.coordinator = self.enter_context(study)
        self.id = self.file("coordinator")["study"]
        self.owners = {name: self.owner(folder / f"{name}.json") for name in owners}
        for name in owners if joined is True else joined:
            self[name].join()

    def __getitem__(self, name):
        return self.owners[name]

    def owner(self, path):
        return self.enter_context(comitia.Owner(path))

    def file(self, name):
        return json.loads((self.folder / f"{name}.json").read_text())

    def draft(self, name, labels=None, rows=EVERYONE, **options):
        labels = noisy(seed=ord(name)) if labels is None else labels
        return self[name].prepare(labels=labels[rows], **{"ids": IDS[rows]} | options)

    def contribute(self, names, labels=None, rows=EVERYONE, **options):
        for name in names:
            self[name].contribute(self.draft(name, labels, rows, **options))

    def actions(self):
        return [(event.who, event.action) for event in self.coordinator.trail()]

    def secret(self, name):
        """The linking secret, opened as that owner's client opens it."""
        held = Credentials.load(self.folder / f"{name}.json")
        ring = Keyring(**self.raw(held.token, "GET", "/keys").json())
        return held.keys().open(ring.own, ring.public_keys[ring.own.sender])

    def invite_again(self, name):
        path = self.folder / f"{name}.json"
        path.unlink()
        self.coordinator.invite(name, path)
        self.owners[name] = self.owner(path)
        return self[name].join()

    def raw(self, token, method, route="", **request):
        """A request as another client might make it."""
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return self.http.request(
            method, f"/v1/studies/{self.id}{route}", headers=headers, **request
        )


def refusal(call, *arguments, **keywords):
    with pytest.raises(comitia.ComitiaError) as refused:
        call(*arguments, **keywords)
    assert refused.value.status != 500
    return refused.value


def alter_store(service, statement, *values):
    """Change a test's own SQLite store, as its operator could."""
    database = service.data_dir / "comitia.sqlite"
    with closing(sqlite3.connect(database, timeout=30)) as store, store:
        store.execute("PRAGMA secure_delete = ON")
        assert store.execute(statement, values).rowcount


def stored_files(service):
    """`os.walk`, unlike `rglob`, copes with a folder that is erased under it."""
    folders = os.walk(service.data_dir / "blobs")
    return {(folder, name) for folder, _, names in folders for name in names}
