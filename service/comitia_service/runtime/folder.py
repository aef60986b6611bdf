"""The data folder: private to this user, and used by one service at a time."""

import errno
import fcntl
import os
import resource
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from comitia.protocol.errors import StorageFull
from comitia.protocol.keys import ADDRESS_FILE
from comitia_service.settings import CannotStart

SCRATCH = "comitia-scratch"
RESERVE_FILE = "reserve"


def keep_private(folder: Path) -> None:
    """Make `folder`, and whatever this process and its children write, for this user alone."""
    os.umask(0o077)
    # A core dump would hold labels.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        found = folder.stat()
        # A sticky folder such as /tmp is shared on purpose, and not ours to close.
        if found.st_mode & stat.S_ISVTX:
            raise CannotStart(f"{folder} is shared between users. Name a folder inside it.")
        # A container's volume seldom belongs to the user id that the container is given.
        if found.st_uid == os.getuid() or not folder.resolve().is_mount():
            folder.chmod(0o700)
    except OSError as error:
        raise CannotStart(f"Cannot use the data folder {folder}: {error.strerror}.") from None


@contextmanager
def occupy(folder: Path, urls: Sequence[str] = ()) -> Iterator[Path]:
    """Lock the folder, say where its service listens, and give an empty scratch folder."""
    keep_private(folder)
    with (folder / ADDRESS_FILE).open("a") as address:
        try:
            fcntl.flock(address, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CannotStart(
                f"Another Comitia process is using {folder}. Give this one its own --data-dir; "
                "replicas share PostgreSQL and a blob store, never a data folder."
            ) from None
        # Room is freed first, since a service has to start on a full disk to erase anything.
        address.truncate(0)
        scratch = folder.resolve() / SCRATCH
        shutil.rmtree(scratch, ignore_errors=True)
        (folder / RESERVE_FILE).unlink(missing_ok=True)
        scratch.mkdir()
        print(*urls, sep="\n", file=address, flush=True)
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def storage_full() -> StorageFull:
    return StorageFull(
        "storage_full",
        "The service's disk is full, and nothing was kept. Delete finished jobs or studies, or "
        "tell its operator.",
    )


@contextmanager
def full_disk_as_error() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise storage_full() from None
        raise
