"""Owners with different objects and the same features."""

import hashlib
import hmac
import json
import re
import struct

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score as ari

import comitia
from comitia.protocol.studies import Contribution, RunParameters, Terms
from comitia.studies.agreed.schema_file import read_schema
from comitia.studies.by_schema import groups
from comitia.studies.by_schema.partitions import Partitions
from comitia.studies.keys.pseudonyms import linking_key
from comitia_service.studies.counted_cells import MOST_ROWS, BySchema
from comitia_service.studies.run_inputs import Stored
from tests.client.relay import Relay
from tests.manual import DOCS, examples
from tests.studies.cast import refusal
from tests.studies.test_secrecy import found

CENTRES = np.array([[4007.0, 803, 55], [4031, 803, 58], [4019, 827, 52]])
NAMES = ["PlantedAge", "PlantedDose", "PlantedMass"]


def patients(sizes, seed):
    rng, truth = np.random.default_rng(seed), np.repeat([0, 1, 2], sizes)
    table = pd.DataFrame((CENTRES[truth] + rng.normal(0, 2.5, (len(truth), 3))).round(6))
    table = table.set_axis(NAMES, axis=1).set_axis([f"PlantedId{n}" for n in range(len(truth))])
    return table.assign(PlantedSex=rng.choice(["PlantedF", "PlantedM"], len(truth))), truth


SCHEMA = comitia.make_schema(patients([50, 50, 50], 9)[0])


def contribute(study, held):
    for name, (table, _) in held.items():
        study[name].contribute(study[name].prepare(features=table))


def test_a_study_finds_the_clusters_and_nothing_planted_leaves(service, new_study, tmp_path):
    held = {"a": patients([15, 15, 0], 0), "b": patients([40, 2, 60], 1)}
    held["c"] = patients([30, 50, 40], 2)
    with Relay(service) as relay:
        study = new_study(url=relay.url, schema=SCHEMA, epsilon=None)
        contribute(study, held)
        told = study.coordinator.run(sweep=[2, 3]).aggregates
        own = {name: study[name].result() for name in held}
        assert "a schema" in study.coordinator.report()
        disk = b"".join(p.read_bytes() for p in service.data_dir.rglob("*") if p.is_file())
        study.coordinator.revoke("c")
        study.coordinator.run(k=3)
        assert np.array_equal(study["a"].result().labels, study["a"].result(1).labels)
        wire = bytes(relay.sent)
    assert (told.k, sum(told.sizes)) == (3, 252)
    assert "clusters_follow_owners" not in [each.code for each in told.warnings]
    labels = np.concatenate([each.labels for each in own.values()])
    assert ari(np.concatenate([truth for _, truth in held.values()]), labels) > 0.97
    assert own["a"].ids == list(held["a"][0].index)
    assert np.array_equal(own["a"].sweep[1].labels, own["a"].labels)
    assert own["a"].confidence.mean() > 0.85
    assert "PlantedAge" in own["a"].report()

    own["a"].model.save(tmp_path / "a.model")
    placed = comitia.load_model(tmp_path / "a.model").assign(held["c"][0][:80])
    assert np.mean(placed.labels == own["c"].labels[:80]) > 0.95

    numbers = [x for table, _ in held.values() for x in table[NAMES][:3].to_numpy().flat]
    numbers += [each.centre for each in SCHEMA.features[:3]]
    planted = [b"Planted", b"planted", b"centre", b"spread", study.secret("a")]
    planted += [form for x in numbers for form in (struct.pack("<d", x), f"{x:.4f}".encode())]
    assert not found(planted, wire + disk + service.log.read_bytes())
    assert found(planted[:4], study.coordinator.path.read_bytes())


def test_a_batch_effect_is_told_and_no_other_owners_cell(new_study):
    study = new_study("ab", schema=SCHEMA, epsilon=None)
    contribute(study, {"a": patients([60, 0, 0], 0), "b": patients([0, 0, 10], 1)})
    codes = [each.code for each in study.coordinator.run(k=2).aggregates.warnings]
    assert "clusters_follow_owners" in codes
    told = {each.code for each in study["a"].result().warnings}
    assert {"clusters_follow_owners", "clusters_absent"} <= told
    answers = {n: study.raw(study.file(n)["token"], "GET", "/result").json() for n in "ab"}
    assert [(each.get("outlines"), each["cells"]) for each in answers.values()] == [
        (None, None)
    ] * 2


def test_owners_whose_committees_differ_are_refused(new_study):
    study = new_study("ab", schema=SCHEMA, epsilon=None)
    altered = study.file("b")
    altered["features"]["features"][0]["centre"] += 1
    study["b"].path.write_text(json.dumps(altered))
    study.owners["b"] = study.owner(study["b"].path)
    contribute(study, {"a": patients([9, 9, 9], 0), "b": patients([9, 9, 9], 1)})
    assert refusal(study.coordinator.run, k=2).code == "committees_differ"


@pytest.mark.parametrize(
    ("count", "code", "refused"), [(4, 0, "cell_too_small"), (5, -1, "invalid_contribution")]
)
def test_the_service_checks_the_cells(new_study, count, code, refused):
    study, query = (
        new_study("ab", schema=SCHEMA, epsilon=None),
        {"members": 1, "fingerprint": "0" * 16},
    )
    body = struct.pack("<2i2h", 9, count, 1, code)
    answer = study.raw(study.file("a")["token"], "PUT", "/contribution", content=body, params=query)
    assert answer.json()["code"] == refused


@pytest.mark.parametrize(
    ("spoil", "code", "named"),
    [
        (lambda t: t.drop(columns="PlantedDose"), "columns_differ", "PlantedDose"),
        (lambda t: t.replace("PlantedM", "other"), "unknown_category", "other"),
        (lambda t: t.assign(PlantedMass=t.PlantedMass * 2.2), "units_differ", "PlantedMass"),
        (lambda t: t[:4], "too_few_objects", "at least 5"),
    ],
)
def test_a_table_that_does_not_fit_the_schema_is_refused(spoil, code, named):
    error = refusal(
        comitia.audit, features=spoil(patients([9, 9, 9], 0)[0]), schema=SCHEMA, epsilon=None
    )
    assert (error.code, named in str(error)) == (code, True)


def test_an_owner_of_other_groups_than_the_schema_saw_is_only_warned():
    schema = comitia.make_schema(patients([60, 0, 0], 0)[0])
    told = comitia.audit(features=patients([10, 50, 0], 1)[0], schema=schema).reading.warnings
    assert (told[0].code, "PlantedAge" in told[0].message) == ("unlike_schema", True)


def test_columns_match_by_name_and_gaps_are_filled():
    table = patients([20, 20, 20], 0)[0]
    table.iloc[0, 0] = table.iloc[1, 3] = None
    plain = comitia.audit(features=table, schema=SCHEMA, epsilon=None)
    turned = comitia.audit(
        features=table.iloc[:, ::-1].assign(more=1.5), schema=SCHEMA, epsilon=None
    )
    assert plain.features == turned.features
    assert plain.smallest >= 5
    assert "imputed" in str(plain)


def test_many_objects_are_grouped_as_tightly(monkeypatch):
    monkeypatch.setattr(groups, "MOST_COMPARED", 100)
    monkeypatch.setattr(groups, "PIECES", 100)
    table, truth = patients([200, 200, 200], 0)
    grouped = groups.group(table[NAMES].to_numpy(np.float32), 10)
    assert np.bincount(grouped).min() >= 10
    assert len({*zip(grouped, truth, strict=True)}) == grouped.max() + 1


def test_the_committee_is_the_one_that_the_manual_gives(tmp_path):
    (text,) = (text for language, text in examples("schemas.md") if language == "csv")
    (tmp_path / "schema.csv").write_text(text)
    schema, key = (
        read_schema(tmp_path / "schema.csv"),
        linking_key(b"0123456789abcdef" * 2, "study-1"),
    )
    seed, steps = hmac.digest(key, b"committee-v1", "sha256"), []
    for member in range(256):
        stream = hashlib.shake_256(seed + struct.pack(">H", member)).digest(10 * 32 << member % 4)
        steps += [one - other for one, other in zip(stream[::2], stream[1::2], strict=True)]
    axes = [62, 11, 1, 0, 1.1, 0.4, 1, 1, 0, 0, 0.5, 0]
    names = b"age\ncreatinine\nsmoker=current\nsmoker=former\nsmoker=never\n"
    digest = hashlib.sha256(struct.pack(f"<{len(steps)}h12d", *steps, *axes) + names).hexdigest()
    page = (DOCS / "study-bytes.md").read_text("utf-8")
    partitions = Partitions.of(key, schema)
    assert partitions.digest(schema) == digest == re.search(r"that digest is\s`(\w+)`", page)[1]

    points = np.random.default_rng(0).standard_normal((20, 5)).astype(np.float32)
    centres = np.reshape(steps, (-1, 5)) / (52 * 5**0.25)
    centres = np.split(centres, np.cumsum([32, 64, 128, 256] * 64)[:-1])
    nearest = np.array([cdist(points, each).argmin(axis=1) for each in centres]).T
    assert np.mean(partitions.label(points) == nearest) > 0.999


def test_large_counts_keep_their_proportions_and_no_cell_is_dropped(tmp_path):
    stored = {}
    for name, counts in {"a": [5, 3_000_000], "b": [1_000_000, 500_000]}.items():
        (tmp_path / name).write_bytes(struct.pack("<2i2h", *counts, ord(name), ord(name) + 2))
        sent = Contribution(
            members=1, fingerprint="0" * 16, digest="0" * 64, objects=sum(counts), cells=2
        )
        stored[name] = Stored(sent, tmp_path / name)
    terms = Terms(name="x", owners=[*stored], has_schema=True, epsilon=None).fixed()
    joined = BySchema(terms).join(stored, RunParameters(weights={"b": 2}))
    codes = joined.labels(slice(None)).ravel()
    repeats = [np.count_nonzero(codes == code) for code in (97, 99, 98, 100)]
    assert repeats == pytest.approx([1, MOST_ROWS / 2, MOST_ROWS / 3, MOST_ROWS / 6], rel=1e-3)
    assert joined.counts.sum() == 4_500_005
