"""On a small file most of a command's time goes on imports. This cuts those that it cannot use."""

import gc
import os
import sys

from comitia.tables.absent import Absent


def start() -> None:
    """The `comitia` program."""
    # Imports make many objects and no garbage, and the collector would keep going over them.
    gc.set_threshold(200_000)
    # Results are computed with BLAS on one thread, and its other threads spin as they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # httpx loads its own command line, with click and pygments, if it can.
    sys.meta_path.insert(0, Absent("httpx._main"))
    from comitia.cli.main import main

    try:
        main()
    finally:
        gc.freeze()  # Spares a last collection at exit.


def spare_pandas() -> None:
    """pyarrow would import pandas, if installed, only to see whether its first list is a Series."""
    import pyarrow as pa

    sys.meta_path.insert(0, absent := Absent("pandas"))
    try:
        pa.array([0]).to_numpy()
    finally:
        sys.meta_path.remove(absent)
