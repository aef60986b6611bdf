"""Several tables are joined by id, as pandas would join them."""

import numpy as np
import pandas as pd
import pytest

from comitia.protocol.errors import InvalidInput, LimitExceeded
from comitia.protocol.limits import Limits
from comitia.protocol.tables import TableOptions
from comitia.tables.labels.read import read_labels
from tests.tables.samples import as_frame

A = "id,c\np,1\nq,1\nr,2\n"


@pytest.fixture
def files(tmp_path):
    def write(texts):
        for name, text in texts.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return [str(tmp_path / name) for name in texts]

    return write


def refusal(source, **options):
    with pytest.raises(InvalidInput) as caught:
        read_labels(source, TableOptions(**options))
    return caught.value


@pytest.mark.parametrize("ids", [np.arange(300) * 7, [f"c{n}" for n in range(300)]], ids=type)
def test_the_join_is_that_of_pandas(ids, files):
    rng = np.random.default_rng(0)
    members = {
        name: pd.Series(rng.integers(4, size=300), ids).sample(250, random_state=rng)
        for name in "abcde"
    }
    expected = pd.concat(members, axis=1, sort=False)
    texts = {f"{name}.csv": each.to_csv(header=False) for name, each in members.items()}
    for source in (members, files(texts)):
        table = read_labels(source)
        found = as_frame(table).astype(float).loc[expected.index.astype(str)]
        np.testing.assert_array_equal(found, expected)
        assert (len(table), table.matched) == (len(expected), len(expected.dropna()))
        assert [notice.code for notice in table.notices] == ["unmatched_ids"]
    table = read_labels(members)
    assert list(table.index.astype(str)) == table.ids.to_pylist()


@pytest.mark.parametrize(
    ("names", "members"),
    [
        (["x/res.0.4.csv", "y/res.0.8.tsv"], ["res.0.4", "res.0.8"]),
        (["graph/outs/clusters.csv", "km/outs/clusters.csv"], ["graph", "km"]),
        (["a/k2.csv", "a/k3.csv", "b/k2.csv"], ["a/k2", "a/k3", "b/k2"]),
        (["a.csv", "a.tsv"], ["a.csv", "a.tsv"]),
    ],
)
def test_members_are_named_after_files_or_folders(files, names, members):
    assert read_labels(files(dict.fromkeys(names, A))).members == members


def test_columns_are_chosen_by_member_file_or_header(files):
    paths = files({"a.csv": A, "b.csv": "id,c,score\nr,5,0.1\nq,6,0.2\n"})
    assert refusal(paths).message.cures[0].value == ["b:score"]
    for options in ({"exclude": ["b:score"]}, {"exclude": ["score"]}, {"columns": ["c"]}):
        assert read_labels(paths, TableOptions(**options)).members == ["a", "b:c"]
    assert read_labels(paths, TableOptions(exclude=["b"])).members == ["a"]
    assert refusal(paths, exclude=["scor"]).code == "unknown_column"


def test_a_fault_is_given_with_its_file_and_its_row_there(files):
    error = refusal(files({"a.csv": A, "b.csv": "id,c\nr,unbinned\nq,x\np,x\n"}))
    assert (error.column, error.row) == ("b", 1)
    assert "b.csv: Column 'id' repeats" in refusal(files({"a.csv": A, "b.csv": A + "p,3\n"})).detail


def test_tables_that_cannot_be_joined_are_refused(files):
    error = refusal(files({"a.csv": A, "b.csv": A, "c.csv": "id,c\np-1,1\nq-1,2\n"}))
    assert (error.code, "'p-1' in 'c' with 'p' in 'a'" in error.detail) == ("ids_differ", True)
    assert refusal(files({"a.csv": A, "b.csv": "c\n1\n1\n2\n"})).code == "no_ids"
    assert refusal(files({"a.csv": A, "b.csv": "About,Run\n" + A})).code == "not_a_row"
    assert refusal(files({"a.csv": A}) * 2).code == "repeated_file"
    assert refusal([*files({"a.csv": A}), "absent.cvs"]).code == "unreadable_file"
    assert refusal({"a": [1, 1, 2], "b": [1, 2]}).code == "no_ids"
    with pytest.raises(LimitExceeded):
        read_labels(files({"a.csv": A, "b.csv": A + "s,2\n"}), limits=Limits(max_objects=3))


def test_other_files_show_that_a_first_row_is_data(files):
    rest = "k_1,bin.1\nk_2,bin.1\nk_3,bin.2\nk_4,bin.2\n"
    texts = {"a.csv": "odd,bin.9\n" + rest, "b.csv": "odd,rare\n" + rest}
    table = read_labels(files(texts | {"c.csv": rest + "odd,bin.2\n"}))
    assert (table.shape, table.matched) == ((5, 3), 5)
    paths = files({"a.csv": texts["a.csv"], "d.csv": "contig,bin\n" + rest})
    assert refusal(paths).code == "ambiguous_header"
    assert read_labels(paths, TableOptions(header=False)).shape == (5, 2)


def test_vectors_without_ids_stand_side_by_side():
    table = read_labels({"a": [1, 1, 2], "b": np.array(["x", "y", "y"])})
    assert (table.members, table.codes.tolist()) == (["a", "b"], [[0, 0], [0, 1], [1, 1]])


def test_a_dict_of_columns_is_read_as_a_frame():
    assert read_labels({"id": list("pqr"), "a": [1, 1, 2]}).ids.to_pylist() == list("pqr")


def test_the_ids_may_come_second(files):
    texts = {"a.csv": A, "b.tsv": "b1\tr\nb1\tq\nb2\tp\n"}
    table = read_labels(files(texts), TableOptions(header=False))
    assert table.codes.tolist() == [[0, 0], [0, 1], [1, 1]]


def test_labels_that_look_like_file_names_are_labels():
    assert read_labels(["bin.1.fa.gz", "bin.1.fa.gz", "bin.2.fa.gz"]).shape == (3, 1)


def test_a_list_of_records_is_not_taken_for_members():
    records = [{"a": 1, "b": 1}, {"a": 1, "b": 2}, {"a": 2, "b": 2}]
    assert refusal(records).code == "looks_transposed"
    assert refusal(list(map(pd.Series, records))).code == "looks_transposed"
    assert read_labels(records, TableOptions(transpose=True)).members == ["a", "b"]
    assert read_labels(records, TableOptions(transpose=False)).ids.to_pylist() == ["a", "b"]
