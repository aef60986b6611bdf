"""`.npy` and Parquet files, honest and not."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from comitia.protocol.errors import InvalidInput, LimitExceeded
from comitia.protocol.limits import Limits
from comitia.protocol.tables import TableOptions
from comitia.tables.labels.read import read_labels


def npy(array, save=np.save):
    file = io.BytesIO()
    save(file, array)
    return file.getvalue()


def claiming(shape, descr="|i1", data=b"\0" * 8):
    file = io.BytesIO()
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    return file.getvalue() + data


def parquet(**columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, compression="zstd")
    return file.getvalue()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["u1", "i1", "<i4", ">i4", "u8", "f2", "f4", "U3", "S3"])
def test_any_plain_array_is_read(dtype, order):
    matrix = np.array([[0, 0], [0, 1], [1, 2]], order=order).astype(dtype)
    assert read_labels(npy(matrix)).codes.tolist() == [[0, 0], [0, 1], [1, 2]]


def test_a_npy_file_is_mapped_not_loaded(tmp_path):
    path = tmp_path / "upload"
    path.write_bytes(npy(np.zeros((1000, 4), np.int8)))
    codes = read_labels(path, format="npy").codes
    with path.open("r+b") as file:
        file.seek(-1, io.SEEK_END)
        file.write(b"\x07")
    assert (codes[-1, -1], codes.flags.writeable) == (7, False)


@pytest.mark.parametrize(
    "data",
    [
        claiming((10**7, 10**6)),
        claiming((2, 2)),
        claiming((-2, -4)),
        claiming((2**64, 0), data=b""),
        claiming((2, 2, 2)),
        claiming((8, 1), descr="<U0", data=b""),
        npy(np.array([[{}, 1]], object)),
        npy(np.zeros(3, [("a", "i4")])),
        npy(np.zeros((2, 2), int))[:20],
        b"\x93NUMPY\x01\x00\x04\x00{((\n",
        b"",
        claiming((2, 1), descr="<U1", data=b"\xff" * 8),
    ],
    ids=range(12),
)
def test_a_lying_or_unsafe_npy_is_refused(data):
    with pytest.raises(InvalidInput) as caught:
        read_labels(data, format="npy")
    assert caught.value.code == "bad_npy"


@pytest.mark.filterwarnings("error")
def test_a_signalling_nan_is_no_label():
    matrix = np.array([[0x7F800001], [0]], np.uint32).view(np.float32)
    assert read_labels(npy(matrix)).codes.tolist() == [[-1], [0]]


def test_npz_is_refused_by_name():
    with pytest.raises(InvalidInput, match=r"\.npz"):
        read_labels(npy(np.zeros((2, 2), int), np.savez), format="npy")


def test_parquet_keeps_the_index_that_pandas_saved():
    frame = pd.DataFrame({"a": [1, 1, 2], "b": ["x", None, "y"]}, index=["=1+1", "01", "1"])
    table = read_labels(frame.to_parquet())
    assert (table.ids.to_pylist(), table.members) == (["=1+1", "01", "1"], ["a", "b"])


def test_a_small_parquet_file_of_many_rows_is_refused_by_its_footer():
    data = parquet(a=pa.nulls(2_000_000, pa.int8()), b=pa.nulls(2_000_000, pa.int8()))
    assert len(data) < 20_000
    with pytest.raises(LimitExceeded, match="max_objects"):
        read_labels(data, limits=Limits(max_objects=1_000_000))
    with pytest.raises(LimitExceeded, match="unpacked"):
        read_labels(data, limits=Limits(max_body_bytes=1_000_000))


def test_a_long_repeated_label_is_held_once():
    labels = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 100_000])
    assert read_labels(parquet(a=labels, b=labels)).shape == (100_000, 2)


def test_a_long_repeated_id_is_refused_without_spelling_it_out():
    labels = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 100_000])
    with pytest.raises(InvalidInput, match="repeats"):
        read_labels(parquet(id=labels, b=labels))


def test_a_nested_column_is_refused_unless_left_out():
    data = parquet(a=[1, 1], deep=[{"x": 1, "y": 2}, {"x": 1, "y": 2}], b=["u", "v"])
    with pytest.raises(InvalidInput, match="'deep'"):
        read_labels(data)
    assert read_labels(data, TableOptions(exclude=["deep"])).codes.tolist() == [[0, 0], [0, 1]]


def test_damaged_parquet_is_refused():
    with pytest.raises(InvalidInput, match="damaged"):
        read_labels(parquet(a=[1, 2])[:-10], format="parquet")
