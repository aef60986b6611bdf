"""A study and its parties, made through the real client."""

import json
import os
from contextlib import ExitStack

import numpy as np

import comitia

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
    def __init__(self, service, folder, owners="abc", url=None, **terms):
        super().__init__()
        self.service, self.folder = service, folder
        self.http = self.enter_context(service.client(None))
        self.client = self.enter_context(comitia.Client(url or service.url, service.key))
        study = self.client.create_study("trial", list(owners), folder, **terms)
        self.coordinator = self.enter_context(study)
        self.id = self.file("coordinator")["study"]
        self.owners = {name: self.owner(folder / f"{name}.json") for name in owners}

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

    def raw(self, token, method, route="", **request):
        """A request as another client might make it."""
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return self.http.request(
            method, f"/v1/studies/{self.id}{route}", headers=headers, **request
        )


def stored_files(service):
    """`os.walk`, unlike `rglob`, copes with a folder that is erased under it."""
    folders = os.walk(service.data_dir / "blobs")
    return {(folder, name) for folder, _, names in folders for name in names}
