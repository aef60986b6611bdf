"""Each layout in which people keep one table of features gives what the clean CSV gives."""

import csv
import gzip
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import comitia

SAMPLES = [f"tumour_{number}" for number in range(12)]
GENES = [f"G{number}" for number in range(59)] + ["IDS"]
RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(RNG.lognormal(5, 1, (2, 60)).repeat(6, axis=0))


def genes_in_rows(corner, annotations=(), values=lambda _: ()):
    rows = [[gene, *values(at), *COUNTS[:, at]] for at, gene in enumerate(GENES)]
    return [[corner, *annotations, *SAMPLES], *rows]


def samples_in_rows(*extra_headers):
    rows = [[sample, *counts] for sample, counts in zip(SAMPLES, COUNTS, strict=True)]
    return [["sample", *GENES], *extra_headers, *rows]


def gct_with_annotations():
    header, *rows = genes_in_rows("id", ["symbol", "rank"], lambda at: ["x", at / 7])
    doses = ["dose", "na", "na", *range(12)]
    return [["#1.3"], [60, 12, 2, 1], header, doses, *rows]


LAYOUTS = {
    "GCT 1.2": [["#1.2"], [60, 12], *genes_in_rows("Name", ["Description"], lambda _: ["na"])],
    "GCT 1.3": gct_with_annotations(),
    "GEO": [
        *[["!Series_summary", "One, two; three"]] * 80,
        [],
        ["!Sample_title", *SAMPLES],
        ["!series_matrix_table_begin"],
        *genes_in_rows("ID_REF"),
        ["!series_matrix_table_end"],
    ],
    "featureCounts": [
        ["# Program:featureCounts v2.0.1; Command:featureCounts -a genes.gtf"],
        *genes_in_rows(
            "Geneid",
            ["Chr", "Start", "End", "Strand", "Length"],
            lambda at: [1, 900 * at, 900 * at + 500, "+", 500 + at],
        ),
    ],
    "cBioPortal": genes_in_rows("Hugo_Symbol", ["Entrez_Gene_Id"], lambda at: [7 * at]),
    "comments": [["#Who", *["What"] * 60], ["#1", *[1] * 60], *samples_in_rows(), ["# The end"]],
    "questions": samples_in_rows(["Who", *["How much?"] * 60], ['{"a":1}', *['{"b":"Q"}'] * 60]),
    "units": samples_in_rows(["", *["reads"] * 60]),
}


def saved(rows, separator="\t", end="\n", *, padded=False, case=str):
    text, width = io.StringIO(), max(map(len, rows))
    cells = ([case(str(cell)) for cell in row] + [""] * (width - len(row)) * padded for row in rows)
    csv.writer(text, delimiter=separator, lineterminator=end).writerows(cells)
    return text.getvalue().encode()


def assert_is_the_table(table):
    assert [each.lower() for each in table.ids.to_pylist()] == SAMPLES
    assert [name.upper() for name in table.names] == GENES
    assert (table.values == COUNTS).all()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "form",
    [
        {},
        {"separator": ",", "end": "\r\n", "padded": True},
        {"separator": ";", "end": "\r", "case": str.upper},
        {"case": str.lower},
    ],
)
def test_each_layout_is_read_with_no_option(layout, form):
    rows = LAYOUTS[layout]
    if not layout.startswith(("GCT", "GEO", "feature", "cBio")):
        # In a table that is not turned, a column of counts that is called IDS passes for ids.
        table = comitia.read_features(saved(rows, **form), keep=["IDS", "ids"])
    else:
        table = comitia.read_features(saved(rows, **form))
    assert_is_the_table(table)
    assert table.notices


def test_the_command_gives_the_clean_files_result(tmp_path):
    (tmp_path / "clean.csv").write_bytes(saved(samples_in_rows(), ","))
    (tmp_path / "series.txt.gz").write_bytes(gzip.compress(saved(LAYOUTS["GEO"])))
    command = [sys.executable, "-m", "comitia", "cluster", "--keep", "IDS", "--no-test"]
    clean, series = (
        subprocess.run([*command, name], cwd=tmp_path, capture_output=True, check=True).stdout
        for name in ("clean.csv", "series.txt.gz")
    )
    assert clean == series
    assert pd.read_csv(io.BytesIO(clean))["label"].tolist() == [0] * 6 + [1] * 6


@pytest.mark.parametrize("as_frame", [False, True])
def test_genes_that_are_only_likely_in_rows_need_a_decision(as_frame):
    source = saved(genes_in_rows("Gene symbol", ["Note"], lambda at: [f"kinase {at}"]))
    source = pd.read_csv(io.BytesIO(source), sep="\t") if as_frame else source
    with pytest.raises(comitia.InvalidInput, match="transpose=True"):
        comitia.read_features(source)
    assert_is_the_table(comitia.read_features(source, transpose=True))
    assert comitia.read_features(source, transpose=False).shape == (60, 12)


def test_rows_that_are_named_like_probes_need_a_decision():
    frame = pd.DataFrame(COUNTS.T, [f"{number}_s_at" for number in range(60)], SAMPLES)
    with pytest.raises(comitia.InvalidInput, match="named like genes"):
        comitia.read_features(frame)


def test_exclude_names_the_files_columns_and_then_its_rows():
    table = comitia.read_features(saved(LAYOUTS["cBioPortal"]), exclude=["tumour_1*", "G0"])
    assert (table.shape, table.names[0]) == ((9, 59), "G1")


def test_an_unnamed_column_of_gene_numbers_is_not_a_sample():
    frame = pd.DataFrame(COUNTS.T / 7, GENES, SAMPLES)
    frame.insert(0, "x", np.arange(60) * 13)
    assert comitia.read_features(frame, transpose=True).ids.to_pylist() == SAMPLES
    assert len(comitia.read_features(frame, transpose=True, keep=["x"])) == 13


def test_repeated_and_blank_genes_get_names_of_their_own():
    table = comitia.read_features(b"gene;a;b\nX;1,5;2\nX;3;4\n;5;NA\nid;7;8\n", transpose=True)
    assert table.names == ["X", "X.1", "NA", "id.1"]
    assert table.values[0].tolist() == [1.5, 3, 5, 7]


def test_a_small_table_on_its_side_may_have_categories():
    source = b",p1,p2,p3,p4\nsex,F,M,F,M\nage,61,47,55,70\npulse,60,71,80,66\n"
    assert comitia.read_features(source, transpose=True).names == ["sex=f", "sex=m", "age", "pulse"]


def test_a_typing_error_among_genes_is_named_as_the_file_has_it():
    rows = genes_in_rows("ID_REF")
    rows[40][3] = "1O"
    with pytest.raises(comitia.InvalidInput, match=r"Row 40 of column 'tumour_2'.*'1O'"):
        comitia.read_features(saved(rows))


@pytest.fixture
def customers():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": [f"c{n}" for n in range(30)], "spend": rng.normal(50, 9, 30)})
    return frame.assign(visits=rng.poisson(9, 30), turnover=rng.integers(10**7, 10**8, 30))


@pytest.mark.parametrize("as_text", [False, True])
def test_dates_text_and_identifiers_are_left_out_and_named(customers, as_text):
    days = pd.date_range("2023-03-01", periods=30)
    others = {
        "joined": days,
        "born": days.date,
        "seen": days.strftime("%d.%m.%Y"),
        "street": [f"{number} High Street" for number in range(30)],
        "phone": 70_000_000 + 977 * np.arange(30),
        "contact": [f"555-01{number:02}-2000" for number in range(30)],
        "order_id": 1_000 + np.arange(30),
    }
    frame = customers.assign(**others)
    table = comitia.read_features(frame.to_csv(index=False).encode() if as_text else frame)
    assert table.names == ["spend", "visits", "turnover"]
    assert all(repr(name) in table.notices[0].cause for name in others)
    assert "phone" in comitia.read_features(frame, keep=["phone"]).names


def test_one_refusal_lists_every_fault_and_no_measurement_is_dropped(customers):
    frame = customers.assign(weight=[f"{50 + number} kg" for number in range(30)]).astype(str)
    frame.loc[3, "spend"], frame.loc[7, "visits"], frame.loc[9, "id"] = "n.d.", "<5", "c0"
    with pytest.raises(comitia.InvalidInput, match="4 faults") as refusal:
        comitia.read_features(frame.to_csv(index=False).encode())
    assert all(word in str(refusal.value) for word in ("'n.d.'", "'<5'", "'weight'", "repeats"))


@pytest.mark.parametrize("first", ["c0,NA,NA,NA", "c0,<5,<1,<9"])
def test_a_first_row_without_numbers_is_not_taken_for_a_header(customers, first):
    header, _, *rows = customers.to_csv(index=False).splitlines()
    source = "\n".join([header, first, *rows]).encode()
    assert len(comitia.read_features(source, missing=["<5", "<1", "<9"])) == 30


def test_headings_that_span_columns_are_joined_to_those_below():
    rows = [[f"p{number}", number, 1.5, 2.5, 3.5] for number in range(12)]
    header = [["Patient", "Blood", "", "Urine", ""], ["", "Na", "K", "Na", "K"]]
    table = comitia.read_features(saved([*header, *rows], ","))
    assert (table.names, len(table)) == (["Blood Na", "Blood K", "Urine Na", "Urine K"], 12)


def test_negative_amounts_may_be_written_as_in_accounts():
    table = comitia.read_features(b'id,a,b\nx,(1.5),"(1,200.5)"\ny,2.5-,(3)\nz,4,(2)\n')
    assert table.values.tolist() == [[-1.5, -1200.5], [-2.5, -3], [4, -2]]


def test_new_rows_may_lack_a_few_columns():
    truth = np.arange(60) % 3
    frame = pd.DataFrame(RNG.normal(RNG.normal(0, 4, (3, 12))[truth])).add_prefix("f")
    found = comitia.cluster(frame, k=3, test=False)
    placed = found.model.assign(frame.drop(columns="f3"))
    assert (placed.labels == found.labels).all()
    assert "absent_features" in [warning.code for warning in placed.warnings]
    with pytest.raises(comitia.InvalidInput, match="lack the features"):
        found.model.assign(frame.iloc[:, 3:])


def test_genes_that_are_numbers_keep_their_names_and_a_short_gct_is_refused():
    rows = [["#1.2"], [2, 3], ["Name", "Description", *"abc"], [7157, "x", 1, 2, 3]]
    with pytest.raises(comitia.InvalidInput, match="ends after 1"):
        comitia.read_features(saved(rows))
    assert comitia.read_features(saved([*rows, [672, "y", 4, 5, 6]])).names == ["7157", "672"]


def test_statistics_and_summary_rows_are_not_data():
    header, *rows = genes_in_rows("gene", ["gc", "Length"], lambda at: [at / 99, 500 + at])
    rows = [[*header, "padj"], *([*row, 0.5] for row in rows), ["__no_feature", *[9] * 15]]
    assert_is_the_table(comitia.read_features(saved(rows), transpose=True))
    assert len(comitia.read_features(saved(rows), transpose=True, columns=["tumour_1*"])) == 3


def test_a_marked_header_and_marked_ids_are_not_comments(customers):
    header, *rows = customers.to_csv(index=False).replace("\nc", "\n#").splitlines()
    source = "\n".join(
        ["# Exported", f"#{header}", "#types,numeric,numeric,numeric", *rows, "c,1,2,3"]
    )
    table = comitia.read_features(source.encode())
    assert (len(table), table.names) == (31, ["spend", "visits", "turnover"])


def test_measurements_that_resemble_identifiers_stay(customers):
    sales = [f"12 {100 + number} 678" for number in range(30)]
    frame = customers.assign(mobile_minutes=7 * np.arange(30), sales=sales)
    assert comitia.read_features(frame).names[-2:] == ["mobile_minutes", "sales"]


def test_two_samples_are_not_lost_among_more_annotations():
    assert len(comitia.read_features(saved([row[:8] for row in LAYOUTS["featureCounts"]]))) == 2
