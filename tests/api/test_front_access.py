"""Who gets the front page's form, and who can use its routes. Every server here is on loopback."""

import threading
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.calls import refusal
from tests.front import Front, body, send, table
from tests.servers import Service

FILES = {"labels.csv": table()}


@contextmanager
def site(get):
    """The URL of a server that answers each path with `get(path)`: headers and content."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            headers, content = get(self.path)
            self.send_response(200)
            self.send_header("Content-Type", headers["Content-Type"])
            self.end_headers()
            self.wfile.write(content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def posts(service):
    """How many POSTs have been answered, by route and status."""
    families = text_string_to_metric_families(service.http.get("/metrics").text)
    return Counter(
        {
            (sample.labels["route"], sample.labels["status"]): sample.value
            for family in families
            for sample in family.samples
            if sample.name == "comitia_requests_total" and sample.labels["method"] == "POST"
        }
    )


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"], ids=["another port", "another site"])
def test_a_page_from_another_origin_cannot_use_the_local_routes(tab, service, host):
    attempts = """async ([url, routes]) => {
        const read = [];
        for (const [route, body, type] of routes) {
            for (const mode of ["cors", "no-cors"]) {
                const request = {method: "POST", mode, body, headers: {"Content-Type": type}};
                read.push(await fetch(url + route, request).then(r => r.text(), () => ""));
            }
        }
        const frame = Object.assign(document.createElement("iframe"), {src: url});
        await new Promise(loaded => (frame.onload = loaded, document.body.append(frame)));
        return read.join("");
    }"""
    routes = [
        (f"/page/{name}", body(FILES).decode(), "text/plain") for name in ("columns", "consensus")
    ]
    routes += [(f"/v1/{name}", table().decode(), "text/csv") for name in ("consensus", "scores")]
    before = posts(service)
    with site(lambda _: ({"Content-Type": "text/html"}, b"<p>Elsewhere")) as url:
        tab.goto(url.replace("127.0.0.1", host))
        assert tab.evaluate(attempts, [service.url, routes]) == ""
        assert tab.frames[1].locator("form").count() == 0
    # The requests did arrive, and it was the service that refused them.
    assert posts(service) - before == {
        ("/page/columns", "403"): 2,
        ("/page/consensus", "403"): 2,
        ("/v1/consensus", "415"): 1,
        ("/v1/scores", "415"): 1,
    }


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "comitia.example", "Origin": "http://comitia.example"},
        {"X-Forwarded-For": "127.0.0.1"},
        {"Origin": "null"},
    ],
    ids=["a name that was rebound", "a proxy", "a sandbox"],
)
def test_a_caller_who_may_be_remote_gets_no_form_and_no_routes_even_with_a_key(service, headers):
    page = service.http.get("/", headers=headers).text
    assert "<form" not in page
    assert "<input" not in page
    assert "COMITIA_URL" in page
    for route in ("columns", "consensus"):
        assert refusal(send(service.http, route, body(FILES), **headers)) == (403, "not_own_page")


def test_behind_a_proxy_that_hides_itself_the_browser_shows_how_to_connect(tab, service):
    def relay(path):
        response = service.http.get(path.removeprefix("/comitia"))
        return response.headers, response.content

    with site(relay) as url:
        front = Front(tab, f"{url}/comitia/")
        assert f"COMITIA_URL={url}/comitia\n" in front.text("#connect")
        assert tab.is_visible("#connect")
        assert tab.is_hidden("form")


def test_a_service_that_wants_a_key_asks_for_it_and_its_limits_hold(tab, tmp_path):
    settings = {"require_key": True, "max_body_bytes": 10_000, "max_json_bytes": 500}
    with Service(tmp_path, reserve_worker=False, **settings) as service:
        front = Front(tab, service.url).pick(FILES)
        tab.locator("#refusal").get_by_label("API key").fill(service.key)
        assert len(front.press("Apply").run()) == 30
        for data, limit in [(b"[[1]" + b",[1]" * 200 + b"]", "json"), (b"1\n" * 10**6, "body")]:
            front.button("Start again").click()
            assert f"max_{limit}_bytes" in front.pick({"large": data}).text("#refusal")
