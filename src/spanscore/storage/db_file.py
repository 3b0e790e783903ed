"""Puts one database file in another's place, safely against a crash."""

import fcntl
import os
import shutil
from contextlib import suppress
from pathlib import Path

from spanscore.storage.errors import Busy, StorageError
from spanscore.util.files import put_in_place

_HEADER_BYTES = 3 * 4096


def replace_file(path: Path, new: Path) -> None:
    """One rename, so that a crash leaves the old file or the new one."""
    real = path.resolve()
    if any(log_of(file).exists() for file in (real, new)):
        raise StorageError(f"{path} could not be closed in full. Is the disk full?")
    with real.open("r+b") as old:
        try:
            fcntl.lockf(old, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            raise Busy(f"another process has opened {path}") from None
        shutil.copymode(real, new)
        status = real.stat()
        with suppress(PermissionError):
            os.chown(new, status.st_uid, status.st_gid)
        put_in_place(new, real)


def log_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.wal")


def holds_nothing(path: Path) -> bool:
    """Whether there is no file, or one with no more than DuckDB's headers. It takes no lock."""
    if not path.exists():
        return True
    is_bare = path.is_file() and path.stat().st_size <= _HEADER_BYTES
    return is_bare and not log_of(path.resolve()).exists()
