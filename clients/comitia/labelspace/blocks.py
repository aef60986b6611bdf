"""Threads for the kernels. Work is cut so that no result depends on how many there are."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from comitia.labelspace.quotas import cores

Item = TypeVar("Item")
Value = TypeVar("Value")

BLOCK_WORK = 2**21
"""Steps in one block: enough to hide a thread's wake-up, few enough to stay in cache."""

_threads = cores()
_pool: ThreadPoolExecutor


def threads() -> int:
    return _threads


def set_threads(count: int) -> None:
    global _threads
    _pool.shutdown()
    _threads = count
    _new_pool()


def _new_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(_threads, thread_name_prefix="comitia-pass")


_new_pool()
if hasattr(os, "register_at_fork"):
    # A forked child has none of the threads, and would wait for them for ever.
    os.register_at_fork(after_in_child=_new_pool)


def row_blocks(rows: int, work_per_row: int) -> list[slice]:
    step = max(1, BLOCK_WORK // max(1, work_per_row))
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]


def shares(items: int, work: int) -> list[slice]:
    """One range of `items` a thread, or a single range when the work is small."""
    parts = max(1, min(_threads, items, work // BLOCK_WORK))
    return [slice(items * part // parts, items * (part + 1) // parts) for part in range(parts)]


def stream(task: Callable[[Item], Value], items: Sequence[Item]) -> Iterator[Value]:
    """`task` on every item, in order. A task that calls this again stays on its own thread."""
    nested = threading.current_thread().name.startswith("comitia-pass")
    return map(task, items) if nested or len(items) < 2 else _pool.map(task, items)


def run(task: Callable[[Item], Value], items: Sequence[Item]) -> list[Value]:
    return list(stream(task, items))


def single_threaded(api: str = "blas") -> Any:
    """A context with BLAS or OpenMP on one thread, so that its sums repeat exactly."""
    return _libraries(len(sys.modules)).select(user_api=api).limit(limits=1)


@lru_cache(1)
def _libraries(_modules: int) -> Any:
    """Finding the loaded libraries takes milliseconds, so it is repeated only after an import."""
    return ThreadpoolController()
