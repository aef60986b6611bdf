"""What is written can be read again, and never runs in a spreadsheet."""

import csv
import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from comitia.protocol.answers import Assignment
from comitia.protocol.errors import InvalidInput
from comitia.tables.label_table import LabelTable
from comitia.tables.labels.partitions import read_partition
from comitia.tables.labels.read import read_labels
from comitia.tables.output.write import assignment_table, committee_table, save_table, write_table

IDS = ["=1+1", "<script>", 'a,"b"', "-5", "@x", "01"]
OBJECTS = Assignment(
    labels=np.array([0, 0, 1, 1, -1, 0], np.int32),
    confidence=np.array([1, 0.95, 0.5, 1, np.nan, 1], np.float32),
    n_labels=np.array([2, 2, 2, 1, 0, 2], np.int32),
)


def written(table, format="csv"):
    file = io.BytesIO()
    write_table(table, file, format)
    return file.getvalue()


def test_a_result_without_ids_counts_rows_and_leaves_nulls_blank():
    lines = written(assignment_table(OBJECTS)).decode().splitlines()
    assert lines[:3] == ["id,label,confidence,n_labels", "0,0,1,2", "1,0,0.95,2"]
    assert lines[5] == "4,,,0"


def test_formulas_are_guarded_in_csv_and_as_written_in_parquet():
    table = assignment_table(OBJECTS, IDS)
    rows = list(csv.DictReader(io.StringIO(written(table).decode())))
    assert [row["id"] for row in rows] == ["'=1+1", "<script>", 'a,"b"', "-5", "'@x", "01"]
    assert pq.read_table(io.BytesIO(written(table, "parquet")))["id"].to_pylist() == IDS


@pytest.mark.parametrize("name", ["a.csv", "a.TSV", "a.csv.gz", "a.parquet", "a.xlsx"])
def test_a_saved_committee_reads_back_the_same(tmp_path, name):
    codes = np.array([[0, 0], [0, -1], [1, 1], [1, 1], [-1, 0], [0, 1]], np.int8)
    table = LabelTable(codes, ["=cmd", "a,b"], pa.array(IDS), [None, ["T cell", "B"]])
    save_table(committee_table(table), tmp_path / name)
    again = read_labels(tmp_path / name)
    assert (again.ids.to_pylist(), again.members) == (IDS, table.members)
    assert (again.codes.tolist(), again.vocabulary[1]) == (codes.tolist(), ["T cell", "B"])


def test_a_name_that_promises_another_format_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match=r"\.parquet"):
        save_table(assignment_table(OBJECTS), tmp_path / "result.xls")


def test_a_saved_result_is_matched_by_id():
    table = read_labels(b"id,m\n01,1\nnew,1\n=1+1,1\n-5,2\n")
    labels = read_partition(written(assignment_table(OBJECTS, IDS)), table)
    assert labels.tolist() == [0, -1, 0, 1]
