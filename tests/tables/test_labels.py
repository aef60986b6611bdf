"""The label rules hold whichever way the labels come."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

from comitia.protocol.errors import InvalidInput
from comitia.protocol.tables import TableOptions
from comitia.tables.labels.read import read_ids, read_labels, read_new_labels


def as_csv(rows):
    names = [f"m{i}" for i in range(len(rows[0]))]
    return pd.DataFrame(rows, columns=names, dtype=object).to_csv().encode()


def as_parquet(rows):
    frame = pd.DataFrame(rows).rename(columns="m{}".format)
    return frame.set_axis([f"s{i}" for i in range(len(rows))]).to_parquet()


def as_npy(rows):
    file = io.BytesIO()
    np.save(file, np.array(rows, float))
    return file.getvalue()


def partition(table, member=0):
    """Codes by first appearance, so that tests do not depend on how the reader numbers them."""
    codes = table.codes[:, member]
    return pd.factorize(np.where(codes < 0, np.nan, codes))[0].tolist()


def column(values, source=list, **options):
    return partition(read_labels(source([[value] for value in values]), TableOptions(**options)))


NUMERIC_SOURCES = [list, pd.DataFrame, as_csv, as_parquet, as_npy]


@pytest.mark.parametrize("source", NUMERIC_SOURCES)
@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        ([7, 7, 2_000_000_000, None], {}, [0, 0, 1, -1]),
        ([0, 0, -1, 1, 1, -5], {}, [0, 0, -1, 1, 1, -1]),
        ([-1, -1, 1, 1], {}, [0, 0, 1, 1]),
        ([-1, None, 1, 1], {}, [0, -1, 1, 1]),
        ([-1, -1, 1, 1], {"missing": [-1]}, [-1, -1, 0, 0]),
        ([-1, -1, 1, 1], {"missing": []}, [-1, -1, 0, 0]),
        ([-1, -1, -1], {}, [-1, -1, -1]),
        ([0, 1, 1, 2], {"missing": [0]}, [-1, 0, 0, 1]),
        ([999, 1, 1, 2], {"missing": ["999.0"]}, [-1, 0, 0, 1]),
    ],
)
def test_numbers_follow_the_rules(source, values, options, expected):
    assert column(values, source, **options) == expected


@pytest.mark.parametrize("source", NUMERIC_SOURCES)
@pytest.mark.parametrize("value", [1.5, -0.5, float("inf")])
def test_a_fraction_is_refused_by_its_row(source, value):
    with pytest.raises(InvalidInput, match=r"Row 3 of column .* fractional"):
        column([1, 1, value, 2], source)


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int64, ">i4"])
def test_signs_are_found_in_any_integer_array(dtype):
    matrix = np.ones((1000, 3), dtype)
    matrix[1] = -1
    matrix[999, 2] = 2
    table = read_labels(matrix)
    assert [partition(table, member)[1] for member in range(3)] == [1, 1, -1]
    assert [notice.code for notice in table.notices] == ["signed_labels"]
    assert matrix[1, 0] == -1


@pytest.mark.parametrize("source", [list, as_csv])
def test_words_for_no_label_and_spellings_of_a_number(source):
    values = [1, 1.0, "1", "01", None, "", "-", "NA", "N/A", "#N/A", "NaN", "a"]
    assert column(values, source) == [0] * 4 + [-1] * 7 + [1]


def test_huge_integers_stay_apart():
    assert column([2**53, 2**53 + 1, None, 2**70, 2**70 + 1]) == [0, 1, -1, 2, 3]


@pytest.mark.parametrize("value", [True, [1], {"a": 1}, b"x", "\ud800"])
def test_what_is_not_a_label_is_refused(value):
    with pytest.raises(InvalidInput, match="olumn '0'"):
        column([1, value])


@pytest.mark.parametrize("source", [np.array, pd.DataFrame, as_parquet])
def test_booleans_are_refused(source):
    with pytest.raises(InvalidInput, match="true or false"):
        column([True, False], source)


@pytest.mark.parametrize(
    ("rows", "code"),
    [
        ([], "no_rows"),
        ([[], []], "no_columns"),
        ([[1, 2], [1]], "ragged_rows"),
        ([[1], 2], "bad_shape"),
        (np.zeros((2, 2, 2), int), "bad_shape"),
        ([[0, 1] * 500] * 3, "looks_transposed"),
    ],
)
def test_bad_shapes_are_refused(rows, code):
    with pytest.raises(InvalidInput) as caught:
        read_labels(rows)
    assert caught.value.code == code


def test_a_plain_list_is_one_member():
    assert partition(read_labels(["a", "a", "b"])) == [0, 0, 1]


def test_doubtful_labels_follow_their_options():
    assert column(["a", "UNK", "unk"], missing=["UNK"]) == [0, -1, -1]
    assert column(["a", "UNK", "UNK"], keep=["UNK"]) == [0, 1, 1]
    assert column(["EU", "NA", "NA"], keep=["NA"]) == [0, 1, 1]
    assert column(["Basal", "basal"], case="fold") == [0, 0]
    assert column(["Basal", "basal"], case="keep") == [0, 1]
    assert column(["2.1", "2.10", "2.1"], keep=["0"]) == [0, 1, 0]


def test_twin_columns_are_used_and_pointed_out():
    table = read_labels(as_csv([[1, "x", 1], [1, "x", 2], [2, "y", 2]]))
    (notice,) = table.notices
    assert (len(table.members), notice.code) == (3, "duplicate_members")
    assert "'m0', 'm1'." in notice.message


def test_a_fine_member_is_not_taken_for_measurements():
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.integers(3, size=300), rng.integers(200, size=300)])
    assert read_labels(as_csv(rows.tolist())).shape == (300, 2)


def test_an_array_of_measurements_is_refused():
    with pytest.raises(InvalidInput, match="exclude="):
        read_labels(np.column_stack([np.arange(50) % 2, np.arange(50) * 137 + 20_000]))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.int64])
def test_small_integers_are_not_copied(dtype):
    matrix = np.random.default_rng(0).integers(50, size=(2000, 20)).astype(dtype)
    assert np.asarray(read_labels(matrix)) is matrix


def test_masked_values_are_no_label():
    assert partition(read_labels(np.ma.masked_equal([[3], [4], [5]], 4))) == [0, -1, 1]


def test_a_pandas_index_gives_the_ids_and_every_dtype_works():
    frame = pd.DataFrame(
        {
            "category": pd.Categorical(["x", "x", None, "y"], categories=["unknown", "y", "x"]),
            "nullable": pd.array([5, 5, None, 6], "Int64"),
            "text": pd.array(["x", "x", None, "y"], "string"),
            "mixed": [1, "1", pd.NA, "b"],
        },
        index=list("abcd"),
    )
    table = read_labels(frame)
    assert table.ids.to_pylist() == list("abcd")
    assert table.codes.T.tolist() == [[0, 0, -1, 1]] * 4
    assert read_labels(frame.T, TableOptions(transpose=True)).members == list(frame)


def test_a_polars_frame_works():
    frame = pl.DataFrame({"id": ["a", "b", "c"], "x": ["u", "u", None], "y": [1, 2, 2]})
    table = read_labels(frame.with_columns(z=pl.col("x").cast(pl.Categorical)))
    assert table.ids.to_pylist() == ["a", "b", "c"]
    assert table.codes.tolist() == [[0, 0, 0], [0, 1, 0], [-1, 1, -1]]


def test_new_rows_take_the_earlier_codes():
    earlier = read_labels(b"id,kind,sign\na,T,-1\nb,B,1\nc,B,1\n")

    def new(source):
        return read_new_labels(source, earlier.members, earlier.vocabulary).codes.tolist()

    assert new([["B", -1]]) == [[1, 0]]
    assert new([["NK", 1]]) == [[-1, 1]]
    assert new(b"sign,kind\n1,T\n") == [[0, 1]]
    assert new(b"who,kind,sign\nz,T,1\n") == [[0, 1]]
    for wrong in ([["B"]], b"id,kind,other\nz,T,1\n"):
        with pytest.raises(InvalidInput, match="2 members"):
            new(wrong)


def test_new_rows_meet_labels_that_were_their_own_codes():
    earlier = read_labels([[3, 0], [4, -1], [4, 1]])
    new = read_new_labels([["4", -1], ["x", 1]], earlier.members, earlier.vocabulary)
    assert new.codes.tolist() == [[4, -1], [-1, 1]]


def test_ids_beside_the_labels_are_checked():
    assert read_ids([1, "01"], 2).to_pylist() == ["1", "01"]
    for ids in ([1, "1"], ["a", " "], ["a"]):
        with pytest.raises(InvalidInput):
            read_ids(ids, 2)
