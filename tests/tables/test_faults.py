"""Values that were once misread, and the one refusal that lists all that is wrong."""

import io

import numpy as np
import pandas as pd
import pytest

from comitia.protocol.errors import InvalidInput
from comitia.protocol.tables import TableOptions
from comitia.tables.labels.read import read_labels, read_new_labels
from tests.tables.samples import as_frame

MESSY = pd.DataFrame(
    {
        "counts": np.arange(30) * 37 + 900,
        "a": ["x", "UNK", "unbinned"] * 10,
        "share": np.linspace(0, 1, 30),
        "b": ["singleton", "1", "2"] * 10,
        "doublet": [True, False] * 15,
        "name": [f"n{row}" for row in range(30)],
    },
    index=[f"c{row}" for row in range(30)],
)


def refusal(source, **options):
    with pytest.raises(InvalidInput) as caught:
        read_labels(source, TableOptions(**options))
    return caught.value


def column(values, **options):
    return read_labels([[value] for value in values], TableOptions(**options)).codes[:, 0].tolist()


def test_the_options_of_one_refusal_are_enough():
    error = refusal(MESSY)
    assert all(f"'{name}'" in error.detail for name in MESSY)
    cures = {cure.option: cure.value for cure in error.message.cures[:2]}
    assert cures == {
        "exclude": ["counts", "share", "doublet", "name"],
        "missing": ["UNK", "unbinned", "singleton"],
    }
    assert read_labels(MESSY, TableOptions(**cures)).members == ["a", "b"]


def test_a_table_of_measurements_is_not_searched_to_its_end():
    error = refusal(np.random.default_rng(0).random((100, 500)))
    assert "at least 60 faults" in error.detail
    assert len(error.detail) < 2000


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["1,000", "1", "1000"], [0, 1, 2]),
        (["1E2", "100", "10E1"], [0, 1, 2]),
        (["1e+05", "100000", "1.0E5"], [0, 0, 0]),
        (["0", "1,0", "1,1", "2,0", "2,1,0", "2,1,1"], [0, 1, 2, 3, 4, 5]),
        (["1,0", "1", "2,0", "-1,0"], [0, 0, 1, -1]),
    ],
)
def test_names_that_look_like_numbers_stay_apart(values, expected):
    assert column(values) == expected


@pytest.mark.parametrize(
    "values", [["0,5", "1", "1,5"], ["1", "1,0", "1,1"], [f"{n // 10},{n % 10}" for n in range(25)]]
)
def test_decimal_commas_are_still_measurements(values):
    assert refusal([[value] for value in values * 3]).code == "fractional_label"


def test_new_rows_are_read_as_the_earlier_labels_were():
    earlier = read_labels([["0"], ["1,0"], ["1,1"]])
    for label, code in [("1,0", 1), ("1,1", 2)]:
        assert read_new_labels([[label]], ["0"], earlier.vocabulary).codes.tolist() == [[code]]
    # Release 0.1.0 kept `1E2` as 100.
    assert read_new_labels([["1E2"]], ["0"], [["7", "100"]]).codes.tolist() == [[1]]


def test_members_of_a_table_that_was_read_can_be_chosen():
    options = TableOptions(columns=["a", "b"], keep=["UNK", "unbinned", "singleton"], missing=["x"])
    table = read_labels(MESSY, options)
    assert read_labels(table, TableOptions(exclude=["a"])).members == ["b"]
    assert read_labels(table, options) is table
    assert refusal(table, exclude=["c"]).code == "unknown_column"
    assert refusal(table, missing=["1"]).option == "missing"


@pytest.mark.parametrize(
    ("values", "is_read"),
    [
        (np.arange(60) % 50, True),
        (np.arange(60) % 25 + 30, False),
        (np.arange(60) * 3, False),
    ],
    ids=["fine clusters", "ages", "counts"],
)
def test_a_matrix_is_judged_alike_in_every_container(values, is_read):
    matrix = np.column_stack([np.arange(60) // 30, values])
    named = pd.DataFrame(matrix, columns=["a", "b"])
    for source in (matrix, matrix.tolist(), pd.DataFrame(matrix), named, named.to_csv().encode()):
        if is_read:
            assert read_labels(source).codes.tolist() == matrix.tolist()
        else:
            assert refusal(source).code == "not_labels"


@pytest.mark.parametrize(
    "index", [pd.RangeIndex(1, 5), pd.RangeIndex(8, 0, -2), pd.RangeIndex(4, name="patient")]
)
def test_parquet_keeps_a_range_of_ids(index):
    data = pd.DataFrame({"a": [1, 1, 2, 2]}, index).to_parquet()
    assert read_labels(data).ids.to_pylist() == list(index.astype(str))
    assert list(pd.read_parquet(io.BytesIO(data)).index) == read_labels(data).index.to_pylist()


def test_row_numbers_give_way_to_a_column_of_ids():
    frame = pd.DataFrame({"patient": list("wxyz"), "a": [1, 1, 2, 2]})[1:]
    for source in (frame.to_parquet(), frame.to_csv().encode()):
        assert as_frame(read_labels(source)).index.tolist() == list("xyz")


def test_patterns_choose_columns_but_never_the_ids():
    text = b"name,res.0.4,res.0.8,n_genes\nx,1,1,0.5\ny,1,2,0.7\n"
    for options in ({"columns": ["res.*"]}, {"exclude": ["n*"]}):
        table = read_labels(text, TableOptions(**options))
        assert (table.id_column, table.members) == ("name", ["res.0.4", "res.0.8"])
    assert refusal(text, columns=["leiden*"]).code == "unknown_column"


def test_records_keep_the_order_of_the_columns_despite_gaps():
    text = b'[{"b":1,"c":1,"_row":"x"},{"a":1,"c":1,"_row":"y"},{"a":2,"b":2,"_row":"z"}]'
    table = read_labels(text)
    assert (table.ids.to_pylist(), table.members) == (list("xyz"), list("abc"))
    assert table.codes.tolist() == [[-1, 0, 0], [0, -1, 0], [1, 1, -1]]
