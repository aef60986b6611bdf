"""A schema as people and spreadsheets write it."""

import pytest

from comitia.studies.agreed.schema import Feature, Schema
from comitia.studies.agreed.schema_file import read_schema, schema_table
from comitia.tables.output.write import save_table
from tests.studies.cast import refusal

SCHEMA = Schema(
    features=[
        Feature(name="NA", centre=-1400.5, spread=0.25),
        Feature(name="=1+1", categories=["+", "@x"], weight=0.5),
    ]
)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "feature,mean\nx,1",
        "name,centre,spread\nx,1,",
        "name,centre,spread\nx,1,-2",
        "name,centre,spread\nx,1,nan",
        "name,centre,spread\nx,1,2\nX,1,2",
        "name,categories\nsex,f,m",
        "name;centre;spread\nx;1,234;2",
        "name,centre,spread\nx,1_0,2",
    ],
)
def test_a_faulty_schema_is_refused(text, tmp_path):
    (tmp_path / "schema.csv").write_text(text)
    assert refusal(read_schema, tmp_path / "schema.csv").code == "bad_schema"


@pytest.mark.parametrize("name", ["schema.csv", "schema.xlsx", "schema.parquet"])
def test_a_schema_reads_back_as_it_was_written(name, tmp_path):
    save_table(schema_table(SCHEMA), tmp_path / name)
    assert read_schema(tmp_path / name) == SCHEMA


def test_a_schema_keeps_formulas_as_text(tmp_path):
    save_table(schema_table(SCHEMA), tmp_path / "schema.csv")
    assert "'=1+1,,,'+|@x" in (tmp_path / "schema.csv").read_text()


@pytest.mark.parametrize(
    "text",
    [
        "Table 1\nName;Center;Spread;Categories;Weight\nNA;-1.400,5;0,25;;\n;;;;\n=1+1;;;+|@x;0,5",
        ",name,centre,spread,categories,weight\n1,NA,-1400.5,.25,NA,NA\n2,=1+1,NA,NA,@X | +,0.5",
    ],
    ids=["a spreadsheet's", "R's"],
)
def test_a_schema_is_read_as_other_tables_are(text, tmp_path):
    (tmp_path / "schema.csv").write_text(text)
    assert read_schema(tmp_path / "schema.csv") == SCHEMA
