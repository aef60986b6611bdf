"""BLAS on one thread: its sums then repeat exactly, and the cores are left to the passes."""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController

# Finding the loaded libraries takes milliseconds, which a small request would notice.
_libraries = cache(ThreadpoolController)


def single_threaded() -> AbstractContextManager[object]:
    limiter: AbstractContextManager[object] = _libraries().limit(limits=1, user_api="blas")
    return limiter
