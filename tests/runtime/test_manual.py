"""What docs/http.md and docs/deployment.md tell people to do."""

import os
import re
import shutil
import ssl
import subprocess

import httpx
import pytest

from comitia.protocol.requests import CSV
from comitia_service.runtime.certificates import write_certificates
from comitia_service.settings import Settings
from tests.calls import CONSENSUS, ended, noisy, npy, post, refusal, result, submit
from tests.manual import DOCS, blocks
from tests.servers import Process, Service, accepts, free_port

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
needs_nginx = pytest.mark.skipif(not NGINX, reason="nginx is not installed")
needs_curl = pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")

# Behind a proxy, the routes that keep nothing need the key as well.
WITH_KEY = """curl() {
    [[ $* == *Authorization* ]] || set -- -H "Authorization: Bearer $KEY" "$@"
    command curl "$@"
}
"""


def run_curl_examples(url, key, folder, prelude=""):
    script = prelude + "".join(blocks("http.md", "bash"))
    variables = {"URL": url, "KEY": key, "PATH": os.environ["PATH"]}
    variables["CURL_CA_BUNDLE"] = str(folder / "service-ca.pem")
    done = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
    shown = " ... ".join(re.findall("^# (.*)", script, re.M)).split("...")
    rest = done.stdout
    assert len(shown) > 10
    for fragment in filter(None, map(str.strip, shown)):
        assert fragment in rest
        rest = rest.partition(fragment)[2]
    assert "<svg" in (folder / "report.html").read_text()


@needs_curl
def test_the_curl_examples_print_what_their_comments_show(service, tmp_path):
    run_curl_examples(service.url, service.key, tmp_path)


def test_what_r_writes_is_read(service):
    table = (
        '"","a","b","c"\n"p1",1,"x",1\n"p2",1,"x",1\n"p3",1,"y",NA\n"p4",2,"y",2\n"p5",2,"y",2\n'
    )
    answer = post(service.http, "/v1/consensus", table, CSV, k=2).json()
    assert (answer["ids"][2], answer["n_labels"]) == ("p3", [3, 3, 2, 3, 3])


def test_every_setting_is_documented():
    listed = re.findall(
        r"COMITIA_(\w+)", (DOCS / "deployment.md").read_text().split("## Settings")[1]
    )
    assert {name.lower() for name in listed} == set(Settings.model_fields)


def nginx(folder, server):
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    paths = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}\n"
        f"http {{ access_log {folder}/access.log; {paths}\n{server} }}"
    )
    return Process([NGINX, "-e", "stderr", "-c", folder / "nginx.conf"], folder / "nginx.log")


@needs_nginx
def test_behind_a_bare_proxy_pass_nothing_stored_is_open(service, tmp_path):
    job, port = submit(service.http), free_port()
    ended(service.http, job)
    server = f"server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {service.url}; }} }}"
    with (
        nginx(tmp_path, server) as proxy,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as http,
    ):
        proxy.wait_for(lambda: accepts(port))
        for route in ("/v1/jobs", job, f"{job}/result", f"{job}/report", "/v1/studies", "/metrics"):
            assert refusal(http.get(route))[0] == 401
        for method, route in [("DELETE", job), ("POST", f"{job}/assign"), ("POST", "/v1/jobs")]:
            assert refusal(http.request(method, route))[0] == 401
        http.headers["Authorization"] = f"Bearer {service.key}"
        assert result(http, job)["labels"] == CONSENSUS


@needs_nginx
@needs_curl
def test_the_nginx_recipe_serves_jobs_under_its_prefix_and_logs_no_query(tmp_path):
    write_certificates(tmp_path, ["127.0.0.1"])
    trust, port = ssl.create_default_context(cafile=tmp_path / "service-ca.pem"), free_port()
    (recipe,) = blocks("deployment.md", "nginx")
    with Service(tmp_path, "--root-path", "/comitia", reserve_worker=False) as service:
        recipe = recipe.replace("listen 443", f"listen 127.0.0.1:{port}")
        recipe = re.sub("/etc/comitia|/var/log/nginx", str(tmp_path), recipe)
        with (
            nginx(tmp_path, recipe.replace("http://127.0.0.1:8000", service.url)) as proxy,
            httpx.Client(
                base_url=f"https://127.0.0.1:{port}", verify=trust, trust_env=False, timeout=60
            ) as http,
        ):
            proxy.wait_for(lambda: accepts(port))
            assert refusal(http.get("/comitia/v1/methods"))[0] == 401
            http.headers["Authorization"] = f"Bearer {service.key}"
            weights = ",".join(["1." + "0" * 1000] * 40)
            accepted = post(http, "/comitia/v1/jobs", npy(noisy(30_000, 40)), k=4, weights=weights)
            assert accepted.headers["Location"].startswith("/comitia/v1/jobs/")
            assert len(result(http, accepted.headers["Location"])["labels"]) == 30_000
            for asset in re.findall(r"""["'](/comitia/[^"']+)""", http.get("/comitia/docs").text):
                http.get(asset).raise_for_status()
            assert http.get("/comitia/openapi.json").json()["servers"] == [{"url": "/comitia"}]
            run_curl_examples(f"https://127.0.0.1:{port}/comitia", service.key, tmp_path, WITH_KEY)
            service.stop()
            assert http.get("/comitia/v1/methods?columns=diagnosis").status_code == 502
    logged = "".join(log.read_text() for log in tmp_path.glob("*.log"))
    assert " 502 " in logged
    assert "diagnosis" not in logged
