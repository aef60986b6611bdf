"""A model, the estimator and a named generator prepare rows as `cluster` does."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import comitia
from tests.preparation import inputs
from tests.preparation.inputs import named, warning


def survey(rng):
    """Words, a skewed amount, a code, batches, a gap and a mistyped cell."""
    X, truth = inputs.ratings(rng)
    runs = np.resize(["mon", "fri"], len(X))
    table = named(inputs.AGREEMENT[X - 1]).assign(
        spent=rng.lognormal(3 * truth, 0.5),
        age=rng.normal(40 + 15 * (runs == "fri"), 3),
        store=rng.choice([101, 205], len(X)),
        run=runs,
    )
    table.loc["s3", "age"], table.loc["s4", "f0"] = 4_000, None
    return table


@pytest.fixture(scope="module")
def table():
    return survey(np.random.default_rng(0))


@pytest.fixture(scope="module")
def found(table):
    return comitia.cluster(table, k=3, test=False, categories=["store"], batch="run")


def reopened(model, folder):
    model.save(folder / "m")
    return comitia.load_model(folder / "m")


def test_a_saved_model_repeats_every_step(table, found, tmp_path):
    model = reopened(found.model, tmp_path)
    placed = model.assign(table)
    assert np.array_equal(placed.labels, found.labels)
    assert placed.novel[3]
    assert "4000 in 'age' of 's3'" in warning(placed, "wild_cells")
    assert model.assign(table[4:5]).labels[0] == found.labels[4]


@pytest.mark.parametrize("log", [None, True])
def test_a_saved_model_normalises_new_counts(tmp_path, log):
    rng = np.random.default_rng(0)
    X, _ = inputs.counts(rng, np.full(45, 80))
    found = comitia.cluster(X, k=3, test=False, committee={"max_features": 150, "log": log})
    shallower = scipy.sparse.csr_array(rng.binomial(X, 0.3))
    # A third of the reads leaves more noise than the model has seen, so the rows count as novel.
    placed = reopened(found.model, tmp_path).assign(shallower, allow_novel=True)
    assert np.array_equal(placed.labels, found.labels)


def test_rows_without_a_known_batch_are_placed_with_a_warning(table, found):
    assert "'sun'" in warning(found.model.assign(table.assign(run="sun")), "uncorrected_batches")
    assert warning(found.model.assign(table.drop(columns="run")), "uncorrected_batches")


def test_a_model_holds_no_trace_of_a_wild_row(tmp_path):
    X = np.r_[inputs.measurements(np.random.default_rng(0))[0], np.full((1, 4), 987_654_321.0)]
    model = reopened(comitia.cluster(X, k=3, test=False).model, tmp_path)
    with np.load(tmp_path / "m") as saved:
        floats = [array for array in saved.values() if array.dtype.kind == "f"]
    assert all(np.abs(array[np.isfinite(array)]).max(initial=0) < 1e3 for array in floats)
    assert not model.holds_rows
    placed = model.assign(X[-1:])
    assert placed.novel[0]
    assert placed.confidence[0] == pytest.approx(1 / 3, abs=1e-3)


def test_the_estimator_takes_categories_and_a_batch(table, found):
    estimator = comitia.ConsensusClustering(3, categories=["store"], batch="run")
    assert np.array_equal(estimator.fit_predict(table), found.labels)
    assert np.array_equal(estimator.predict(table), found.labels)


def test_a_named_generator_takes_further_steps_only_when_asked(table):
    plain = comitia.make_committee(table, "kmeans", members=2)
    assert plain.decisions == ["Gave each feature the same spread."]
    asked = comitia.make_committee(table, "kmeans", members=2, table={"batch": "run"})
    assert "Removed the shifts of 2 batches." in asked.decisions


def test_a_batch_may_be_a_column_of_an_anndata_or_of_an_array():
    anndata = pytest.importorskip("anndata")
    X, runs = np.random.default_rng(0).random((12, 3)), np.arange(12) % 2
    obs = pd.DataFrame({"run": runs}, index=list("abcdefghijkl"))
    sources = {"run": anndata.AnnData(scipy.sparse.csr_matrix(X), obs), "3": np.c_[X, runs]}
    for column, source in sources.items():
        read = comitia.read_features(source, batch=column)
        assert (read.shape, read.batches.labels.tolist()) == (X.shape, ["0", "1"] * 6)


@pytest.mark.parametrize("options", [{"batch": "day"}, {"batch": [1, 2]}, {"categories": "shop"}])
def test_a_wrong_batch_or_category_is_refused(table, options):
    with pytest.raises(comitia.InvalidInput) as refusal:
        comitia.cluster(table, **options)
    assert refusal.value.option == next(iter(options))


def test_an_owner_in_a_study_by_ids_gets_the_same_preparation(table, found):
    audit = comitia.audit(features=table, table={"categories": ["store"], "batch": "run"})
    assert set(found.committee.decisions) < set(audit.reading.facts)
    assert [each.code for each in audit.reading.warnings] == ["imputed", "wild_cells"]
