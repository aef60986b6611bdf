"""Long tables are pivoted as pandas would pivot them, and wide ones are left alone."""

import itertools

import numpy as np
import pandas as pd
import pytest

from comitia.protocol.errors import InvalidInput, LimitExceeded
from comitia.protocol.limits import Limits
from comitia.protocol.tables import TableOptions
from comitia.tables.labels.read import read_labels
from tests.calls import noisy
from tests.tables.samples import as_frame

WIDE = pd.DataFrame(noisy(40, 3, 3), [f"g{row}" for row in range(40)], ["km", "hc", "pam"])
LONG = WIDE.reset_index(names="gene").melt("gene", var_name="how", value_name="group")
NAMED = ["gene", "how", "group"]


def read(frame, **options):
    return read_labels(frame.to_csv(index=False).encode(), TableOptions(**options))


def refusal(frame, **options):
    with pytest.raises(InvalidInput) as caught:
        read(frame, **options)
    return caught.value


@pytest.mark.parametrize("order", list(itertools.permutations(NAMED)), ids="-".join)
def test_any_order_of_rows_and_columns_with_rows_absent(order):
    long = LONG.sample(110, random_state=0)[list(order)]
    expected = long.pivot(index="gene", columns="how", values="group")
    expected = expected.loc[long["gene"].unique(), long["how"].unique()]
    for table in (read(long), read_labels(long), read_labels(long.to_parquet())):
        assert (table.ids.to_pylist(), table.members) == (list(expected.index), list(expected))
        np.testing.assert_array_equal(as_frame(table).astype(float), expected)
        assert table.notices[0].code == "long_table"


def test_labels_that_never_coincide_are_not_taken_for_the_members():
    assert read(LONG.assign(group=LONG["how"] + LONG["group"].astype(str))).members == list(WIDE)
    shifted = LONG.assign(group=(np.arange(120) % 40 + np.arange(120) // 40) % 3)
    assert read(shifted[["gene", "group", "how"]]).members == list(WIDE)
    assert refusal(shifted.assign(group=shifted["group"].map("c{}".format))).code == "looks_long"


def test_further_columns_need_the_option_that_the_refusal_gives():
    long = LONG.assign(score=np.linspace(0, 1, 120))
    assert refusal(long).message.cures[0].value == NAMED
    for options in ({"long": NAMED}, {"long": ["gene,how,group"]}, {"exclude": ["score"]}):
        assert read(long, **options).shape == (40, 3)


def test_options_name_the_columns_or_the_members():
    long = pd.concat([LONG.assign(k=3), LONG.assign(k=4)])
    assert read(long, where=["k=3"], exclude=["hc"]).members == ["km", "pam"]
    assert read(LONG, columns=["p*"]).members == ["pam"]
    assert "Rows 1 and 121" in refusal(long, long=NAMED).detail
    assert refusal(LONG, long=NAMED[:2]).code == "bad_options"


@pytest.mark.parametrize("name", ["gene", "sample"])
@pytest.mark.parametrize("order", [[0, 1, 2], [1, 2, 0]])
def test_a_repeated_row_does_not_make_a_long_table_wide(name, order):
    long = pd.concat([LONG, LONG[5:6]]).rename(columns={"gene": name}).iloc[:, order]
    assert "Rows 6 and 121" in refusal(long).detail


@pytest.mark.parametrize(("name", "absent"), [("gene", 0), ("cell", 7)])
def test_several_columns_can_name_a_member(name, absent):
    long = pd.concat([LONG.assign(k=3), LONG.assign(k=4)]).rename(columns={"gene": name})
    long = long[["how", "k", name, "group"]][absent:]
    cure = refusal(long).message.cures[0]
    assert cure.value == [name, "how", "k", "group"]
    table = read(long, long=cure.value)
    assert (len(table), table.members[2:4]) == (40, ["pam/3", "km/4"])


def test_a_fault_is_given_by_its_row_in_the_long_table():
    long = LONG.astype(str)
    long.loc[50, "group"] = "unknown"
    assert (refusal(long).column, refusal(long).row) == ("hc", 51)
    long.loc[60, "how"] = ""
    assert refusal(long).row == 61


@pytest.mark.parametrize("spelling", ["KM", "km.", "\uff4b\uff4d"])
def test_another_spelling_makes_no_new_member_or_label(spelling):
    # These labels differ in each of an object's rows, and are fewer than the spellings.
    long = LONG.assign(group=(np.arange(120) % 40 + np.arange(120) // 40) % 3)
    long.loc[3, "how"] = spelling
    assert "Rows 1 and 4 of column 'how'" in refusal(long).detail
    assert read(long, case="fold").members == list(WIDE)
    assert refusal(long[["how"]]).code == "labels_differ_in_case"
    assert read(long[["how"]], case="fold").vocabulary == [list(WIDE)]


def test_long_tables_in_other_guises_are_not_read_as_wide():
    assert read_labels(WIDE.stack()).members == list(WIDE)
    assert read_labels(LONG.to_dict("list")).members == list(WIDE)
    padded = LONG.rename(columns={"gene": "cell"}).assign(**dict.fromkeys("abcdefgh", "x"))
    for source in (LONG.to_numpy().tolist(), padded, padded.iloc[:, ::-1]):
        with pytest.raises(InvalidInput, match="long="):
            read_labels(source)


def test_a_second_header_is_no_object():
    with pytest.raises(InvalidInput, match="second header"):
        read_labels(b"About,Run,Call\n" + LONG.to_csv(index=False).encode())


def test_limits_count_objects_and_members():
    data, options = LONG.to_csv(index=False).encode(), TableOptions(long=NAMED)
    assert read_labels(data, options, Limits(max_objects=40, max_members=3)).shape == (40, 3)
    with pytest.raises(LimitExceeded):
        read_labels(data, options, Limits(max_objects=39))


def test_wide_tables_of_three_members_are_never_pivoted():
    rng = np.random.default_rng(0)
    for rows, k in itertools.product([8, 12, 30, 300], [2, 3, 4]):
        for _ in range(10):
            frame = pd.DataFrame(rng.integers(k, size=(rows, 3)), columns=list("abc"))
            assert read_labels(frame).shape == (rows, 3)


def test_a_crossed_design_beside_ids_is_not_long():
    design = pd.DataFrame(itertools.product(range(8), "xyz"), columns=["plate", "well"])
    assert read_labels(design.assign(c=1).rename("s{}".format)).shape == (24, 3)
