"""Writing a file whole or not at all. Every file that the client writes is opened here."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def whole_file(path: Path, *, private: bool = False) -> Iterator[IO[bytes]]:
    """A draft beside `path`, which takes its place only when the block has ended without error.

    A private file may be read only by its owner. Any other keeps the permissions of the file that
    it replaces. A symbolic link stays, and its target is replaced.
    """
    with _naming(path):
        if _is_stream(path):
            with path.open("wb") as stream:
                yield stream
            return
        target = Path(os.path.realpath(path))
        with _draft_of(target, 0o600 if private else 0o666) as (draft, file):
            if target.exists() and not private:
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
            file.close()
            draft.replace(target)


def check_writable(path: Path) -> None:
    """Raise now the `OSError` that `whole_file` would raise at its start."""
    with _naming(path):
        if not _is_stream(path):
            with _draft_of(Path(os.path.realpath(path)), 0o600):
                pass


def _is_stream(path: Path) -> bool:
    """Whether the path is a pipe or a device, such as /dev/null, which must not be replaced."""
    return path.exists() and not (path.is_file() or path.is_dir())


@contextmanager
def _draft_of(target: Path, mode: int) -> Iterator[tuple[Path, IO[bytes]]]:
    if target.is_dir():
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
    if target.is_symlink():  # Only a loop of links is still a link once it has been resolved.
        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
    # Renaming asks only for the folder's permission, and would overrule a read-only file's.
    if target.exists() and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    draft = target.with_name(f".comitia-{secrets.token_hex(8)}")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield draft, file
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Make every error name the caller's file, where it would name the draft or no file at all."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
