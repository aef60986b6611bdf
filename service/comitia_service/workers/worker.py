"""One worker process as its parent sees it. It shares no pipe or lock with any other."""

import asyncio
import logging
import pickle
import signal
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from comitia.protocol.errors import ComitiaError, LimitExceeded
from comitia.protocol.jobs import Progress
from comitia_service.runtime.logs import describe, fields
from comitia_service.runtime.scratch import uninterrupted
from comitia_service.workers.launch import LENGTH, OUT_OF_MEMORY, Child, frame

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Task:
    function: str
    """As "module:name", so that only the worker has to import it."""
    args: tuple[object, ...] = ()
    small: bool = False
    """It is expected to be brief, and so may take the reserve worker."""
    caller: str = ""
    """Waiting tasks take turns by caller."""
    job: bool = False
    """It has a job's time limit, and waits for a worker as long as that takes."""
    progress: Progress | None = None
    """If given, the function gets a `progress` keyword whose calls arrive here."""
    work: int = 0
    """As `Body.work`, or 0 if that is unknown."""


class WorkerCrashed(ComitiaError):
    """The process died in the middle of a task."""


class NeverStarted(Exception):
    """The process had died before the task reached it, so another may take the task."""


class Evicted(Exception):
    """The process was killed to make room, and the task is to be run again."""


def internal_error() -> ComitiaError:
    return ComitiaError(
        "internal_error", "The service failed unexpectedly. Its log says where; please report it."
    )


class Worker:
    def __init__(self, child: Child, threads: int | None, memory_bytes: int) -> None:
        self._process, self._channel = child
        self._threads = threads
        self._memory_bytes = memory_bytes
        self._inbox: asyncio.Queue[tuple[Any, ...]] = asyncio.Queue()
        self._reaped = asyncio.Event()
        self._evicted = False
        self.usable = False
        self.start_fault: str | None = None
        """Why the process ended without ever having been ready."""

    async def live(self, on_ready: Callable[["Worker"], None], start_seconds: float) -> int:
        """Pass on the process's messages until it ends, and return its exit code."""
        reader, self._writer = await asyncio.open_connection(sock=self._channel)

        async def receive() -> Any:
            (length,) = LENGTH.unpack(await reader.readexactly(LENGTH.size))
            message = await reader.readexactly(length)
            try:
                return pickle.loads(message)
            except Exception as error:  # It must cost one task, and not this worker's place.
                return "bug", describe(error)

        greeting: tuple[str, ...] = ()
        try:
            self._writer.write(frame(self._threads, self._memory_bytes))
            with suppress(asyncio.IncompleteReadError, ConnectionError):
                try:
                    async with asyncio.timeout(start_seconds):
                        greeting = await receive()
                except TimeoutError:
                    greeting = ("failed", "it was not warm within COMITIA_START_SECONDS")
                if greeting == ("ready",):
                    self.usable = True
                    on_ready(self)
                    while True:
                        self._inbox.put_nowait(await receive())
        finally:
            self.usable = False
            self._process.kill()
            self._writer.close()
            code = await uninterrupted(asyncio.to_thread(self._process.wait))
            self._inbox.put_nowait(("ended", code))
            self._reaped.set()
        if greeting != ("ready",):
            self.start_fault = greeting[1] if greeting else f"it died ({_how(code)})"
        return code

    def evict(self) -> None:
        self._evicted, self.usable = True, False
        self._process.kill()

    async def run(self, task: Task, seconds: float) -> Any:
        """The task's value. Running out of time, or being cancelled, kills the process."""
        if not self.usable or self._writer.is_closing():
            raise NeverStarted
        try:
            async with asyncio.timeout(seconds):
                kind, value = await self._converse(task)
        except TimeoutError:
            await self._kill()
            raise _out_of_time(task, seconds) from None
        except asyncio.CancelledError:
            await self._kill()
            raise
        match kind:
            case "value":
                return value
            case "error":
                raise value
            case "memory":
                await self._kill()
                raise _out_of_memory(self._memory_bytes)
            case "ended" if self._evicted:
                raise Evicted
            case "ended" if value == OUT_OF_MEMORY:
                raise _out_of_memory(self._memory_bytes)
            case "ended":
                raise _crashed(value)
        log.error("A task failed", extra=fields(exception=value))
        raise internal_error()

    async def _converse(self, task: Task) -> tuple[Any, ...]:
        self._writer.write(frame(task.function, task.args, task.progress is not None))
        if await self._inbox.get() != ("started",):
            raise NeverStarted
        while (message := await self._inbox.get())[0] == "progress":
            if task.progress:
                task.progress(*message[1:])
        return message

    async def _kill(self) -> None:
        """Wait for the end too, so that the process writes nothing after its files are erased."""
        self.usable = False
        self._process.kill()
        await uninterrupted(self._reaped.wait())


def _out_of_time(task: Task, seconds: float) -> LimitExceeded:
    cure = (
        "ask the operator to raise COMITIA_JOB_SECONDS"
        if task.job
        else "submit it as a job, which may run longer than COMITIA_REQUEST_SECONDS"
    )
    return LimitExceeded(
        "time_limit",
        f"The work was stopped at the time limit of {seconds:g} s. Choose a faster method, or "
        f"{cure}.",
    )


def _out_of_memory(memory_bytes: int) -> LimitExceeded:
    return LimitExceeded(
        "memory_limit",
        f"The work needs more memory than a worker's {memory_bytes / 2**20:,.0f} MiB. Send .npy, "
        "leave out `exact`, or ask the operator to raise COMITIA_WORKER_MEMORY_BYTES.",
    )


def _how(code: int) -> str | None:
    return signal.strsignal(-code) if code < 0 else f"exit code {code}"


def _crashed(code: int) -> WorkerCrashed:
    return WorkerCrashed(
        "worker_crashed",
        f"The worker process died during the computation ({_how(code)}) and has been replaced. "
        "Try again; if it repeats, the machine may be short of memory.",
    )
