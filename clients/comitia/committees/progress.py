"""Work on the shared threads, with a progress bar at a terminal."""

from collections.abc import Callable, Sequence

from rich.console import Console
from rich.progress import track

from comitia.labelspace.blocks import Item, Value, stream
from comitia.labelspace.process_settings import (
    ignoring_warnings,
    single_threaded,
    single_threaded_openmp,
)


def in_parallel(
    work: Callable[[Item], Value], items: Sequence[Item], title: str, *, progress: bool
) -> list[Value]:
    """The result of `work` for each item, in order.

    BLAS and OpenMP run on one thread meanwhile, so that no result depends on the number of cores.
    """

    def alone(item: Item) -> Value:
        with single_threaded_openmp():
            return work(item)

    console = Console(stderr=True)
    # A sample with fewer distinct rows than k still makes a good member.
    with single_threaded(), ignoring_warnings("Number of distinct clusters"):
        results = stream(alone, items)
        if progress and console.is_terminal:
            return list(track(results, title, len(items), console=console, transient=True))
        return list(results)
