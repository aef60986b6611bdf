"""A worker process: warm up, then run one task after another until killed.

It says "ready" or "failed" once. For each task it says "started", any number of "progress", and
then one of "value", "error", "memory" and "bug".
"""

import ctypes
import gc
import os
import pickle
import pkgutil
import resource
import signal
import socket
import sys
import threading
import time
from functools import partial
from typing import Any

from comitia_service.workers.launch import LENGTH, OUT_OF_MEMORY, frame

_PR_SET_PDEATHSIG = 1
_STACK_BYTES = 2**24
"""For each core: a thread of the passes, and one of the graph partitioner."""


def main() -> None:
    # Ctrl-C and systemd signal the whole group, but the parent decides when work stops.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.umask(0o077)
    _end_with(int(sys.argv[1]))
    channel = socket.socket(fileno=0)
    incoming = channel.makefile("rb")
    sending = threading.Lock()

    def send(*message: object) -> None:
        with sending:
            channel.sendall(frame(*message))

    def receive() -> Any:
        header = incoming.read(LENGTH.size)
        if not header:
            os._exit(0)
        return pickle.loads(incoming.read(*LENGTH.unpack(header)))

    try:
        _warm_up()
        _limit(*receive())
    except Exception as error:  # It has seen no label yet, so the message may be shown.
        send("failed", f"{type(error).__name__}: {' '.join(str(error).split())}")
        os._exit(1)
    send("ready")
    while True:
        function, args, reports = receive()
        send("started")
        keywords = {"progress": partial(send, "progress")} if reports else {}
        send(*_run(function, args, keywords))
        # A refusal's traceback is a cycle that holds the mapped upload, and so keeps the erased
        # file on disk. Freezing what survives keeps the next collection short.
        gc.collect()
        gc.freeze()


def _end_with(parent: int) -> None:
    """Linux's signal works even inside native code that holds the GIL; a thread does elsewhere."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=watch, daemon=True).start()


def _warm_up() -> None:
    # What is imported lives as long as the process, so collecting meanwhile is wasted time.
    gc.disable()
    from comitia.tables.without_pandas import spare_pandas
    from comitia_service.workers.tasks import warm_up

    spare_pandas()
    warm_up()
    gc.freeze()
    gc.enable()


def _limit(threads: int | None, memory_bytes: int) -> None:
    from comitia.labelspace import blocks

    if threads:
        blocks.set_threads(threads)
    # Unlike RLIMIT_AS, this does not count mapped files. It does count stacks that are never used.
    allowed = memory_bytes + blocks.threads() * _STACK_BYTES
    _, most = resource.getrlimit(resource.RLIMIT_DATA)
    if most != resource.RLIM_INFINITY:
        allowed = min(allowed, most)
    try:
        resource.setrlimit(resource.RLIMIT_DATA, (allowed, most))
    except (OSError, ValueError):  # macOS refuses any limit below its huge shared mappings.
        threading.Thread(target=_end_past, args=(memory_bytes,), daemon=True).start()


def _end_past(memory_bytes: int) -> None:
    unit = 1 if sys.platform == "darwin" else 1024
    while resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit <= memory_bytes:
        time.sleep(0.05)
    os._exit(OUT_OF_MEMORY)


def _run(function: str, args: tuple[object, ...], keywords: dict[str, Any]) -> tuple[str, object]:
    from comitia.protocol.errors import ComitiaError
    from comitia_service.runtime.folder import full_disk_as_error
    from comitia_service.runtime.logs import describe

    try:
        with full_disk_as_error():
            return "value", pkgutil.resolve_name(function)(*args, **keywords)
    except ComitiaError as error:
        return "error", error
    except MemoryError:
        return "memory", None
    except Exception as error:
        return "bug", describe(error)


if __name__ == "__main__":
    main()
