"""PostgreSQL, S3 and Dask for tests and benchmarks, all on loopback."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psycopg
from obstore.store import S3Store
from sqlalchemy import make_url

from comitia_service.runtime.certificates import write_certificates
from tests.servers import COMMAND, Process, Service, accepts, environment, free_port

INITDB = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default="")


@contextmanager
def own_postgres():
    """A PostgreSQL server that may be frozen or reconfigured. It has a `url` and a `port`."""
    user = {"user": "postgres", "cwd": "/"} if os.getuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, "postgres")
        data, port = f"{folder}/data", free_port()
        create = [INITDB, "-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(create, check=True, capture_output=True, **user)
        program = Path(INITDB).resolve().with_name("postgres")
        command = [program, "-D", data, "-F", "-h", "127.0.0.1", "-p", port, "-k", folder]
        with Process(command, f"{folder}/log", **user) as server:
            server.port, server.url = port, f"postgresql://postgres@127.0.0.1:{port}/postgres"
            try:
                server.wait_for(lambda: _connects(server.url))
                yield server
            finally:
                server.process.send_signal(signal.SIGQUIT)  # SIGTERM would wait for the clients.


def _connects(url):
    with suppress(psycopg.OperationalError), psycopg.connect(url):
        return True


def through(relay, url):
    """The URL of a database, with the relay in place of its server."""
    return make_url(url).set(port=relay.port).render_as_string(hide_password=False)


def blobs_in(settings, folder):
    """The names of the blobs below a folder, in the bucket of these settings."""
    given = {name[3:]: value for name, value in settings.items() if name[:3] == "s3_"}
    store = S3Store.from_url(settings["blob_url"], client_options={"allow_http": True}, **given)
    return [blob["path"] for blob in store.list(folder).collect()]


@contextmanager
def new_database(server_url):
    """The URL of an empty database on that server, which is dropped afterwards."""
    name = f"comitia_test_{secrets.token_hex(6)}"
    url = make_url(server_url).set(drivername="postgresql")
    with psycopg.connect(url.render_as_string(hide_password=False), autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield url.set(database=name).render_as_string(hide_password=False)
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def new_bucket(folder):
    """The settings of a bucket in moto. They are explicit, so that nothing looks elsewhere."""
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", port]
    with Process(command, folder / "moto.log") as moto:
        moto.wait_for(lambda: accepts(port))
        endpoint = f"http://127.0.0.1:{port}"
        httpx.put(f"{endpoint}/labels", trust_env=False, timeout=60).raise_for_status()
        yield {
            "blob_url": "s3://labels/comitia",
            "s3_endpoint": endpoint,
            "s3_region": "us-east-1",
            "s3_access_key_id": "test",
            "s3_secret_access_key": "test",
        }


class Cluster(ExitStack):
    """Replicas, a Dask scheduler and two Dask workers, which talk over TLS."""

    def __init__(self, folder, replicas=1, env=None, **settings):
        super().__init__()
        write_certificates(folder / "tls", [])
        self.port = free_port()
        self.settings = {
            "api_key": secrets.token_urlsafe(),
            "dask_scheduler": f"tls://127.0.0.1:{self.port}",
            "dask_tls_dir": folder / "tls",
            "workers": 1,
            "reserve_worker": False,
            "stop_seconds": 0,
            **settings,
        }

        def process(name, *arguments):
            variables = environment(env, data_dir=folder / name, **self.settings)
            return Process([*COMMAND, *arguments], folder / f"{name}.log", variables)

        self.scheduler = process("scheduler", "scheduler", "--port", self.port)
        self.workers = [process(f"worker-{number}", "worker") for number in range(2)]
        self.replicas = [
            Service(folder / f"replica-{number}", env=env, **self.settings)
            for number in range(replicas)
        ]
        self.service = self.replicas[0]

    def __enter__(self):
        try:
            # In this order, the replicas stop first and the scheduler last.
            for process in [self.scheduler, *self.workers, *self.replicas]:
                self.enter_context(process)
            for worker in self.workers:
                worker.wait_for(lambda worker=worker: '"Ready"' in worker.log.read_text())
        except BaseException:
            self.close()
            raise
        return self
