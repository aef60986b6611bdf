"""`/docs` in Chromium."""

from tests.calls import CONSENSUS, result
from tests.front import Front, payload, table


def press(button):
    """A click would first wait for the page to stop moving."""
    button.press("Enter")


def opened(page, operation):
    """Swagger UI redraws every open route at each step, so the last one is closed first."""
    for other in page.locator(".opblock.is-open .opblock-summary-control").all():
        press(other)
    block = page.locator(f".opblock[id$='-{operation}']")
    press(block.locator(".opblock-summary-control"))
    press(block.locator(".try-out__btn:visible"))
    return block


def executed(block):
    with block.page.expect_response("**/v1/**") as sent:
        press(block.locator("button.execute"))
    assert sent.value.ok, sent.value.text()
    return sent.value


def test_the_untouched_examples_run_a_csv_is_picked_and_a_report_is_saved_as_html(page, service):
    docs = Front(page, f"{service.url}/docs/")
    block = opened(page, "consensus")
    assert executed(block).json()["labels"] == CONSENSUS
    # The body is the only box in sight, and the query's come after it.
    assert block.locator("input:visible, textarea:visible").count() == 1
    block.get_by_label("Request content type").select_option("text/csv")
    block.locator("input[type=file]").set_input_files(payload("labels.csv", table()))
    press(block.locator("summary"))
    block.get_by_placeholder("k", exact=True).fill("6")
    answer = executed(block).json()
    assert (answer["k"], answer["ids"][-1]) == (6, "p29")

    press(page.locator(".auth-wrapper button"))
    page.locator(".modal-ux input").fill(service.key)
    press(page.locator(".modal-ux button.authorize"))
    press(page.locator(".modal-ux .btn-done"))
    study = executed(opened(page, "create_study")).json()["study"]
    service.http.delete(f"/v1/studies/{study['id']}").raise_for_status()
    assert study["terms"]["owners"] == ["clinic-a", "clinic-b", "lab"]
    job = executed(opened(page, "submit")).json()["id"]
    assert result(service.http, f"/v1/jobs/{job}")["labels"] == CONSENSUS

    block = opened(page, "report")
    block.get_by_placeholder("job_id").fill(job)
    executed(block)
    name, report = docs.download("Download file")
    assert name == f"report-{job}.html"
    assert report == service.http.get(f"/v1/jobs/{job}/report").text
    assert docs.faults == []
