"""Whether the kernels are already compiled, answered without the cost of importing numba."""

import os
import sys
from pathlib import Path


def is_compiled() -> bool:
    """Look where numba keeps its cache. Only the start-up message depends on the answer."""
    source = Path(__file__).with_name("kernels.py")
    index = f"kernels.*.py{sys.version_info.major}{sys.version_info.minor}.nbi"
    if folder := os.environ.get("NUMBA_CACHE_DIR"):
        found = Path(folder).glob(f"labelspace_*/{index}")
    else:
        found = source.parent.glob(f"__pycache__/{index}")
    return any(path.stat().st_mtime >= source.stat().st_mtime for path in found)
