"""Real services and their parts, as processes on loopback ports."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from comitia.protocol.keys import ADDRESS_FILE, KEY_FILE

COMMAND = [sys.executable, "-m", "comitia_service"]
UNSHARE = ["unshare", "--mount", *["--map-root-user"] * (os.getuid() != 0)]
PATIENCE = 120
"""Seconds after which a test gives up. No test depends on being quicker than that."""


def eventually(condition, seconds=PATIENCE):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {seconds} s")
        time.sleep(0.02)
    return value


def free_port():
    """A port below those that the system hands out, so that no process takes it in a restart."""
    while True:
        port = 10_000 + secrets.randbelow(20_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def has_ended(process):
    """True of a zombie too, which a container without an init never reaps."""
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def environment(env=None, **settings):
    """This process's, with the given settings in place of any that it has."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("COMITIA_", "AWS_"))}
    given = {f"COMITIA_{k.upper()}": str(v) for k, v in settings.items() if v is not None}
    return inherited | given | (env or {})


def run_command(*arguments, env=None, **settings):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env=environment(env, **settings),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )


class Process:
    """A command that can be killed and started again, with its output in the file `log`."""

    def __init__(self, command, log, env=None, **popen):
        self.command = [str(word) for word in command]
        self.log = Path(log)
        self.env = env or environment()
        self.popen = popen
        self.process = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            self.process = psutil.Popen(
                self.command,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **self.popen,
            )
        return self

    def wait_for(self, condition):
        def holds():
            if self.process.poll() is not None:
                raise RuntimeError(f"{self.command} ended:\n{self.log.read_text()}")
            return condition()

        return eventually(holds)

    def workers(self):
        return [child for child in self.process.children() if not has_ended(child)]

    @contextmanager
    def frozen(self):
        """SIGSTOP for it and its children, as when their machine is paused."""
        self.process.suspend()
        family = [self.process, *self.process.children()]
        try:
            _signal(family, signal.SIGSTOP)
            yield
        finally:
            _signal(family, signal.SIGCONT)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """Send SIGTERM, and return the exit code."""
        with suppress(psutil.NoSuchProcess):
            self.process.terminate()
        try:
            return self.process.wait(60)
        except psutil.TimeoutExpired:
            self.kill()
            raise


class Service(Process):
    """`comitia-service serve` in `folder`. Keywords are settings, as in `workers=2`.

    With `api_key=None` it makes its own key. A restart keeps the port and the data.
    """

    def __init__(self, folder, *arguments, env=None, verify=True, **settings):
        self.data_dir = Path(folder) / "data"
        defaults = {
            "data_dir": self.data_dir,
            "host": "127.0.0.1",
            "port": 0,
            "api_key": secrets.token_urlsafe(),
            "workers": 1,
            "stop_seconds": 0,
        }
        settings = defaults | settings
        command = [*COMMAND, "serve", *arguments]
        super().__init__(command, Path(folder) / "service.log", environment(env, **settings))
        self.key = settings["api_key"]
        self.verify = verify
        self.http = None

    def start(self, wait=True):
        (self.data_dir / ADDRESS_FILE).unlink(missing_ok=True)
        super().start()
        address = self._address_file()
        self.url = self.wait_for(lambda: address.exists() and address.read_text().split())[0]
        self.env["COMITIA_PORT"] = self.url.rpartition(":")[2]
        if wait:
            with self.client(None) as http:
                self.wait_for(lambda: _is_ready(http))
        self.key = self.key or (self.data_dir / KEY_FILE).read_text().strip()
        self.http = self.http or self.client(self.key)
        return self

    def stop(self):
        if self.http:
            self.http.close()
            self.http = None
        return super().stop()

    def _address_file(self):
        return self.data_dir / ADDRESS_FILE

    def client(self, key):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(
            base_url=self.url,
            headers=headers,
            timeout=PATIENCE,
            verify=self.verify,
            trust_env=False,
        )

    def keys(self, *arguments):
        """The output of `comitia-service keys ...` on this service's store."""
        command = [*COMMAND, "keys", *map(str, arguments)]
        done = subprocess.run(command, env=self.env, capture_output=True, text=True, check=True)
        return done.stdout.strip()


class Confined(Service):
    """A service with mounts of its own, which the shell commands `setup` make. Its data folder is
    a file system of 16 MiB. `launcher` is a command that goes before the service's.
    """

    def __init__(self, folder, setup="true", launcher="", **settings):
        super().__init__(folder, reserve_worker=False, **settings)
        self.data_dir.mkdir(parents=True)
        volume = f"mount -t tmpfs -o size=16m,mode=777 volume {self.data_dir}"
        script = f'{volume} && {setup} && exec {launcher} "$@"'
        self.command = [*UNSHARE, "sh", "-c", script, "sh", *self.command]

    def _address_file(self):
        return self.seen(self.data_dir / ADDRESS_FILE)

    def seen(self, path):
        """How this process reaches what the service finds at `path`."""
        return Path(f"/proc/{self.process.pid}/root{path}")


def can_confine():
    trial = [*UNSHARE, "mount", "-t", "tmpfs", "trial", tempfile.gettempdir()]
    return shutil.which("unshare") and not subprocess.run(trial, capture_output=True).returncode


def _signal(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def _is_ready(http):
    try:
        return http.get("/readyz").status_code == 200
    except httpx.TransportError:
        return False
