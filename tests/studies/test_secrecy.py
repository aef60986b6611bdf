"""Planted words and values must turn up nowhere: not on the wire, on disk or in the log, and
not in the files that the coordinator wrote or keeps.
"""

from base64 import b16encode, b64encode

import numpy as np
import pandas as pd

from comitia.studies.keys.pseudonyms import linking_key, pseudonymise
from tests.client.relay import Relay
from tests.studies.cast import OBJECTS, TRUTH, noisy

IDS = [f"PlantedId{row}" for row in range(OBJECTS)]
FORMS = (bytes, b16encode, lambda raw: raw.hex().encode(), lambda raw: b64encode(raw)[:40])


def found(needles, haystack):
    return [needle for needle in needles if needle in haystack]


def test_nothing_planted_leaves_an_owner(service, new_study, tmp_path):
    values = (TRUTH[:, None] * 9 + np.random.default_rng(0).normal(700, 1, (OBJECTS, 3))).round(6)
    features = pd.DataFrame(values, IDS).add_prefix("PlantedFeature")
    words = pd.DataFrame(noisy(), IDS).map("PlantedLabel{}".format).add_prefix("PlantedMember")
    numbers = pd.DataFrame(noisy(seed=1) + 1_234_567_890, IDS).add_prefix("PlantedMember")
    features.rename_axis("PlantedIdColumn").to_csv(tmp_path / "PlantedFile.csv")

    with Relay(service) as relay:
        study = new_study(url=relay.url, joined="")
        coordinators = b"".join(path.read_bytes() for path in study.folder.iterdir())
        for owner in study.owners.values():
            owner.join()
        study["a"].contribute(study["a"].prepare(features=tmp_path / "PlantedFile.csv", members=9))
        study["b"].contribute(study["b"].prepare(labels=words, features=features))
        study["c"].contribute(study["c"].prepare(labels=numbers))
        study.coordinator.overlaps()
        study.coordinator.run(k=3)
        assert study["b"].result().ids == IDS
        study.client.consensus(numbers, k=3)
        study.client.scores(words, "PlantedMember0")
        with study.client.submit(words, k=3) as job:
            job.assign(words[:5])
            disk = b"".join(p.read_bytes() for p in service.data_dir.rglob("*") if p.is_file())
        wire = bytes(relay.sent)
        coordinators += study.coordinator.path.read_bytes()
    log = service.log.read_bytes() + service.http.get("/metrics").content

    secret = study.secret("a")
    key = linking_key(secret, study.id)
    private_keys = [bytes.fromhex(study.file(name)["private_key"])[:32] for name in "abc"]
    planted = [b"Planted", b"planted", "Planted".encode("utf-16-le"), b"1234567890"]
    planted += [form(each) for each in (secret, key, *private_keys) for form in FORMS]
    planted += [np.int32(1_234_567_890).tobytes() + bytes(4), np.int32(1_234_567_890).tobytes() * 2]
    planted += [form for x in values.flat for form in (x.tobytes(), str(x).encode())]
    planted += [row.tobytes() for row in values.astype(np.float32)]
    for place in (wire, disk, log, coordinators):
        assert not found(planted, place)

    # The search does find what is there: pseudonyms leave and are stored, but are never logged.
    pseudonyms = [bytes(each) for each in pseudonymise((f"id:{id.lower()}" for id in IDS), key)]
    assert found(pseudonyms, wire) == found(pseudonyms, disk) == pseudonyms
    assert not found(pseudonyms + [each.hex().encode() for each in pseudonyms], log)
    tokens = [study.file(name)["token"].encode() for name in ("a", "b", "coordinator")]
    assert found(tokens, wire) == tokens
    assert all(wire.count(token) == wire.count(b"Bearer " + token) for token in tokens)
    assert not found(tokens, disk + log)
