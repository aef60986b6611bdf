"""Keeps the workers alive, and decides whose task the next free one takes."""

import asyncio
import itertools
import logging
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Self

from comitia.labelspace.cache import cache_in, can_cache, is_compiled
from comitia.protocol.errors import Unavailable
from comitia_service.runtime.logs import fields
from comitia_service.settings import CannotStart, Settings
from comitia_service.workers.body import BRIEF_WORK
from comitia_service.workers.launch import Child, launch
from comitia_service.workers.worker import Evicted, NeverStarted, Task, Worker

log = logging.getLogger(__name__)

START_TRIES = 3
_LONGEST_PAUSE_SECONDS = 30
_LIGHTER = 4
"""A task is evicted only for one with this many times less work, or equals would take turns."""


@dataclass(frozen=True, eq=False)
class _Ticket:
    task: Task
    granted: asyncio.Future[Worker]
    needed: bool
    """False for a task that will not wait long enough to gain from an eviction."""


class Pool:
    """`settings.workers` processes for any task, and one more that only small tasks may fill.

    A small task that outlasts `brief_seconds` counts as large from then on. If that makes one large
    task too many while a lighter one waits, it is stopped and waits its turn as a large one.
    """

    def __init__(self, settings: Settings, first: Child | None = None) -> None:
        self._settings = settings
        self._first = first
        self._processes = settings.workers + settings.reserve_worker
        self._keepers: list[asyncio.Task[None]] = []
        self._idle: list[Worker] = []
        self._waiting: list[_Ticket] = []
        self._running: dict[Worker, Task] = {}
        self._overdue: list[Worker] = []
        self._failed_starts = 0
        self._last_turn: dict[str, int] = {}
        self._turns = itertools.count(1)
        self._warm: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.replaced = 0

    async def __aenter__(self) -> Self:
        if not can_cache():
            cache_in(self._settings.data_dir.absolute() / "kernels")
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
        return self._warm.done() and not self._warm.exception() and not self.broken

    @property
    def broken(self) -> bool:
        """No worker is left, and new ones keep failing to start."""
        return self._failed_starts >= START_TRIES and not (self._idle or self._running)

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
        if not self._warm.done():
            await asyncio.wait([self._warm], timeout=None if task.job else settings.wait_seconds)
        if not self.ready:
            raise not_ready()
        while True:
            worker = await self._take(task, None if task.job else patience or settings.wait_seconds)
            loop = asyncio.get_running_loop()
            watch = loop.call_later(settings.brief_seconds, self._note_overdue, worker)
            try:
                seconds = settings.job_seconds if task.job else settings.request_seconds
                return await worker.run(task, seconds)
            except Evicted:
                task = replace(task, small=False)
            except NeverStarted:
                pass
            finally:
                watch.cancel()
                self._offer(worker)

    async def _take(self, task: Task, patience: float | None) -> Worker:
        needed = patience is None or patience >= self._settings.wait_seconds
        ticket = _Ticket(task, asyncio.get_running_loop().create_future(), needed)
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
            if not ticket.granted.done():
                self._waiting.remove(ticket)
            elif not ticket.granted.exception():
                self._offer(ticket.granted.result())
            raise
        return ticket.granted.result()

    def _offer(self, worker: Worker) -> None:
        self._running.pop(worker, None)
        if worker in self._overdue:
            self._overdue.remove(worker)
        if worker.usable:
            self._idle.append(worker)
        self._match()

    def _note_overdue(self, worker: Worker) -> None:
        if self._running[worker].small:
            self._running[worker] = replace(self._running[worker], small=False)
            self._overdue.append(worker)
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
        while self.broken and self._waiting:
            self._waiting.pop().granted.set_exception(not_ready())
        self._free_reserve()

    def _free_reserve(self) -> None:
        large = sum(worker.usable and not task.small for worker, task in self._running.items())
        if self._overdue and large > self._settings.workers:
            latest = self._overdue[-1]
            work = self._running[latest].work or BRIEF_WORK
            small = (t.task for t in self._waiting if t.task.small and t.needed)
            if any(task.work * _LIGHTER <= work for task in small):
                log.info("Moving a long task off the reserve worker")
                latest.evict()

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
        self._failed_starts = 0
        self._idle.insert(0, worker)
        self._match()

    async def _keep(self, child: Child | None, late: bool) -> None:
        if late:
            await self.warm()
        failures = 0
        while True:
            fault = await self._live(child)
            child = None
            self.replaced += 1
            if fault is None:
                failures = 0
                continue
            failures += 1
            self._failed_starts += 1
            if self._warm.done() and self._warm.exception():
                return
            if self._warm.done():
                log.error("A worker failed to start", extra=fields(cause=fault))
                self._match()
            elif self._failed_starts >= START_TRIES:
                self._warm.set_exception(CannotStart(f"No worker can start: {fault.rstrip('.')}."))
                return
            await asyncio.sleep(min(2 ** min(failures, 10) / 8, _LONGEST_PAUSE_SECONDS))

    async def _live(self, child: Child | None) -> str | None:
        """Keep one process until it ends. If it never got ready, say why."""
        settings = self._settings
        try:
            worker = Worker(child or launch(), settings.threads, settings.worker_memory_bytes)
        except OSError as error:
            return str(error)
        try:
            code = await worker.live(self._welcome, settings.start_seconds)
        finally:
            if worker in self._idle:
                self._idle.remove(worker)
        if worker.start_fault is None:
            log.info("Replacing a worker", extra=fields(exit_code=code))
        return worker.start_fault


def not_ready() -> Unavailable:
    return Unavailable("starting", "No worker is ready yet. Try again shortly.")
