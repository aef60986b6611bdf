"""Where a service leaves its first key and its addresses, for a client of the same user."""

import errno
import hashlib
import ipaddress
import os
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

KEY_FILE = "api-key"
ADDRESS_FILE = "address"
"""The service's own URLs, one a line. It holds a lock on this file for as long as it runs."""


def token_digest(token: str) -> str:
    """All that the service keeps of a key or token. It is too random to need a slow hash."""
    return hashlib.sha256(token.encode()).hexdigest()


def default_data_dir() -> Path:
    if folder := os.environ.get("COMITIA_DATA_DIR"):
        return Path(folder)
    return user_folder("XDG_DATA_HOME", ".local/share")


def user_folder(variable: str, below_home: str) -> Path:
    try:
        return Path(os.environ.get(variable) or Path.home() / below_home) / "comitia"
    except RuntimeError:  # A container may be given a user id that it does not know.
        raise OSError(errno.ENOENT, f"This user has no home folder, so set {variable}") from None


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def local_url() -> str | None:
    """The address of this user's service, if it is running."""
    return next(iter(_live_addresses()), None)


def local_key(url: str) -> str | None:
    """The key of this user's running service if `url` is that service's address, else None."""
    parts = urlsplit(url)
    if f"{parts.scheme}://{parts.netloc}".lower() in _live_addresses():
        with suppress(OSError):
            return (default_data_dir() / KEY_FILE).read_text().strip()
    return None


def _live_addresses() -> list[str]:
    if sys.platform == "win32":  # No service runs there.
        return []
    with suppress(OSError), (default_data_dir() / ADDRESS_FILE).open() as file:
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return file.read().split()
    # If there was a service it has ended, and anyone may be listening on its port by now.
    return []
