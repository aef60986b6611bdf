"""Where the compiled kernels are kept, answered without the cost of importing numba."""

import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

_VARIABLE = "NUMBA_CACHE_DIR"
_SOURCE = Path(__file__).with_name("kernels.py")


def is_compiled() -> bool:
    """Only the start-up message and the order in which workers start depend on the answer."""
    index = f"kernels.*.py{sys.version_info.major}{sys.version_info.minor}.nbi"
    folder = _writable_folder()
    found = [*folder.glob(index), *folder.glob(f"labelspace_*/{index}")] if folder else []
    return any(path.stat().st_mtime >= _SOURCE.stat().st_mtime for path in found)


def can_cache() -> bool:
    return _writable_folder() is not None


def cache_in(folder: Path) -> None:
    """Make child processes use `folder`, beginning with whatever a read-only cache holds.

    numba does not even read a cache that it cannot write.
    """
    if given := os.environ.get(_VARIABLE):
        for file in Path(given).glob("*/*.nb[ic]"):
            with suppress(OSError):  # Then that kernel is compiled again.
                (folder / file.parent.name).mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, folder / file.parent.name / file.name)
    os.environ[_VARIABLE] = str(folder)


def _writable_folder() -> Path | None:
    """The one that is named, or else the first of numba's own two that it would take."""
    home = "~/Library/Caches" if sys.platform == "darwin" else os.environ.get("XDG_CACHE_HOME")
    own = [str(_SOURCE.with_name("__pycache__")), f"{home or '~/.cache'}/numba"]
    for name in [given] if (given := os.environ.get(_VARIABLE)) else own:
        with suppress(OSError, RuntimeError):  # The second: this user has no home.
            folder = Path(name).expanduser()
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None
