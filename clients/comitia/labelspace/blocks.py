"""Blocks of rows, and the threads that work on them.

Blocks depend on the data alone, so that no result depends on the number of threads.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from comitia.labelspace.cgroups import cores

Item = TypeVar("Item")
Value = TypeVar("Value")

BLOCK_WORK = 2**21
"""The steps in one block: enough to hide a thread's wake-up, and few enough to stay in cache."""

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


def row_blocks(
    rows: int,
    work_per_row: int,
    *,
    block_work: int = BLOCK_WORK,
    block_rows: tuple[int, int] = (1, sys.maxsize),
) -> list[slice]:
    """Consecutive ranges of rows that each take about `block_work` steps.

    `block_rows` gives the fewest and the most rows that a block may have.
    """
    fewest, most = block_rows
    step = min(max(block_work // max(1, work_per_row), fewest), most)
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]


def shares(items: int, work: int) -> list[slice]:
    """One range of `items` for each thread, or a single range when the work is small."""
    parts = max(1, min(_threads, items, work // BLOCK_WORK))
    return [slice(items * part // parts, items * (part + 1) // parts) for part in range(parts)]


def stream(task: Callable[[Item], Value], items: Sequence[Item]) -> Iterator[Value]:
    """The result of `task` for each item, in order.

    A task that calls `stream` again stays on its own thread, because waiting for the pool from
    inside the pool could deadlock.
    """
    nested = threading.current_thread().name.startswith("comitia-pass")
    return map(task, items) if nested or len(items) < 2 else _pool.map(task, items)


def run(task: Callable[[Item], Value], items: Sequence[Item]) -> list[Value]:
    return list(stream(task, items))
