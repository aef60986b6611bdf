import re

import pytest

from tests.calls import result, submit
from tests.generated import generated_requests


@pytest.fixture(scope="module")
def spec(service):
    return service.http.get("/openapi.json").json()


def test_the_docs_page_needs_no_other_host(service):
    page = service.http.get("/docs/", follow_redirects=True).text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(assets) == 5
    assert "://" not in page
    for asset in assets:
        service.http.get(asset).raise_for_status()


@pytest.mark.parametrize("media_type", ["application/json", "text/csv"])
@pytest.mark.parametrize("path", ["/v1/consensus", "/v1/scores", "/v1/jobs"])
def test_the_examples_work(service, spec, path, media_type):
    example = spec["paths"][path]["post"]["requestBody"]["content"][media_type]["example"]
    body = {"content": example} if isinstance(example, str) else {"json": example}
    assert service.http.post(path, headers={"Content-Type": media_type}, **body).is_success


def test_generated_requests_get_no_500_and_no_answer_outside_the_schema(service, tmp_path):
    key = service.keys("create", "schemathesis")
    with service.client(key) as http:
        job = submit(http)
        result(http, job)
    # The job must not be deleted meanwhile.
    arguments = "--exclude-operation-id", "erase", "--max-examples", "10", "--seed", "1"
    ids = {"job_id": job.rpartition("/")[2]}
    done = generated_requests(service, key, tmp_path, ids, *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"\d{3,} generated", done.stdout), done.stdout
