"""Puts an export's files in place only once all of them have come."""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

from spanscore.export.parts import ExportFile
from spanscore.util.errors import InputError
from spanscore.util.files import put_in_place, replacing
from spanscore.util.locks import try_lock

_STAGING = ".spanscore-export"
# Under this ending, a reader of DIR/**/*.parquet sees no file that is still to be put in place.
_UNFINISHED = ".tmp"
_REPLACEABLE = re.compile(r"part-\d+\.(parquet|jsonl|csv)|\.DS_Store|Thumbs\.db")


def save_folders(files: Iterator[ExportFile], target: Path) -> None:
    """Each folder takes the place of that of an earlier export."""
    # A refusal comes in place of the first file, and then no folder is made.
    first = next(files)
    with _staging(target) as staging:
        for file in chain([first], files):
            path = staging / (file.name + _UNFINISHED)
            if not path.parent.exists():
                _check_replaceable(target / file.folder)
                path.parent.mkdir()
            _write([file], path)
        for folder in list(staging.iterdir()):
            for part in list(folder.iterdir()):
                put_in_place(part, part.with_suffix(""))
            with suppress(FileNotFoundError):
                (target / folder.name).rename(folder.with_suffix(".old"))
            folder.rename(target / folder.name)


def save_joined(files: Iterable[ExportFile], target: Path) -> None:
    with replacing(target) as unfinished:
        _write(files, unfinished)


def _write(files: Iterable[ExportFile], path: Path) -> None:
    with path.open("wb") as out:
        for file in files:
            shutil.copyfileobj(file.content, out)


def _check_replaceable(folder: Path) -> None:
    for entry in folder.iterdir() if folder.exists() else ():
        if not _REPLACEABLE.fullmatch(entry.name):
            raise InputError(
                f"{folder} would be replaced, but holds {entry.name!r}, which no export wrote. "
                "Move that, or export to another folder."
            )


@contextmanager
def _staging(target: Path) -> Iterator[Path]:
    target.mkdir(parents=True, exist_ok=True)
    staging = target / _STAGING
    with try_lock(target) as is_ours:
        if not is_ours:
            raise InputError(f"Another export is writing to {target}.")
        # With the lock in hand, whatever is there was left by an export that was killed.
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        try:
            yield staging
        finally:
            shutil.rmtree(staging, ignore_errors=True)
