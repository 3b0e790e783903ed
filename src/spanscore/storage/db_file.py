"""Puts one database file in another's place, safely against a crash."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from spanscore.storage.errors import Busy, StorageError
from spanscore.util.files import OWNER_ONLY, put_in_place
from spanscore.util.locks import try_lock

_HEADER_BYTES = 3 * 4096
# Beside the log's content, a checkpoint rewrites each table's last blocks.
_CHECKPOINT_BYTES = 32 * 2**20


def replace_file(path: Path, new: Path) -> None:
    """One rename, so that a crash leaves the old file or the new one."""
    real = path.resolve()
    if any(log_of(file).exists() for file in (real, new)):
        raise StorageError(f"{path} could not be closed in full. Is the disk full?")
    with held(real):
        take_permissions(real, new)
        put_in_place(new, real)


@contextmanager
def held(path: Path) -> Iterator[None]:
    """Inside this, no other process can open the database. Raises `Busy` if one has."""
    with try_lock(path, as_duckdb=True) as is_ours:
        if not is_ours:
            raise Busy(f"another process has opened {path}")
        yield


def take_permissions(old: Path, new: Path) -> None:
    shutil.copymode(old, new)
    status = old.stat()
    if hasattr(os, "chown"):
        with suppress(PermissionError):
            os.chown(new, status.st_uid, status.st_gid)


def make_private(path: Path, *, is_new: bool) -> None:
    """An owner who shares the file afterwards keeps that choice."""
    with suppress(OSError):
        if is_new:
            path.chmod(OWNER_ONLY)
        shutil.copymode(path, log_of(path.resolve()))


def room_needed(path: Path) -> str:
    """What to do about a full disk."""
    needed = _CHECKPOINT_BYTES + 2 * log_bytes(path)
    return (
        f"The disk is full. Free {needed // 2**20:,} MiB beside {path}, or move it and its .wal "
        "file to a larger disk. Nothing is lost."
    )


def log_bytes(path: Path) -> int:
    try:
        return log_of(path.resolve()).stat().st_size
    except FileNotFoundError:
        return 0


def work_folder(path: Path) -> Path:
    """For unfinished copies. It is emptied whenever the database is opened for writing."""
    return Path(f"{path.absolute()}.work")


def log_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.wal")


def holds_nothing(path: Path) -> bool:
    """Whether there is no file, or one with no more than DuckDB's headers. It takes no lock."""
    if not path.exists():
        return True
    is_bare = path.is_file() and path.stat().st_size <= _HEADER_BYTES
    return is_bare and not log_of(path.resolve()).exists()
