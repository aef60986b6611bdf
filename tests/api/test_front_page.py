"""The front page's jobs, in Chromium at the width of a phone."""

import pytest

from tests.front import Front, table

MEASURED = table(
    a=lambda n: n % 3, res_1=lambda n: "xyz"[n % 3], res_2=lambda n: n % 6, mt=lambda n: n / 7
)


@pytest.fixture
def front(tab, service):
    yield (front := Front(tab, service.url))
    tab.unroute_all()
    assert front.faults == []
    assert all(url.removeprefix("blob:").startswith(service.url) for url in front.requested)


def groups(rows, column="label"):
    return {
        frozenset(row["id"] for row in rows if row[column] == label)
        for label in {row[column] for row in rows}
    }


def in_turn(k):
    return {frozenset(f"p{n}" for n in range(start, 30, k)) for start in range(k)}


def test_a_refusal_is_cured_columns_are_chosen_and_k_and_a_sweep_are_taken(front):
    page = front.pick({"meta.csv": MEASURED}).page
    assert "'mt' is a fractional number" in front.text("#refusal")
    assert "exclude" not in front.text("#refusal")
    front.press("Leave out mt")
    read = {"id": "Ids", "a": "3 clusters", "res_1": "3 clusters", "res_2": "6 clusters"}
    assert front.columns() == read | {"mt": "Left out"}

    assert "No column is ticked" in front.press("Use none").text("#refusal")
    page.get_by_label("Find columns").fill("RES")
    assert "30 objects and 2 clusterings" in front.press("Use only these").text("#read")
    assert front.columns() == read | {"a": "Left out", "mt": "Left out"}

    page.get_by_label("Number of clusters").fill("31")
    front.button("Find the consensus").click()
    assert "k can be at most 30" in page.inner_text("#failure .refusal")
    page.get_by_label("Number of clusters").fill("6")
    page.get_by_label("Compare up to k").fill("3")
    rows = front.run()
    assert list(rows[0]) == ["id", "label", "confidence", "n_labels", "k2", "k3"]
    assert (groups(rows), groups(rows, "k3")) == (in_turn(6), in_turn(3))
    assert "res_2" in front.report().inner_text()
    name, report = front.download("Download the report")
    assert (name, "res_2" in report) == ("report.html", True)

    # At k = 2 two of the three groups are merged at random, and the warning offers the cure.
    front.button("Number of clusters, k: 3").click()
    assert groups(front.result()) == in_turn(3)
    page.get_by_role("checkbox", name="res_2").uncheck()
    assert page.is_hidden("#result")


def test_a_dropped_folder_is_joined_by_id_and_its_members_are_named_after_the_folders(
    front, tmp_path
):
    for name, objects in [("kmeans", 30), ("ward", 30), ("leiden", 27)]:
        (folder := tmp_path / "runs" / name).mkdir(parents=True)
        (folder / "clusters.csv").write_bytes(table(objects, cluster=lambda n: n % 3))
        (folder / ".DS_Store").write_bytes(b"\0")
    devtools = front.page.context.new_cdp_session(front.page)
    data = {"items": [], "files": [str(tmp_path / "runs")], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 200, "y": 30, "data": data})
    assert "joined by id. 27 of the objects" in front.settled().text("#read")
    assert front.columns()["leiden"] == "3 clusters, 3 unlabelled"
    assert groups(front.run()) == in_turn(3)

    # A tick lapses with its file.
    front.page.get_by_role("checkbox", name="leiden").uncheck()
    front.settled().press("Remove runs/leiden/clusters.csv")
    assert front.text("#refusal") == ""
    assert list(front.columns())[1:] == ["kmeans", "ward"]


def test_a_cure_that_needs_a_value_brings_its_control_and_a_mended_file_replaces_itself(
    front, tmp_path
):
    path, page = tmp_path / "calls.csv", front.page
    path.write_bytes(b"id,a,b\n")
    page.set_input_files("#picker", path)
    assert "no rows" in front.settled().text("#refusal")
    path.write_bytes(table(a=lambda n: "éöü"[n % 3], b=lambda n: n % 3).decode().encode("cp1252"))
    page.set_input_files("#picker", path)
    control = page.locator("#refusal").get_by_label("Character set")
    control.fill("cp1252")
    control.press("Enter")
    assert "é · ö · ü" in front.settled().text("#columns")
    assert page.locator("#files li").count() == 1
    front.button("Start again").click()
    assert page.is_hidden("#reading")
    assert page.input_value("[name=encoding]") == ""


def test_markup_stays_text_and_long_names_fit_a_phone(front):
    markup, page = "<img src=x onerror=alert(1)>", front.page
    column = f"<b>{'long' * 40}</b>"
    data = table(**{column: lambda n: n % 3, "b": lambda n: f"<i>{n % 3}", markup: lambda n: n / 7})
    front.pick({f"{markup}.csv": data.replace(b"\np", b"\n<u>p")})
    assert all(markup in front.text(part) for part in ("#files", "#refusal", "#columns"))
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert front.press(f"Leave out {markup}").run()[0]["id"] == "<u>p0"
    assert column in front.report().inner_text()
    assert page.locator("main img, main u, tbody b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_example_runs_by_keyboard_alone_and_shows_its_progress(front):
    page = front.page

    def tab_to(name):
        for _ in range(40):
            page.keyboard.press("Tab")
            if (
                page.evaluate("document.activeElement.value || document.activeElement.innerText")
                == name
            ):
                return
        pytest.fail(f"Tab does not reach {name}")

    tab_to("Try an example")
    page.keyboard.press("Enter")
    front.settled()
    tab_to("hdbscan")
    page.keyboard.press("Space")
    assert front.settled().columns()["hdbscan"] == "Left out"
    assert page.evaluate("document.activeElement.value") == "hdbscan"
    page.evaluate("""() => {
        window.shares = [];
        const bar = document.querySelector("progress");
        const note = () => bar.hidden || shares.push(bar.value);
        new MutationObserver(note).observe(bar, {attributes: true});
    }""")
    tab_to("Find the consensus")
    page.keyboard.press("Enter")
    page.wait_for_selector("#result:focus")
    shares = page.evaluate("shares")
    assert shares == sorted(shares)
    assert len(set(shares)) > 3
    assert len(groups(front.result())) == 3


def test_a_run_can_be_cancelled_and_a_lost_service_is_told_of(front):
    page, held = front.pick({"labels.csv": table()}).page, []
    page.route("**/page/consensus", lambda route: held.append(route))
    front.button("Find the consensus").click()
    with page.expect_event("requestfailed"):
        front.button("Cancel").click()
    assert (page.is_hidden("progress"), front.text("#failure")) == (True, "")
    page.route("**/page/consensus", lambda route: route.abort())
    front.button("Find the consensus").click()
    assert "still running" in page.inner_text("#failure .refusal")
