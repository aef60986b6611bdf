"""Keeps the workers alive, and decides whose task the next free one takes."""

import asyncio
import itertools
import logging
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from comitia.labelspace.cache import is_compiled
from comitia.protocol.errors import Unavailable
from comitia_service.runtime.logs import fields
from comitia_service.settings import CannotStart, Settings
from comitia_service.workers.launch import Child, launch
from comitia_service.workers.worker import NeverStarted, Task, Worker

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class _Ticket:
    task: Task
    granted: asyncio.Future[Worker]


class Pool:
    """`settings.workers` processes for any task, and one more that only small tasks may fill."""

    def __init__(self, settings: Settings, first: Child | None = None) -> None:
        self._settings = settings
        self._first = first
        self._processes = settings.workers + settings.reserve_worker
        self._keepers: list[asyncio.Task[None]] = []
        self._idle: list[Worker] = []
        self._waiting: list[_Ticket] = []
        self._running: dict[Worker, Task] = {}
        self._last_turn: dict[str, int] = {}
        self._turns = itertools.count(1)
        self._warm: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.replaced = 0

    async def __aenter__(self) -> Self:
        compiled = is_compiled()
        if not compiled:
            log.warning("First start: compiling the kernels. This takes some seconds, once.")
        # The others wait for the first, so as not to compile the same kernels or slow it down.
        at_once = self._settings.workers if compiled else 1
        self._keepers = [
            asyncio.create_task(self._keep(None if slot else self._first, late=slot >= at_once))
            for slot in range(self._processes)
        ]
        return self

    async def __aexit__(self, *_: object) -> None:
        for keeper in self._keepers:
            keeper.cancel()
        await asyncio.gather(*self._keepers, return_exceptions=True)

    @property
    def ready(self) -> bool:
        return self._warm.done() and not self._warm.exception()

    def load(self) -> dict[str, int]:
        """How many processes are in each state."""
        idle, busy = len(self._idle), len(self._running)
        return {"idle": idle, "busy": busy, "starting": max(0, self._processes - idle - busy)}

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    async def warm(self) -> None:
        await asyncio.shield(self._warm)

    async def run(self, task: Task, patience: float | None = None) -> Any:
        """The task's value, or Unavailable after `patience` seconds without a free worker."""
        settings = self._settings
        await self.warm()
        while True:
            worker = await self._take(task, None if task.job else patience or settings.wait_seconds)
            try:
                with suppress(NeverStarted):
                    seconds = settings.job_seconds if task.job else settings.request_seconds
                    return await worker.run(task, seconds)
            finally:
                self._offer(worker)

    async def _take(self, task: Task, patience: float | None) -> Worker:
        ticket = _Ticket(task, asyncio.get_running_loop().create_future())
        self._waiting.append(ticket)
        self._match()
        try:
            if not ticket.granted.done():
                await asyncio.wait([ticket.granted], timeout=patience)
            if not ticket.granted.done():
                raise Unavailable(
                    "busy", "No worker came free in time. Try again, or submit this as a job."
                )
        except BaseException:
            if ticket.granted.done():
                self._offer(ticket.granted.result())
            else:
                self._waiting.remove(ticket)
            raise
        return ticket.granted.result()

    def _offer(self, worker: Worker) -> None:
        self._running.pop(worker, None)
        if worker.usable:
            self._idle.append(worker)
        self._match()

    def _match(self) -> None:
        while self._idle and (ticket := self._next_ticket()):
            self._waiting.remove(ticket)
            # The worker that ran last, so that an unhurried service keeps one process's memory.
            worker = self._idle.pop()
            self._running[worker] = ticket.task
            self._last_turn[ticket.task.caller] = next(self._turns)
            ticket.granted.set_result(worker)
        if not self._waiting:
            self._last_turn.clear()

    def _next_ticket(self) -> _Ticket | None:
        """The oldest of the caller who holds the fewest workers and has waited longest."""
        tasks = self._running.values()
        room_for_large = sum(not task.small for task in tasks) < self._settings.workers
        held = Counter(task.caller for task in tasks)
        return min(
            (ticket for ticket in self._waiting if ticket.task.small or room_for_large),
            key=lambda t: (held[t.task.caller], self._last_turn.get(t.task.caller, 0)),
            default=None,
        )

    def _welcome(self, worker: Worker) -> None:
        if not self._warm.done():
            self._warm.set_result(None)
        self._idle.insert(0, worker)
        self._match()

    async def _keep(self, child: Child | None, late: bool) -> None:
        if late:
            await self.warm()
        while True:
            try:
                code = await self._live(child or launch())
            except OSError:
                log.exception("Cannot start a worker")
                code = 1
            child = None
            if code > 0 and not self._warm.done():
                self._warm.set_exception(CannotStart("The worker process failed to start."))
                return
            self.replaced += 1
            log.info("Replacing a worker", extra=fields(exit_code=code))
            await asyncio.sleep(1 if code > 0 else 0)

    async def _live(self, child: Child) -> int:
        worker = Worker(child, self._settings.threads, self._settings.worker_memory_bytes)
        try:
            return await worker.live(self._welcome)
        finally:
            if worker in self._idle:
                self._idle.remove(worker)
