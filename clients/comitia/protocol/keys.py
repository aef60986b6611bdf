"""Where a service leaves its first key and its addresses, for a client of the same user."""

import os
from pathlib import Path
from urllib.parse import urlsplit

KEY_FILE = "api-key"
ADDRESS_FILE = "address"
"""The service's own URLs, one a line. It holds a lock on this file for as long as it runs."""


def default_data_dir() -> Path:
    if folder := os.environ.get("COMITIA_DATA_DIR"):
        return Path(folder)
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "comitia"


def local_key(url: str) -> str | None:
    """The key of this user's running service if `url` is that service's address, else None."""
    folder = default_data_dir()
    parts = urlsplit(url)
    try:
        if f"{parts.scheme}://{parts.netloc}".lower() in _live_addresses(folder / ADDRESS_FILE):
            return (folder / KEY_FILE).read_text().strip()
    except OSError:
        pass
    return None


def _live_addresses(path: Path) -> list[str]:
    with path.open() as file:
        import fcntl  # The client also runs on Windows, where no service writes this file.

        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return file.read().split()
    # The service has ended, and anyone may be listening on its port by now.
    return []
