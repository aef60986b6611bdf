"""The `comitia-service` command. Imports wait until needed, so that a worker can start first."""

import gc
import logging
import os
import shutil
import signal
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from comitia.labelspace.cache import can_cache
from comitia_service.cli import store
from comitia_service.cli.options import DataDir, load_settings, without_absent
from comitia_service.workers.launch import launch

log = logging.getLogger(__name__)

app = typer.Typer(
    help="The Comitia service. Every setting is also a COMITIA_* environment variable.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(store.app)

Workers = Annotated[int | None, Option(help="How many large tasks may run at once.")]

# Nothing that the environment says of a shared service applies to a private one.
_PRIVATE: dict[str, Any] = {
    **dict.fromkeys(["tls_cert", "tls_key", "database_url", "blob_url", "dask_scheduler"]),
    **dict.fromkeys(["s3_endpoint", "s3_access_key_id", "s3_secret_access_key", "dask_tls_dir"]),
    "host": "127.0.0.1",
    "port": 0,
    "root_path": "",
    "require_key": True,
    "workers": 1,
    "reserve_worker": False,
    # Its only caller can interrupt it, and has nowhere else to go.
    "request_seconds": 1e7,
    "wait_seconds": 1e7,
    "stop_seconds": 0,
    "log_format": "text",
    "log_level": "warning",
}


@app.command()
def serve(
    host: Annotated[str | None, Option(help="The address to listen on (localhost).")] = None,
    port: Annotated[int | None, Option(help="The port (8000). 0 takes a free one.")] = None,
    data_dir: DataDir = None,
    workers: Workers = None,
    tls_cert: Annotated[Path | None, Option(help="Serve HTTPS with this PEM file.")] = None,
    tls_key: Annotated[Path | None, Option(help="Its key, if that is in another file.")] = None,
    root_path: Annotated[str | None, Option(help="The prefix that a proxy strips.")] = None,
    require_key: Annotated[
        bool | None, Option("--require-key", help="Ask local callers for a key too.")
    ] = None,
    private: Annotated[bool, Option("--private", hidden=True)] = False,
) -> None:
    """Run the service."""
    given = without_absent(**locals())
    del given["private"]
    with ExitStack() as stack:
        # Without a cache, a worker has to wait until the data folder can stand in for one.
        first = launch() if can_cache() else None
        if first:
            stack.callback(first.process.kill)
        gc.disable()  # Until the imports are done: collecting would only slow them.
        from comitia.protocol.keys import is_loopback
        from comitia_service.runtime.folder import occupy
        from comitia_service.runtime.logs import fields
        from comitia_service.runtime.sockets import listen, own_urls
        from comitia_service.settings import CannotStart

        settings = load_settings(**given | (_PRIVATE if private else {}))
        settings.check_shared_storage()
        sockets = listen(settings)
        urls = own_urls(settings, sockets)
        if private:
            if data_dir is None or any(data_dir.glob("*")):
                raise CannotStart("--private erases its --data-dir, so that must be empty.")
            stack.callback(shutil.rmtree, data_dir, ignore_errors=True)
        scratch = stack.enter_context(occupy(settings.data_dir, urls))
        if private:
            threading.Thread(target=_stop_when_stdin_closes, daemon=True).start()
            print(urls[0], flush=True)
        log.info("Listening", extra=fields(url=urls[0], docs=f"{urls[0]}/docs"))
        if not (settings.tls_cert or is_loopback(settings.host)):
            log.warning("No TLS: keys and labels travel in the clear unless a proxy adds it")

        import uvloop

        from comitia_service import server

        gc.freeze()
        gc.enable()
        uvloop.run(server.serve(settings, sockets, scratch, first))


@app.command()
def ready() -> None:
    """Succeed if the service of this user's data folder is ready. For health checks."""
    import httpx

    from comitia.protocol.keys import local_url

    url = local_url()
    with suppress(httpx.HTTPError):
        # The certificate names the public host, and nothing secret is sent.
        if url and httpx.get(f"{url}/readyz", verify=False, trust_env=False).is_success:
            return
    sys.exit("The service is not ready.")


@app.command()
def scheduler(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65_535)] = 8786,
    tls_dir: Annotated[Path | None, Option(help="What `certificates` wrote.")] = None,
) -> None:
    """Run the Dask scheduler of a cluster."""
    tls_dir = tls_dir or load_settings(dask_scheduler=None).dask_tls_dir
    address = f"{'tls' if tls_dir else 'tcp'}://{f'[{host}]' if ':' in host else host}:{port}"
    settings = load_settings(dask_scheduler=address, dask_tls_dir=tls_dir)
    import asyncio

    from comitia_service.workers.dask_setup import run_scheduler

    asyncio.run(run_scheduler(settings))


@app.command()
def worker(data_dir: DataDir = None, workers: Workers = None) -> None:
    """Run jobs for the Dask scheduler at COMITIA_DASK_SCHEDULER."""
    from comitia_service.runtime.folder import occupy
    from comitia_service.settings import CannotStart

    settings = load_settings(
        **without_absent(data_dir=data_dir, workers=workers), reserve_worker=False
    )
    if not settings.dask_scheduler:
        raise CannotStart("Set COMITIA_DASK_SCHEDULER to the scheduler's address.")
    settings.check_shared_storage()
    import asyncio

    from comitia_service.jobs.dask_executor import run_worker

    with occupy(settings.data_dir) as scratch:
        asyncio.run(run_worker(settings, scratch))


@app.command()
def certificates(
    folder: Annotated[Path, Argument(help="Where to write them.")],
    host: Annotated[
        list[str] | None, Option(help="Also make an HTTPS certificate for this name or address.")
    ] = None,
) -> None:
    """Make the TLS certificates of a Dask cluster. Those that exist are kept."""
    from comitia_service.runtime.certificates import write_certificates

    for path in write_certificates(folder, host or []):
        print(path)


def main() -> None:
    if sys.platform == "win32":
        sys.exit("Error: The service runs on Linux and macOS. On Windows, use WSL or Docker.")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        app(prog_name="comitia-service")
    except Exception as error:
        from comitia.protocol.errors import ComitiaError

        if not isinstance(error, ComitiaError | OSError | ImportError):
            raise
        # A private service's client reads its output, and raises the cause as its own error.
        print(f"Error: {error}", file=sys.stdout if "--private" in sys.argv else sys.stderr)
        sys.exit(1)


def _stop_when_stdin_closes() -> None:
    """The client holds the other end, so this happens even if it is killed."""
    while os.read(0, 1024):
        pass
    os.kill(os.getpid(), signal.SIGTERM)
