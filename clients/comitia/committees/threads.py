"""Work spread over every core, with a progress bar at a terminal."""

import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import joblib
from rich.console import Console
from rich.progress import track
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")
Done = TypeVar("Done")


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def spread(
    work: Callable[[Task], Done], tasks: Sequence[Task], title: str, *, progress: bool
) -> list[Done]:
    """Each task runs on one thread, inside and out, so no result depends on the core count."""
    console = Console(stderr=True)
    pool = ThreadPoolExecutor(
        joblib.cpu_count(),
        # OpenMP's limit belongs to the thread that sets it.
        initializer=lambda: _libraries().select(user_api="openmp").limit(limits=1),
    )
    with _libraries().limit(limits=1, user_api="blas"), warnings.catch_warnings():
        # A sample with fewer distinct rows than k still makes a good member.
        warnings.simplefilter("ignore", ConvergenceWarning)
        try:
            results = pool.map(work, tasks)
            if progress and console.is_terminal:
                return list(track(results, title, len(tasks), console=console, transient=True))
            return list(results)
        finally:
            pool.shutdown(cancel_futures=True)
