"""Writes a file so that it appears whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from spanscore.errors import InputError


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path to write to, which becomes `target` unless the block raises."""
    if target.exists() and not target.is_file():
        raise InputError(f"{target} exists, and is not a file.")
    target.parent.mkdir(parents=True, exist_ok=True)
    unfinished = target.with_name(f".spanscore-{uuid4().hex[:12]}.tmp")
    try:
        yield unfinished
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)
