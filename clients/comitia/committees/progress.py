"""scikit-learn's work on the shared threads, with a progress bar at a terminal."""

import warnings
from collections.abc import Callable, Sequence

from rich.console import Console
from rich.progress import track

from comitia.labelspace.blocks import Item, Value, single_threaded, stream


def spread(
    work: Callable[[Item], Value], items: Sequence[Item], title: str, *, progress: bool
) -> list[Value]:
    """Each item runs on one thread, inside and out, so no result depends on the core count."""

    def alone(item: Item) -> Value:
        with single_threaded("openmp"):  # This limit belongs to the thread that sets it.
            return work(item)

    console = Console(stderr=True)
    # A sample with fewer distinct rows than k still makes a good member.
    with single_threaded(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Number of distinct clusters")
        results = stream(alone, items)
        if progress and console.is_terminal:
            return list(track(results, title, len(items), console=console, transient=True))
        return list(results)
