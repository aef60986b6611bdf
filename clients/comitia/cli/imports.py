"""Sparing imports that a command never uses, since they take most of its time on a small file.

Only the `comitia` program calls these functions. The library leaves a caller's imports alone.
"""

import sys


def spare_httpx_commands() -> None:
    """httpx loads its own command line, with click and pygments, unless that import fails."""
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]


def spare_pandas() -> None:
    """pyarrow would import pandas, if installed, only to see whether its first list is a Series.

    It looks only once, so pandas is hidden for that one look.
    """
    import pyarrow as pa

    if "pandas" in sys.modules:
        return
    sys.modules["pandas"] = None  # type: ignore[assignment]
    try:
        pa.array([0]).to_numpy()
    finally:
        del sys.modules["pandas"]
