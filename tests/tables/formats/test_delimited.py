"""Text files as people save them give the clean file's result, or a refusal with the cause."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from comitia.cli.terminal import as_flag
from comitia.protocol.errors import InvalidInput, LimitExceeded
from comitia.protocol.limits import Limits
from comitia.protocol.tables import TableOptions
from comitia.tables.formats import delimited
from comitia.tables.labels.read import read_labels
from comitia.tables.source import ANY_SIZE
from tests.tables.samples import CLEAN, CODES, IDS, REFUSED, SAVED, encode


def read(text, **options):
    return read_labels(encode(text), TableOptions(**options))


def refusal(text, **options):
    with pytest.raises(InvalidInput) as caught:
        read(text, **options)
    return caught.value


@pytest.mark.parametrize("form", SAVED)
def test_every_saved_form_gives_the_clean_table(form):
    table = read(SAVED[form])
    assert table.codes.tolist() == CODES
    assert table.ids.to_pylist() == IDS
    assert table.members == ["km", "hc", "kind"]


@pytest.mark.parametrize("case", REFUSED)
def test_a_doubtful_table_is_refused_with_the_cure_and_no_value(case):
    text, code, mentions = REFUSED[case]
    error = refusal(text)
    assert error.code == code
    assert all(mention in error.message.words(as_flag) for mention in mentions)
    assert "SECRET" not in error.detail.upper()


def test_skipped_titles_are_reported():
    (notice,) = read("Clusterings of March\n\n" + CLEAN).notices
    assert (notice.code, "2 line" in notice.message) == ("skipped_lines", True)


def test_a_short_first_row_of_data_is_not_taken_for_a_title():
    assert refusal("1,2\n1,2,2\n1,2,2\n2,1,1\n2,1,1\n").code == "ragged_rows"
    assert refusal("1\n1,2,2\n1,2,2\n2,1,1\n2,1,1\n").code == "ragged_rows"
    assert refusal("A\nA,B,B\nA,B,B\nB,A,A\nB,A,A\n").code == "ragged_rows"


def test_a_ragged_row_deep_in_the_file_is_found_by_its_line():
    error = refusal("a,b\n\n" + "0,1\n" * 1000 + "0\n0,1\n")
    assert "Line 1003" in error.detail


@pytest.mark.parametrize(
    ("text", "rows", "members"),
    [
        ("1,2,1\n1,2,1\n2,1,2\n2,1,2\n", 4, ["0", "1", "2"]),
        ("T,x\nT,x\nB,y\nB,y\n", 4, ["0", "1"]),
        ("s1,1,2\ns2,1,2\ns3,2,1\n", 3, ["1", "2"]),
        ("aunt,1,1\nuncle,1,1\nson,2,2\n", 3, ["1", "2"]),
        ("NA,1\n1,1\n2,2\n2,2\n", 4, ["0", "1"]),
        ("s1,,\ns2,1,2\ns3,1,2\n", 3, ["1", "2"]),
        ("first,second\nT,x\nT,x\nB,y\nB,y\n", 4, ["first", "second"]),
        ("id,a,b\ns1,a,b\ns2,a,b\ns3,b,a\n", 3, ["a", "b"]),
        ("id,2,3\ns1,1,2\ns2,1,3\ns3,2,1\n", 3, ["2", "3"]),
        (",0,1\n0,0,1\n1,0,1\n2,1,0\n", 3, ["0", "1"]),
        ("label\n1\n1\n2\n", 3, ["label"]),
    ],
)
def test_a_header_is_told_from_data(text, rows, members):
    table = read(text)
    assert (len(table), table.members) == (rows, members)


@pytest.mark.parametrize("first", ["0,1,2", "2,3,4", "0.1,0.2,0.4", "2019,2020,2022"])
def test_a_first_row_of_numbers_that_could_be_names_needs_the_option(first):
    text = f"{first}\n0,0,1\n0,0,1\n1,1,0\n1,1,0\n"
    assert refusal(text).code == "ambiguous_header"
    assert read(text, header=True).members == first.split(",")


def test_no_header_keeps_the_first_row():
    assert len(read("0,1,2\n0,1,2\n1,0,0\n1,0,0\n", header=False)) == 4


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    st.integers(0, 2**32 - 1),
    st.sampled_from([",", ";", "\t"]),
    st.sampled_from(["numbers", "words", "letters"]),
    st.booleans(),
    st.booleans(),
    st.booleans(),
)
def test_whatever_pandas_writes_keeps_every_row_or_is_refused(
    seed, separator, kind, header, named, index
):
    rng = np.random.default_rng(seed)
    # Each label is used twice or more: a first row of labels seen nowhere else is a header.
    codes = rng.permutation(np.repeat(rng.integers(3, size=(rng.integers(4, 9), 3)), 2, axis=0))
    labels = {"numbers": [0, 1, 2], "words": ["Basal", "LumA", "Her2"], "letters": list("ABC")}
    frame = pd.DataFrame(np.array(labels[kind])[codes], columns=list("xyz") if named else None)
    if index:
        frame.index = [f"p{row}" for row in range(len(frame))]
    try:
        table = read(frame.to_csv(sep=separator, header=header, index=index))
    except InvalidInput as error:
        assert error.code == "ambiguous_header"  # noqa: PT017
        assert not (header and named)
    else:
        assert table.codes.T.tolist() == [pd.factorize(column)[0].tolist() for column in codes.T]


def test_ids_come_back_as_written():
    ids = ["01", "1", "a-1", "a.1", "NA", "Zoë", "1.0"]
    text = "id,m\n" + "".join(f"{id},0\n" for id in ids)
    assert read(text).ids.to_pylist() == ids


def test_a_named_id_column_wins_over_row_numbers():
    table = read('"","patient_id","m"\n"1","x",0\n"2","y",0\n"3","z",1\n')
    assert (table.ids.to_pylist(), table.members) == (["x", "y", "z"], ["m"])


def test_a_member_may_be_called_cluster_id():
    assert read("cluster_id,b\n1,1\n1,1\n2,2\n2,2\n").members == ["cluster_id", "b"]


def test_a_sparse_first_member_is_not_taken_for_ids():
    assert read("a,b\n1,1\n2,1\n,2\n,2\n,2\n").members == ["a", "b"]


def test_without_ids_a_blank_row_is_an_unlabelled_object():
    assert read("a,b\n1,1\n1,1\n,\n2,2\n2,2\n").codes[2].tolist() == [-1, -1]


def test_rows_and_columns_can_be_chosen():
    text = "site,who,a,b,c\nx,p,1,1,0.5\nx,q,2,1,0.7\ny,p,1,2,0.1\nz,r,2,2,0.3\n"
    table = read(text, where=["site=x", "site=z"], exclude=["C"])
    assert (table.ids.to_pylist(), table.members) == (["p", "q", "r"], ["a", "b"])
    assert read(text, columns=["b,a"]).members == ["b", "a"]
    assert "Did you mean 'site'" in refusal(text, exclude=["sight"]).detail
    assert refusal(text, where=["site=w"]).code == "no_rows"


def test_a_message_counts_rows_as_the_file_does_after_where():
    error = refusal("id,site,m\na,x,1\nb,y,1\nc,y,1.5\n", where=["site=y"])
    assert "Row 3 " in error.detail


@pytest.mark.parametrize(
    "text",
    [
        "id,s1,s2,s3,s4\nkm,1,1,2,2\nhc,a,b,b,b\n",
        "s1,s2,s3,s4\nkm,1,1,2,2\nhc,a,b,b,b\n",
        "id,s1,s2,s3,s4,\nkm,1,1,2,2,\nhc,a,b,b,b,\n",
    ],
)
def test_a_table_on_its_side_is_read_with_transpose(text):
    table = read(text, transpose=True)
    assert table.members == ["km", "hc"]
    assert table.ids.to_pylist() == ["s1", "s2", "s3", "s4"]
    assert table.codes.T.tolist() == [[0, 0, 1, 1], [0, 1, 1, 1]]


def test_more_members_than_objects_is_fine_within_reason():
    rng = np.random.default_rng(0)
    assert read(pd.DataFrame(rng.integers(3, size=(15, 85))).to_csv()).shape == (15, 85)


def test_a_somewhat_wide_file_without_names_is_pointed_out():
    text = "0,0,1," * 9 + "0,0,1\n"
    assert "wide_table" in [notice.code for notice in read(text * 5).notices]


def test_a_very_wide_table_is_refused_without_parsing_it():
    with pytest.raises(InvalidInput, match="transpose=True"):
        read_labels((b"0,1," * 250_000 + b"0\n") * 3, limits=ANY_SIZE)


def test_numpy_savetxt_is_read():
    file = io.BytesIO()
    np.savetxt(file, [[1, 1], [1, 1], [2, 0], [2, 0]])
    assert read(file.getvalue()).codes.tolist() == [[0, 0], [0, 0], [1, 1], [1, 1]]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_character_set_is_read_once_named(encoding):
    data = "id,é\nZoë,1\nJosé,2\n".encode(encoding)
    assert "encoding=" in refusal(data).detail
    assert read(data, encoding=encoding).ids.to_pylist() == ["Zoë", "José"]


def test_bad_bytes_late_in_the_file_name_the_encoding():
    assert refusal(b"a,b\n" + b"0,1\n" * 10_000 + b"\xe9,1\n").code == "bad_encoding"


def test_gzip_is_unpacked_for_files_but_not_for_uploads():
    packed = gzip.compress(CLEAN.encode())
    assert read(packed).codes.tolist() == CODES
    assert refusal(packed[:-20]).code == "bad_gzip"
    with pytest.raises(InvalidInput):
        read_labels(packed, format="csv")


def test_blocks_with_different_labels_are_joined():
    rows = np.arange(200_000)
    frame = pd.DataFrame({"a": rows // 1000, "b": rows % 7})
    text = frame.to_csv()
    assert len(text) > delimited.BLOCK_BYTES
    assert np.array_equal(read(text).codes, frame.to_numpy())


@pytest.mark.parametrize(
    "limit", [{"max_objects": 5}, {"max_members": 2}, {"max_clusters": 2}], ids=str
)
def test_each_limit_is_refused_just_past_it(limit):
    ((name, most),) = limit.items()
    with pytest.raises(LimitExceeded, match=name):
        read_labels(CLEAN.encode(), limits=Limits(**limit))
    assert read_labels(CLEAN.encode(), limits=Limits(**{name: most + 1})).shape == (6, 3)
