"""What the front page's routes read, refuse and leave behind."""

import gzip

import pandas as pd
import pytest

import comitia
from tests.calls import leftovers, noisy, npy
from tests.front import answer, body, send, table
from tests.servers import eventually


def read(service, files, **options):
    return answer(send(service.http, "columns", body(files, **options)))[1]


def test_files_of_every_format_give_what_the_client_gives(service, tmp_path):
    frame = pd.DataFrame(noisy(60, 5), columns=list("abcde")).rename(index="p{}".format)
    frame = frame.rename_axis("id").reset_index()
    paths = [tmp_path / name for name in ("one.csv", "~two.parquet", "three.xlsx", "four.json")]
    frame[["id", "a", "b"]].to_csv(paths[0], index=False)
    frame[["id", "c"]][::-1].to_parquet(paths[1], index=False)
    frame[["id", "d"]][5:].to_excel(paths[2], index=False)
    frame[["id", "e"]].to_json(paths[3], orient="records")
    (tmp_path / "alone.npy").write_bytes(npy(noisy(60, 5)))
    for given in (paths, [tmp_path / "alone.npy"]):
        with comitia.Client(service.url, service.key) as client:
            expected = client.consensus(given if len(given) > 1 else given[0], k=4)
        expected.save(tmp_path / "expected.csv")
        files = {path.name: path.read_bytes() for path in given}
        stages, _, csv = answer(send(service.http, "consensus", body(files, k=4)))
        assert csv == (tmp_path / "expected.csv").read_bytes()
        assert (stages[0], stages[-1]) == ("reading", "writing")
        members = [each["name"] for each in read(service, files)["columns"] if each["clusters"]]
        assert members == [member.name for member in expected.summary.members]


def test_columns_that_share_a_name_are_told_apart_and_a_condition_is_applied(service):
    data = table(a=lambda n: n % 3, site=lambda n: n // 15, b=lambda n: n % 5)
    files = {"twins.csv": data.replace(b",b\n", b",a\n")}
    found = read(service, files, where=["site=1"])
    shown = [(column["name"], column["clusters"]) for column in found["columns"]]
    assert (found["objects"], shown) == (15, [("id", None), ("a", 3), ("a", 5)])


def test_a_long_table_is_shown_by_its_members(service):
    rows = [f"s{n},{method},{n % 3}" for method in ("ward", "pam") for n in range(30)]
    found = read(service, {"long.csv": "\n".join(["sample,method,cluster", *rows]).encode()})
    assert found["headers"] == ["sample", "method", "cluster"]
    roles = {column["name"]: column["role"] for column in found["columns"]}
    assert roles == {"sample": "ids", "ward": "member", "pam": "member"}


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"", "invalid_json"),
        (body({}), "invalid_request"),
        (body({"a.csv": table()})[:-1], "invalid_request"),
        (body({"a.csv": table()}, path="x"), "unknown_field"),
        (body({"a.csv": b""}), "no_rows"),
        (body({"a.csv.gz": gzip.compress(table())}), "unsupported_format"),
        (body({"a.h5ad": b"\x89HDF\r\n"}), "unsupported_format"),
    ],
    ids=range(7),
)
@pytest.mark.parametrize("route", ["columns", "consensus"])
def test_a_bad_body_is_refused(service, route, content, code):
    assert answer(send(service.http, route, content))[1]["problem"]["code"] == code


def test_a_bad_option_is_named_so_that_the_page_can_show_its_control(service):
    assert read(service, {"a.csv": table()}, encoding="runes")["problem"]["option"] == "encoding"


def test_a_refusal_names_the_file_as_the_user_knows_it(service):
    found = read(service, {"ward.csv": table(), "pam.csv": table() + b"p1,1,x,1\n"})
    assert found["problem"]["cause"].startswith("In 'pam': Column 'id' repeats an id")


def test_nothing_of_an_upload_stays_on_disk_or_in_the_log(service):
    before = set(leftovers(service.data_dir))
    good = table(planted_column=lambda n: f"planted{n % 3}", b=lambda n: n % 3)
    good = good.replace(b"\np", b"\nplanted-id")
    for data in (good, good + b"planted-id1,unknown,1\n"):
        for route in ("columns", "consensus"):
            response = send(service.http, route, body({"planted.csv": data}))
            assert b"planted" in response.content or b"unknown" in response.content
    eventually(lambda: response.headers["X-Request-ID"] in service.log.read_text())
    assert set(leftovers(service.data_dir)) <= before
    for path in [service.log, *service.data_dir.glob("comitia.sqlite*")]:
        assert b"planted" not in path.read_bytes()
    # A file that a worker has mapped would outlive its name.
    workers = service.workers()
    eventually(lambda: not any("/body" in m.path for w in workers for m in w.memory_maps()), 20)
