"""Labels stay with their own objects, and options have one spelling in every call."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import comitia

X, TRUTH = make_blobs(120, centers=9 * np.eye(3), random_state=0)
TABLE = pd.DataFrame(X, pd.Index([f"s{row}" for row in range(120)], name="id"), ["a", "b", "c"])


@pytest.mark.parametrize("shared", [120, 90])
def test_committees_are_joined_by_id(shared):
    other = TABLE.sample(shared, random_state=1)
    committees = {"rna": TABLE, "methylation": other}
    result = comitia.consensus(
        {name: comitia.make_committee(table, members=10) for name, table in committees.items()}, k=3
    )
    assert adjusted_rand_score(TRUTH, result.to_frame().loc[TABLE.index, "label"]) == 1


def test_the_estimators_result_can_be_assigned_to_a_shuffled_frame():
    frame = pd.DataFrame(X).sample(frac=1, random_state=0)
    estimator = comitia.ConsensusClustering(3, members=10).fit(frame)
    frame["label"] = estimator.result_.to_frame()["label"]
    assert adjusted_rand_score(TRUTH, frame.sort_index()["label"]) == 1


def test_memberships_are_named_after_aligned_clusters():
    labels = np.repeat(TRUTH[:, None], 5, axis=1)
    frame = comitia.consensus(labels, k=3, align=TRUTH + 1, include=["memberships"]).to_frame()
    largest = frame.filter(like="membership_").idxmax(axis=1)
    assert largest.tolist() == [f"membership_{label}" for label in TRUTH + 1]


def test_the_largest_membership_is_that_of_the_label():
    points = make_blobs(400, centers=4, random_state=0)[0]
    found = comitia.cluster(points, k=6, test=False, include=["memberships"])
    assert np.array_equal(found.objects.memberships.argmax(axis=1), found.labels)
    new = make_blobs(1_000, centers=4, random_state=0)[0]
    estimator = comitia.ConsensusClustering(6).fit(points)
    assert np.array_equal(estimator.predict_proba(new).argmax(axis=1), estimator.predict(new))


def test_placed_rows_keep_their_memberships_in_a_frame():
    placed = comitia.cluster(TABLE, k=3, test=False).model.assign(TABLE, memberships=True)
    assert np.allclose(placed.to_frame().filter(like="membership_"), placed.objects.memberships)


def test_k_min_holds_on_data_without_groups():
    found = comitia.cluster(np.random.default_rng(0).normal(size=(120, 4)), k_min=3)
    assert found.k >= 3
    assert "no_structure" in [warning.code for warning in found.warnings]


def test_table_options_may_be_a_dict_a_model_or_keywords():
    table = TABLE.reset_index().assign(site="x")
    given = {"id_column": "id", "exclude": ["site"]}
    read = [
        comitia.read_features(table, given),
        comitia.read_features(table, comitia.TableOptions(**given)),
        comitia.read_features(table, **given),
        comitia.cluster(table, table=given, test=False).fitted.tables[0].features,
    ]
    assert [each.names for each in read] == [["a", "b", "c"]] * 4


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"committee": comitia.make_committee(X, members=2)}, "give it to `consensus`"),
        ({"table": "id"}, "dict of options"),
        ({"members": 5}, "committee={'members': ...}"),
        ({"id_column": "id"}, "table={'id_column': ...}"),
    ],
)
def test_an_option_in_the_wrong_place_is_pointed_to_the_right_one(options, advice):
    with pytest.raises(comitia.InvalidInput) as refused:
        comitia.cluster(X, **options)
    assert advice in str(refused.value)


@pytest.mark.parametrize("site", [None, np.array(["x", "y", "z"])[TRUTH]])
def test_the_estimator_takes_an_arrow_table(site):
    frame = TABLE if site is None else TABLE.assign(site=site)
    table = pa.Table.from_pandas(frame, preserve_index=False)
    estimator = comitia.ConsensusClustering(3, members=10).fit(table)
    assert adjusted_rand_score(TRUTH, estimator.predict(table)) == 1


def test_a_long_table_of_features_is_read_as_the_wide_one():
    long = TABLE.reset_index().melt("id", var_name="gene", value_name="level")
    read = comitia.read_features(long, long=["id", "gene", "level"])
    assert (read.names, read.ids.to_pylist()) == (["a", "b", "c"], TABLE.index.tolist())
    assert np.array_equal(read.values, X)


NUMBERED = pd.DataFrame({"a": TRUTH, "b": (TRUTH + 1) % 3, "c": (TRUTH + 2) % 3})
SHUFFLED = NUMBERED.sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    "call",
    [
        lambda: comitia.consensus([NUMBERED[:80], NUMBERED[40:]]),
        lambda: comitia.consensus([NUMBERED, SHUFFLED]),
        lambda: comitia.scores(SHUFFLED, comitia.consensus(NUMBERED)),
        lambda: comitia.scores(SHUFFLED, truth=pd.Series(TRUTH)),
        lambda: comitia.consensus(SHUFFLED, align=comitia.consensus(NUMBERED)),
        lambda: comitia.audit(labels=SHUFFLED, features=pd.DataFrame(X)),
    ],
)
def test_integer_indexes_that_differ_are_never_matched_by_position(call):
    with pytest.raises(comitia.InvalidInput, match="rename_axis"):
        call()


def test_a_saved_result_names_its_rows_by_the_frames_index(tmp_path):
    result = comitia.consensus(SHUFFLED, k=3)
    result.save(tmp_path / "result.csv")
    saved = pd.read_csv(tmp_path / "result.csv", index_col="id").sort_index()
    assert adjusted_rand_score(TRUTH, saved["label"]) == 1
    again = comitia.consensus(SHUFFLED[::-1], k=3, align=tmp_path / "result.csv")
    assert np.array_equal(again.labels[::-1], result.labels)


def test_the_estimators_result_is_matched_by_the_frames_ids():
    result = comitia.ConsensusClustering(3, members=10).fit(TABLE[::-1]).result_
    scores = comitia.scores(NUMBERED.set_axis(TABLE.index), result, truth=TRUTH)
    assert scores.partitions[0].error_rate == 0


def test_a_list_of_arrow_tables_is_joined_by_id():
    named = NUMBERED.assign(id=TABLE.index)
    parts = [
        pa.table(named[["id", "a"]]),
        pa.table(named[["id", "b"]][::-1].reset_index(drop=True)),
    ]
    assert comitia.consensus(parts, k=3).anmi == pytest.approx(1)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: comitia.consensus(NUMBERED, weights=pd.Series({"b": 0, "a": 1})), "by position"),
        (lambda: comitia.cluster(comitia.read_features(TABLE), table={"exclude": "a"}), "already"),
        (lambda: comitia.cluster(TABLE, committee={"table": {"exclude": "a"}}), "beside"),
        (lambda: comitia.ConsensusClustering(members=5, committee={"members": 7}).fit(X), "once"),
        (lambda: comitia.make_committee(TABLE, id_column="a"), "option of the table"),
        (lambda: comitia.audit(features=TABLE, min_cell="5"), "an integer"),
    ],
)
def test_no_option_is_ignored_or_misread_in_silence(call, cause):
    with pytest.raises(comitia.InvalidInput, match=cause):
        call()
