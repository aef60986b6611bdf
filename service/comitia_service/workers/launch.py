"""Starting a worker process, and the messages on its socket.

This module imports next to nothing, so that a first worker can start before the API is loaded.
"""

import os
import pickle
import socket
import struct
import subprocess
import sys
from typing import NamedTuple

LENGTH = struct.Struct("!Q")
OUT_OF_MEMORY = 77
"""The exit code of a worker that has found itself past its memory limit."""

_ENVIRONMENT = {
    # The passes have their own threads, and BLAS's would only slow the start.
    "OPENBLAS_NUM_THREADS": "1",
    # Arrow's own allocator reserves a gigabyte, which the memory limit would count.
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}


class Child(NamedTuple):
    process: subprocess.Popen[bytes]
    channel: socket.socket


def launch() -> Child:
    """Start a new interpreter rather than fork this one, which has threads."""
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "comitia_service.workers.process", str(os.getpid())],
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            env=os.environ | _ENVIRONMENT,
        )
    return Child(process, ours)


def frame(*message: object) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(body)) + body
