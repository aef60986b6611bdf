"""Threads for the kernels. Work is cut so that no result depends on how many there are."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")

BLOCK_WORK = 2**21
"""Steps in one block: enough to hide a thread's wake-up, few enough to stay in cache."""

_threads = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_pool = ThreadPoolExecutor(_threads, thread_name_prefix="comitia-pass")


def threads() -> int:
    return _threads


def set_threads(count: int) -> None:
    global _threads, _pool
    _pool.shutdown()
    _threads, _pool = count, ThreadPoolExecutor(count, thread_name_prefix="comitia-pass")


def row_blocks(rows: int, work_per_row: int) -> list[slice]:
    step = max(1, BLOCK_WORK // max(1, work_per_row))
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]


def shares(items: int, work: int) -> list[slice]:
    """One range of `items` a thread, or a single range when the work is small."""
    parts = max(1, min(_threads, items, work // BLOCK_WORK))
    return [slice(items * part // parts, items * (part + 1) // parts) for part in range(parts)]


def run(task: Callable[[Item], Value], items: Sequence[Item]) -> list[Value]:
    """`task` on every item, in order. A task that calls this again stays on its own thread."""
    if len(items) < 2 or threading.current_thread().name.startswith("comitia-pass"):
        return [task(item) for item in items]
    return list(_pool.map(task, items))
