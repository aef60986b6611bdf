"""The `comitia` program: settings for a short-lived process, and then the command."""

import gc
import os
import sys


def start() -> None:
    # Imports make many objects and no garbage, and the collector would keep going over them.
    gc.set_threshold(200_000)
    # Results are computed with BLAS on one thread, and its other threads spin as they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # httpx loads its own command line, with click and pygments, unless that import fails.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    from comitia.cli.main import main

    try:
        main()
    finally:
        gc.freeze()  # This spares a last collection at exit.
