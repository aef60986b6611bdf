"""A service of one's own on a loopback port, for the jobs and studies of a client without a URL."""

import os
import platform
import secrets
import shutil
import subprocess
import sys
import tempfile
import weakref
from contextlib import suppress

from comitia.protocol.errors import Unavailable
from comitia.protocol.messages import Cure

STOP_SECONDS = 10
_ERROR = "Error: "


class PrivateService:
    """A child process that stops, and erases its folder, when its pipe from this process closes.

    The service therefore ends with its client, even if the client is killed.
    """

    def __init__(self) -> None:
        if platform.system() == "Windows":
            raise Unavailable(
                "no_private_service",
                "Jobs and studies need a service, which does not run on Windows. Start one in WSL "
                "or Docker, or on another machine.",
                Cure("To name it", "url"),
            )
        self.key = secrets.token_urlsafe(32)
        self.folder = tempfile.mkdtemp(prefix="comitia-")
        # -P: a file in the working directory must not stand in for a module.
        command = [sys.executable, "-P", "-m", "comitia_service", "serve", "--private"]
        self.process = subprocess.Popen(
            [*command, "--data-dir", self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "COMITIA_API_KEY": self.key},
            # Ctrl-C is for the client: in a notebook it ends one cell, not the service.
            start_new_session=True,
        )
        self.stop = weakref.finalize(self, _stop, self.process, self.folder, os.getpid())
        assert self.process.stdout is not None
        self.url = self.process.stdout.readline().decode().strip()
        if not self.url.startswith("http"):
            self.stop()
            raise _failed(self.url)

    def failure(self) -> Unavailable | None:
        """The reason why the service has ended, or None if it is still running."""
        assert self.process.stdout is not None
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(STOP_SECONDS)
            return _failed(self.process.stdout.read().decode().strip())
        return None


def _failed(said: str) -> Unavailable:
    cause = said.removeprefix(_ERROR) or "It gave no reason; `comitia-service serve` may show one."
    return Unavailable("service_failed", f"The private service has stopped. {cause}")


def _stop(process: subprocess.Popen[bytes], folder: str, parent: int) -> None:
    if os.getpid() != parent:
        return
    with process:
        process.terminate()  # A forked child may hold the pipe open.
        try:
            process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
    shutil.rmtree(folder, ignore_errors=True)
