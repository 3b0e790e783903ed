"""Puts a file in place so that it appears whole or not at all, also after a crash."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from spanscore.util.errors import InputError

OWNER_ONLY = 0o600


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path to write to, which becomes `target` unless the block raises."""
    if target.exists() and not target.is_file():
        raise InputError(f"{target} exists, and is not a file.")
    target.parent.mkdir(parents=True, exist_ok=True)
    unfinished = target.with_name(f".spanscore-{uuid4().hex[:12]}.tmp")
    try:
        yield unfinished
        put_in_place(unfinished, target)
    finally:
        unfinished.unlink(missing_ok=True)


def put_in_place(new: Path, target: Path) -> None:
    sync(new)
    new.replace(target)
    sync(target.parent)


def sync(path: Path) -> None:
    """Makes a file's content, or a folder's list of names, durable."""
    if (is_windows := sys.platform == "win32") and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if is_windows else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
