"""Room on a disk: finding that there is none, and keeping enough to erase with."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from comitia_service.runtime.folder import RESERVE_FILE, full_disk_as_error

_RESERVE_BYTES = 4 * 2**20
_PROBE_BYTES = 2**16


def try_writing(folder: Path) -> None:
    """The free space that a file system reports leaves out quotas and read-only mounts."""
    with full_disk_as_error(), tempfile.TemporaryFile(dir=folder) as file:
        file.write(bytes(_PROBE_BYTES))


class Reserve:
    """A file that holds room for SQLite, which cannot delete a row without writing its journal."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / RESERVE_FILE
        self._lock = threading.RLock()

    def fill(self) -> None:
        """Take as much of the room as there is."""
        with self._lock, suppress(OSError), self._path.open("ab", buffering=0) as file:
            file.write(bytes(max(0, _RESERVE_BYTES - file.tell())))

    @contextmanager
    def lent(self) -> Iterator[None]:
        with self._lock:
            self._path.unlink(missing_ok=True)
            try:
                yield
            finally:
                self.fill()
