"""What an owner keeps of a run: a report and a model, made from their own features."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import comitia
from tests.studies.cast import IDS, TRUTH, refusal


def patients(seed, truth=TRUTH):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"id": IDS, "age": 40 + 15 * truth + rng.normal(0, 2, len(truth))})
    return table.assign(ward=np.array(["east", "west", "north"])[truth])


def test_an_owner_gets_the_default_committee(study):
    draft = study["a"].prepare(features=patients(0), min_cell=5, finest=6)
    usual = comitia.make_committee(patients(0), finest=6)
    assert np.array_equal(draft.committee.codes, usual.codes)
    kinds = {
        name.partition("-")[0]
        for name in study["a"].prepare(features=patients(0)).committee.members
    }
    assert kinds == {"fine", "coarse", "graph"}
    assert "'ward' as categories" in str(draft.disclosure)


def test_the_report_and_model_come_from_the_file_that_was_contributed(study, tmp_path):
    path = tmp_path / "a.csv"
    patients(0).to_csv(path, index=False)
    study["a"].contribute(study["a"].prepare(features=path, members=10))
    study.contribute("bc")
    study.coordinator.run(k=3)
    own = study["a"].result()
    assert "have ward west" in own.report()
    own.model.save(tmp_path / "a.model")
    placed = comitia.load_model(tmp_path / "a.model").assign(patients(1))
    assert ari(TRUTH, placed.labels) > 0.95
    assert np.mean(placed.labels == own.labels) > 0.9

    path.rename(tmp_path / "moved.csv")
    assert refusal(study["a"].result().report).code == "no_features"
    assert study["a"].result(features=tmp_path / "moved.csv").profiles == own.profiles
    patients(0)[::-1].to_csv(path, index=False)
    assert refusal(study["a"].result().report).code == "rows_differ"

    # An owner who gave only labels has a report, and needs features for the rest.
    assert "3 clusters" in study["b"].result().report()
    assert refusal(lambda: study["b"].result().model).code == "no_features"
    assert refusal(study["b"].result(features=path).report).code == "rows_differ"


def test_a_model_doubts_what_only_the_other_owners_could_tell(study):
    study.contribute("abc")
    study.coordinator.run(k=3)
    blurred = np.minimum(TRUTH, 1)
    model = study["a"].result(features=patients(0, blurred)).model
    placed, joint = model.assign(patients(1, blurred)), study["a"].result().labels
    for rows in (TRUTH == 0, TRUTH > 0):
        right = np.mean(placed.labels[rows] == joint[rows])
        assert placed.confidence[rows].mean() == pytest.approx(right, abs=0.2)
