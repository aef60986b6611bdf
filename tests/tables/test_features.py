"""Features in any locale, and what happens at gaps and text."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from comitia.protocol.errors import InvalidInput
from comitia.protocol.tables import TableOptions
from comitia.tables.features.read import read_features

VALUES = [[1234.5, -0.25], [7.0, 3.0], [0.125, 1e-5]]


def read(source, **options):
    source = source.encode() if isinstance(source, str) else source
    return read_features(source, TableOptions(**options))


@pytest.mark.parametrize(
    "text",
    [
        "id,x,y\na,1234.5,-0.25\nb,7,+3\nc,.125,1E-5\n",
        "id;x;y\na;1234,5;-0,25\nb;7;3\nc;0,125;1,0E-05\n",
        'id,x,y\na,"1234,5","-0,25"\nb,7,3\nc,"0,125","0,00001"\n',
        'id,x,y\na,"1,234.5",\u22120.25\nb,7,3\nc,0.125,1e-5\n',
        "id;x;y\na;1.234,5;-0,25\nb;7;3\nc;0,125;0,00001\n",
        "id;x;y\na;1\u00a0234,5;-0,25\nb;7;3\nc;0,125;0,00001\n",
        "1234,5;-0,25\n7;3\n0,125;0,00001\n",
        "x,y\n1234.5,-0.25\n7,3\n0.125,1e-5\n,\n",
    ],
)
def test_every_way_of_writing_numbers_gives_the_same_values(text):
    assert read(text).values.tolist() == VALUES


def test_a_comma_that_could_be_either_needs_the_option():
    text = "id;x\na;1,234\nb;12,500\n"
    with pytest.raises(InvalidInput, match="decimal="):
        read(text)
    assert read(text, decimal=",").values.tolist() == [[1.234], [12.5]]
    assert read(text, decimal=".").values.tolist() == [[1234], [12500]]


def test_two_decimal_marks_in_one_table_are_refused():
    with pytest.raises(InvalidInput, match="Row 2 of column 'x'"):
        read("id;x\na;1,5\nb;2.5\n")


@pytest.mark.parametrize(
    ("cell", "cure"),
    [("inf", "exclude="), ("high", "exclude=")],
)
def test_infinity_or_text_names_its_column_and_the_cure(cell, cure):
    with pytest.raises(InvalidInput) as caught:
        read(f"id,x,y\na,1.5,1\nb,2.5,{cell}\nc,3.5,2\n")
    assert all(part in caught.value.detail.lower() for part in ("'y'", "row 2", cure))


def test_gaps_and_declared_codes_are_filled_with_the_median():
    text = "id,x\na,1\nb,\nc,-999.0\nd,?\ne,2\nf,9\n"
    table = read(text, missing=[-999, "?"])
    assert table.values.ravel().tolist() == [1, 2, 2, 2, 2, 9]
    assert [notice.code for notice in table.notices] == ["imputed"]


def test_imputing_leaves_the_callers_array_alone():
    values = np.array([[1.0], [np.nan], [3.0]])
    assert read(values).values[1, 0] == 2
    assert np.isnan(values[1, 0])


@pytest.mark.parametrize(
    ("first", "is_ids"),
    [
        (["1.5", "2.5", "3.5", "4.5", "5.5"], False),
        (["1.0", "2.0", "3.0", "4.0", "5.0"], False),
        (["31", "45", "45", "52", "60"], False),
        (["1001", "1002", "1003", "1004", "1005"], True),
        (list("abcde"), True),
    ],
)
def test_a_first_column_of_measurements_is_not_taken_for_ids(first, is_ids):
    table = read("first,y\n" + "".join(f"{cell},0.5\n" for cell in first))
    assert table.names == (["y"] if is_ids else ["first", "y"])


def test_numbers_taken_for_ids_are_pointed_out():
    text = "income,y\n" + "".join(f"{cell},0.5\n" for cell in (310, 450, 120))
    assert [notice.code for notice in read(text).notices] == ["numeric_ids"]
    assert read(text, no_ids=True).names == ["income", "y"]


@pytest.mark.parametrize(("name", "zero"), [("mrn", "0"), ("store_id", "")])
def test_numeric_ids_with_a_repeat_do_not_become_a_feature(name, zero):
    with pytest.raises(InvalidInput, match="repeats"):
        read(f"{name},y\n" + "".join(f"{zero}{id},0.5\n" for id in (1, 2, 3, 4, 5, 5)))


@pytest.mark.parametrize(("name", "ids"), [("StoreID", ["11", "12"]), ("mrn", ["011", "012"])])
def test_an_id_column_elsewhere_never_becomes_a_feature(name, ids):
    table = read(f"x,{name}\n0.5,{ids[0]}\n0.7,{ids[1]}\n")
    assert (table.names, table.ids.to_pylist()) == (["x"], ids)


@pytest.mark.parametrize("save", [lambda f: f, pd.DataFrame.to_parquet, pd.DataFrame.to_csv])
def test_genes_by_samples_is_read_with_transpose(save):
    frame = pd.DataFrame(VALUES, index=["s1", "s2", "s3"], columns=["TP53", "MYC"])
    table = read(save(frame.T), transpose=True)
    assert (table.names, table.ids.to_pylist()) == (["TP53", "MYC"], ["s1", "s2", "s3"])
    assert table.values.tolist() == VALUES


def test_where_on_the_only_column_leaves_nothing_to_use():
    with pytest.raises(InvalidInput, match="no columns"):
        read("x\n1\n2\n", where=["x=1"])


def test_float_arrays_and_sparse_matrices_are_not_copied():
    for values in (np.ones((3, 2), np.float32), scipy.sparse.csr_array(np.eye(3))):
        assert read(values).values is values


def test_categories_become_indicators_whatever_their_case():
    table = read(
        "id,x,sex,ok\na,1.5,Male,TRUE\nb,2.5,male ,FALSE\nc,3.5,,TRUE\nd,1,F,true\ne,2,f,TRUE\n"
    )
    assert table.names == ["x", "sex=f", "sex=male", "ok=false", "ok=true"]
    assert table.values[:3, 1:].tolist() == [[0, 1, 0, 1], [0, 1, 1, 0], [0.5, 0.5, 0, 1]]


def test_a_category_is_one_however_it_is_typed():
    kinds = ["b\u00e9b\u00e9", "be\u0301be\u0301", "B\u00e9b\u00e9.", "man", "\uff4dan", "man"]
    table = read("x,kind\n" + "".join(f"{row}.5,{kind}\n" for row, kind in enumerate(kinds)))
    assert table.values[:, 1:].tolist() == [[1, 0]] * 3 + [[0, 1]] * 3


def test_a_row_of_totals_is_not_a_category():
    rows = "kind,x\n" + "a,1.5\nb,2.5\n" * 4
    with pytest.raises(InvalidInput, match="totals"):
        read(rows + "Total,16\n")
    assert len(read(rows + "average,2\n" * 2).values) == 10
