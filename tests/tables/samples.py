"""One small table in many forms, and tables that must be refused. The reader, the command line
and the HTTP API are all tested on them."""

import pandas as pd

IDS = ["01", "1", "a-1", "a.1", "s 5", "Zoë"]
ROWS = [
    ["id", "km", "hc", "kind"],
    ["01", "1", "2", "T cell"],
    ["1", "1", "2", "T cell"],
    ["a-1", "1", "3", "T cell"],
    ["a.1", "0", "1", "B"],
    ["s 5", "0", "1", ""],
    ["Zoë", "0", "1", "B"],
]
CODES = [[0, 0, 0], [0, 0, 0], [0, 1, 0], [1, 2, 1], [1, 2, -1], [1, 2, 1]]
CONSENSUS = [0, 0, 0, 1, 1, 1]


def encode(text):
    return text if isinstance(text, bytes) else text.encode()


def as_frame(table):
    """A label table's labels as text, by id."""
    pairs = zip(table.members, table.codes.T, table.vocabulary, strict=True)
    labels = {name: pd.Categorical.from_codes(codes, words) for name, codes, words in pairs}
    return pd.DataFrame(labels, table.ids.to_pylist())


def saved(rows=ROWS, separator=",", end="\n", cell="{}"):
    return "".join(separator.join(map(cell.format, row)) + end for row in rows)


CLEAN = saved()
SAVED = {
    "clean": CLEAN,
    "semicolons": saved(separator=";"),
    "tabs": saved(separator="\t"),
    "bom": "\ufeff" + CLEAN,
    "crlf": saved(end="\r\n"),
    "cr": saved(end="\r"),
    "no last newline": CLEAN.rstrip("\n"),
    "quotes": saved(cell='"{}"'),
    "padding": saved(cell=" {} "),
    "padding and quotes": saved(separator=", ", cell='"{}"'),
    "blank lines": "\n" + saved(end="\n\n") + "  \n",
    "bare separators": saved(ROWS[:3]) + ",,,\n" + saved(ROWS[3:]) + ",,,\n,,,\n",
    "trailing separator": saved(end=",\n"),
    "trailing separator in the data": saved(ROWS[:1]) + saved(ROWS[1:], end=",\n"),
    "trailing separator in the header": saved(ROWS[:1], end=",\n") + saved(ROWS[1:]),
    "title": "Clusterings, March; final\n\n" + CLEAN,
    "title from a spreadsheet": "Clusterings,,,\nExported,2026-03-01,,\n,,,\n" + CLEAN,
    "sep line": "sep=;\n" + saved(separator=";"),
    "floats": CLEAN.replace("1,1,2,T", '1,1.0,"2",T', 1).replace(",0,1,B", ",0.0,1e+00,B", 1),
    "NA": CLEAN.replace("0,1,\n", "0,1,NA\n"),
    "no-break space": CLEAN.replace("T cell", "T\u00a0cell", 1),
    "R write.csv": saved([["", *ROWS[0][1:]], *ROWS[1:]], cell='"{}"'),
    "R write.table": saved([ROWS[0][1:], *ROWS[1:]], separator=" ", cell='"{}"'),
    "R short header": saved([ROWS[0][1:], *ROWS[1:]], separator="\t"),
    "ids last": saved([[*row[1:], row[0]] for row in ROWS]),
}


def _with_column(name, values):
    return f"id,km,{name}\n" + "".join(f"s{i},{i % 3},{v}\n" for i, v in enumerate(values))


# Each is the text, the error's code, and what its message must name.
REFUSED = {
    "repeated id": ("id,m\nSECRET,1\nb,1\nSECRET,2\nc,2\n", "repeated_id", ["rows 1, 3"]),
    "blank id": ("id,m\na,1\n,1\nb,2\nc,2\n", "blank_id", ["row 2"]),
    "header or labels": ("0,1,2\n0,1,2\n1,0,0\n1,0,0\n", "ambiguous_header", ["--header"]),
    "header or words": ("A,X\nB,Y\nB,Y\nC,Z\nC,Z\n", "ambiguous_header", ["--no-header"]),
    "on its side": (("0,1," * 499 + "0,1\n") * 3, "looks_transposed", ["--transpose"]),
    "case": ("id,m\na,Secret\nb,secret\nc,x\n", "labels_differ_in_case", ["--case", "1 and 2"]),
    "fractions": ("id,m,bmi\na,1,21\nb,2,23.5\n", "fractional_label", ["'bmi'", "--exclude"]),
    "decimal commas": ("id;m;bmi\na;1;21,5\nb;2;23,5\n", "fractional_label", ["--exclude"]),
    "counts": (_with_column("reads", range(900, 990, 3)), "not_labels", ["'reads'", "--exclude"]),
    "ages": (_with_column("age", [*range(30, 60)] * 4), "not_labels", ["'age'", "--exclude"]),
    "second ids": (_with_column("name", "wxyz"), "second_id_column", ["'name'", "--exclude"]),
    "latin-1": ("id,m\nSecreté,1\nb,2\n".encode("latin-1"), "bad_encoding", ["--encoding"]),
    "short row": ("id,a,b\nx,1,1\nSECRET,1\nz,2,2\n", "ragged_rows", ["Line 3"]),
    "long row": ("id,a,b\nx,1,1\ny,1,1,SECRET\nz,2,2\n", "ragged_rows", ["Line 3"]),
    "open quote": ('id,a,b\nx,1,1\ny,1,"SECRET\nz,2,2\n', "bad_table", ["quote"]),
    "totals": ("id,a,b\nx,1,1\ny,1,1\nz,2,2\nTotal,4,4\n", "totals_row", ["(4)"]),
    "second header": ("a,b\n1,1\n1,1\n2,2\na,b\n2,2\n1,1\n", "not_a_row", ["Row 4"]),
    "joined files": ("id,m\nx,T\ny,T\nid,m\nz,B\n", "not_a_row", ["row 3"]),
    "units": ("id,a,b\nunit,cm,kg\nx,1,1\ny,1,1\nz,2,2\n", "not_a_row", ["Row 1"]),
    "few counts": (_with_column("n", [812, 90, 3417, 266, 1730]), "not_labels", ["'n'"]),
    "methods as rows": ("method,x,y,z\nkm,0,0,1\nhc,1,1,0\n", "looks_transposed", ["--transpose"]),
    "lone first cluster": ("odd,b9\nk1,b1\nk2,b1\nk3,b2\n", "ambiguous_header", ["--no-header"]),
    "only a header": ("id,a,b\n", "no_rows", ["no rows"]),
    "workbook": (b"PK\x03\x04SECRET", "unsupported_format", [".xlsx"]),
} | {
    word: (f"id,m\na,x\nb,{word}\nc,x\n", "no_call_label", ["Row 2", "--missing", "--keep"])
    for word in ("unknown", "unassigned", "UNK", "NOLBL", "unbinned", "singleton")
}
