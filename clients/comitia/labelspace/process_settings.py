"""Settings of the whole process that a computation needs, and gives back when it ends.

BLAS's thread count and Python's warning filters are shared by all threads. If each computation
saved and restored them by itself, two that overlap would restore each other's temporary values, and
the caller would be left with those. So overlapping computations share one loan, and the last of
them to end restores the caller's settings.
"""

import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController


class _Loan:
    """Changes to process-wide settings, undone when the last borrower has finished."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._borrowers = 0
        self._changes = ExitStack()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._end_in_child)

    @contextmanager
    def changing(self, change: Callable[[ExitStack], object]) -> Iterator[None]:
        """`change` makes the change, and puts what undoes it on the stack that it is given."""
        with self._lock:
            change(self._changes)
            self._borrowers += 1
        try:
            yield
        finally:
            with self._lock:
                self._borrowers = max(self._borrowers - 1, 0)
                if not self._borrowers:
                    self._changes.close()

    def _end_in_child(self) -> None:
        """A forked child has none of the borrowing threads, so nothing else would end the loan."""
        self._lock = threading.Lock()
        self._borrowers = 0
        self._changes.close()


_BLAS_THREADS = _Loan()
_WARNING_FILTERS = _Loan()


def single_threaded() -> AbstractContextManager[None]:
    """A context in which BLAS uses one thread, so that its sums are the same on any machine."""

    def limit(changes: ExitStack) -> None:
        changes.enter_context(_libraries().select(user_api="blas").limit(limits=1))

    return _BLAS_THREADS.changing(limit)


def single_threaded_openmp() -> Any:
    """The same for OpenMP, whose limit belongs to the thread that sets it and so needs no loan."""
    return _libraries().select(user_api="openmp").limit(limits=1)


def ignoring_warnings(message: str = "", module: str = "") -> AbstractContextManager[None]:
    """A context without the warnings whose message and module match these regular expressions."""

    def ignore(changes: ExitStack) -> None:
        changes.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", message, module=module)

    return _WARNING_FILTERS.changing(ignore)


def _libraries() -> Any:
    """Finding the loaded libraries takes milliseconds, so it is repeated only after an import."""
    return _libraries_among(len(sys.modules))


@lru_cache(1)
def _libraries_among(_module_count: int) -> Any:
    return ThreadpoolController()
