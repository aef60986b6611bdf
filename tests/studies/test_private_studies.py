"""Studies with an epsilon, from the terms to the shared model."""

import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import comitia
from comitia.cli.study_options import describe_terms
from comitia.studies.agreed.schema import Feature, Schema
from comitia.studies.by_schema.locating import locate
from comitia.studies.by_schema.partitions import MEMBERS, Partitions
from tests.studies.cast import refusal

ORDINARY = {"age": (62, 11), "pressure": (130, 15), "pulse": (75, 10), "bmi": (27, 4)}
ORDINARY |= {"sodium": (140, 3), "albumin": (40, 4)}


def patients(count, seed, creatinine_unit=1.0):
    """Two groups that differ only in creatinine, which is in mg/dL times the unit."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=count)
    table = pd.DataFrame({name: rng.normal(*each, count) for name, each in ORDINARY.items()})
    return table.assign(creatinine=creatinine_unit * rng.normal(0.9 + 1.5 * truth, 0.12)), truth


SCHEMA = comitia.make_schema(patients(150, 9)[0])


def parcel(owner, table, **options):
    return owner.pack(owner.prepare(features=table, **options))


def sent(parcel):
    return b"".join(parcel.body)


def seen_by_an_operator_with_the_secret(parcel):
    """Each cell's count, and its place in spreads from the schema's centre."""
    body, own = sent(parcel), parcel.receipt.rows
    counts = np.frombuffer(body, "<i4", len(body) // (4 + 2 * MEMBERS))
    rows = np.frombuffer(body, "<i2", offset=counts.nbytes).reshape(-1, MEMBERS)
    weights = [each.weight for each in own.schema.features]
    return counts, locate(Partitions(own.seed, own.public), rows) / weights


def test_every_owner_gets_one_model_even_one_too_small_to_add_anything(new_study, tmp_path):
    study = new_study(schema=SCHEMA)
    held = {"a": patients(900, 0), "b": patients(900, 1), "c": patients(1, 2)}
    for name, (table, _) in held.items():
        draft = study[name].prepare(features=table)
        study[name].contribute(draft)
    assert "too_small_for_epsilon" in str(draft.disclosure)
    study.coordinator.run(k=2, sweep=[2, 3])
    a = study["a"].result()
    study.coordinator.revoke("b")
    c = study["c"].result()
    assert ari(held["a"][1], a.labels) > 0.8
    assert np.array_equal(a.sweep[0].labels, a.labels)
    assert "creatinine" in a.report()

    c.model.save(tmp_path / "study.model")
    outside = comitia.load_model(tmp_path / "study.model").assign(held["a"][0])
    assert np.array_equal(outside.labels, a.labels)
    assert np.allclose(outside.confidence, a.confidence, atol=0.01)
    assert c.labels[0] == a.model.assign(held["c"][0]).labels[0]
    assert "differentially private" in study.coordinator.report()
    other_units = held["a"][0].eval("creatinine = 88.4 * creatinine")
    assert refusal(a.model.assign, other_units).code == "mostly_novel"


@pytest.mark.parametrize("form", [pd.DataFrame, pd.DataFrame.to_numpy, comitia.read_features])
def test_one_object_moves_no_other_through_the_gaps(new_study, form):
    owner, table = new_study("ab", reference=patients(60, 0)[0])["a"], patients(80, 1)[0]
    table.loc[40:, "age"] = np.nan
    with_it, without = (
        owner.prepare(features=form(each)).own.points for each in (table, table[1:])
    )
    assert np.array_equal(with_it[1:], without)


def test_a_draft_of_another_study_is_not_sent(new_study):
    exact, private = (new_study("ab", schema=SCHEMA, epsilon=each)["a"] for each in (None, 1))
    assert (
        refusal(private.contribute, exact.prepare(features=patients(30, 0)[0])).code
        == "other_study"
    )
    assert private.status().owners[0].uploads == 0


def test_a_repeated_upload_sends_the_same_bytes_and_the_noise_has_no_seed(new_study):
    study, table = new_study("ab", schema=SCHEMA, max_uploads=2), patients(300, 0)[0]
    owner, first = study["a"], parcel(study["a"], table)
    owner.send(first)
    again = parcel(study.owner(owner.path), table[::-1])
    assert sent(again) == sent(first)
    owner.send(again)
    assert study.coordinator.status().owners[0].uploads == 1

    shutil.rmtree(owner.path.with_suffix(".receipts"))
    fresh = parcel(owner, table)
    assert sent(fresh) != sent(first)
    owner.send(fresh)
    refused = refusal(owner.send, parcel(owner, table[1:], epsilon=4))
    assert (refused.code, "nothing was sent" in str(refused)) == ("uploads_used", True)
    assert "may only lower" in str(refusal(owner.prepare, features=table, epsilon=9))


def test_subtracting_two_uploads_does_not_give_the_patient_who_left(new_study):
    owner, table = new_study("ab", schema=SCHEMA)["a"], patients(300, 0)[0]
    table.loc[0, ["age", "pressure", "pulse"]] = 78, 96, 128
    patient = SCHEMA.points(comitia.read_features(table[:1]))[0]
    uploads = [
        seen_by_an_operator_with_the_secret(parcel(owner, each)) for each in (table, table[1:])
    ]
    with_patient, without = (counts @ places for counts, places in uploads)
    # The schema's centre, which takes no upload, is a better guess.
    assert np.linalg.norm(with_patient - without - patient) > np.linalg.norm(patient)


@pytest.mark.parametrize(("epsilon", "most"), [(8, 3.5), (None, 2)])
def test_one_extreme_value_does_not_show(new_study, epsilon, most):
    table = patients(300, 0)[0]
    table.loc[0, "creatinine"] = 12  # That is 13 spreads from the centre.
    owner = new_study("ab", schema=SCHEMA, epsilon=epsilon)["a"]
    assert seen_by_an_operator_with_the_secret(parcel(owner, table))[1][:, -1].max() < most


def test_a_columns_units_change_nothing():
    points = []
    for unit in (1, 88.4):
        table = patients(150, 0, unit)[0]
        points.append(comitia.make_schema(table).points(comitia.read_features(table)))
    assert np.allclose(*points, atol=0.05)
    weights = comitia.audit(features=patients(100, 0)[0], schema=SCHEMA).weights
    assert weights["creatinine"] >= 1 / 7
    assert sum(weights.values()) == pytest.approx(1)


def test_a_log_scale_compares_ratios_and_takes_zeros():
    schema = Schema(features=[Feature(name="crp", centre=30, spread=60, scale="log")])
    table = comitia.read_features(pd.DataFrame({"crp": [0, 10, 40, 160.0]}))
    zero, *others = schema.points(table).ravel()
    assert np.isfinite(zero)
    assert np.diff(others) == pytest.approx([np.log(4) / np.log(5) ** 0.5] * 2, abs=0.01)


def test_a_study_that_is_too_small_is_refused_with_the_cures(new_study):
    study = new_study("ab", schema=SCHEMA, epsilon=0.5)
    for seed, name in enumerate("ab"):
        study[name].contribute(study[name].prepare(features=patients(30, seed)[0]))
    refused = refusal(study.coordinator.run, k=4)
    assert (refused.code, "fewer features" in str(refused)) == ("too_small_for_epsilon", True)


def test_noise_in_a_wide_study_gets_no_confidence(new_study):
    X = np.random.default_rng(0).normal(size=(4, 250, 60))
    study = new_study("abcd", schema=comitia.make_schema(X[0]))
    for name, own in zip("abcd", X, strict=True):
        study[name].contribute(study[name].prepare(features=own))
    study.coordinator.run(k=3)
    found = study["a"].result()
    assert "too_small_for_epsilon" in [warning.code for warning in found.warnings]
    assert found.confidence.mean() < 0.6


def test_the_terms_say_what_is_guaranteed_and_name_one_link(new_study):
    private, public = new_study("ab", reference=patients(40, 0)[0]), patients(40, 0)[0]
    words = describe_terms(private.coordinator.status())
    assert "epsilon 8 and delta 1e-06" in words
    assert "3 uploads that an owner may make add up to epsilon 15.5" in words
    own = patients(60, 1)[0]
    assert private["a"].prepare(features=own).disclosure.epsilon == 8
    for options in ({"members": 5}, {"labels": np.zeros((60, 2), int)}):
        assert "epsilon is none" in str(refusal(private["a"].prepare, features=own, **options))

    exact = new_study("ab", reference=public, epsilon="none")
    assert "no guarantee" in describe_terms(exact.coordinator.status())
    assert exact.coordinator.terms.max_uploads == 1
    assert refusal(exact["a"].prepare, features=own[["age", "pulse"]]).code == "columns_differ"
    assert "takes a schema" in str(refusal(new_study, "ab", epsilon=8))
