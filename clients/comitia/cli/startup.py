"""The `comitia` program: settings for a short-lived process, and then the command."""

import gc
import os

from comitia.cli.imports import spare_httpx_commands


def start() -> None:
    # Imports make many objects and no garbage, and the collector would keep going over them.
    gc.set_threshold(200_000)
    # Results are computed with BLAS on one thread, and its other threads spin as they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    spare_httpx_commands()
    from comitia.cli.main import main

    try:
        main()
    finally:
        gc.freeze()  # This spares a last collection at exit.
