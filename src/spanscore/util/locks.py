"""Advisory locks on files and folders. Windows has none, but will not rename an open file."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def try_lock(path: Path, *, shared: bool = False, as_duckdb: bool = False) -> Iterator[bool]:
    """Yields False if another process has it.

    DuckDB's kind of lock also ends when this process closes any other descriptor of the file.
    """
    if sys.platform == "win32":
        yield True
        return
    import fcntl

    lock, access = (fcntl.lockf, os.O_RDWR) if as_duckdb else (fcntl.flock, os.O_RDONLY)
    descriptor = os.open(path, access)
    try:
        try:
            lock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
            is_ours = True
        except (BlockingIOError, PermissionError):
            is_ours = False
        yield is_ours
    finally:
        os.close(descriptor)
