"""Threads for calls that may never return, such as those to a frozen disk or database."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

Value = TypeVar("Value")


class Threads:
    """Each kind of storage has its own, so that a stall of one holds up nothing else.

    A ThreadPoolExecutor would not do: the process cannot exit until all its calls have returned.
    """

    def __init__(self, most: int) -> None:
        self._unstarted = most
        self._calls: SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = SimpleQueue()

    async def run(self, call: Callable[[], Value], seconds: float) -> Value:
        """Raises TimeoutError after `seconds`. A call that has begun by then is left to go on."""
        future: Future[Value] = Future()
        context = contextvars.copy_context()
        self._calls.put((future, lambda: context.run(call)))
        if self._unstarted:
            self._unstarted -= 1
            threading.Thread(target=self._work, daemon=True).start()
        async with asyncio.timeout(seconds):
            return await asyncio.wrap_future(future)

    def _work(self) -> None:
        while True:
            _fulfil(*self._calls.get())


def _fulfil(future: Future[Value], call: Callable[[], Value]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)
