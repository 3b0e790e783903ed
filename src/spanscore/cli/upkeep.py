"""Writes a backup to a file, and puts one back."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from spanscore.client.location import Location
from spanscore.storage.database import Database
from spanscore.storage.db_file import holds_nothing, log_of
from spanscore.storage.errors import Locked, StorageError
from spanscore.storage.upkeep.snapshot import verified_totals
from spanscore.util.errors import InputError
from spanscore.util.files import put_in_place


def back_up(file: Path, location: Location, *, replace: bool) -> str:
    _check_target(file, location.file, replace)
    with _beside(file) as new:
        with location.store() as client:
            client.back_up(new)
        totals = _verified(new, "The backup")
        log_of(file).unlink(missing_ok=True)
        put_in_place(new, file)
    return totals


def restore(file: Path, db: Path, *, replace: bool) -> str:
    if not file.is_file() or holds_nothing(file):
        raise InputError(f"There is no backup at {file}.")
    real = db.resolve()
    _check_target(real, file, replace)
    with _beside(real) as new:
        shutil.copyfile(file, new)
        # A copy of a stopped collector's files has its last commits in the log.
        if log_of(file).exists():
            shutil.copyfile(log_of(file), log_of(new))
        totals = _verified(new, str(file))
        log_of(real).unlink(missing_ok=True)
        put_in_place(new, real)
    return totals


def _check_target(target: Path, source: Path, replace: bool) -> None:
    if target.resolve() == source.resolve():
        raise InputError(f"{target} is both the database and the backup. Name another file.")
    if target.is_dir():
        raise InputError(f"{target} is a folder. Name a file.")
    if target.exists() and not replace:
        raise InputError(f"{target} exists. Name another file, or pass --replace.")
    if target.exists():
        try:
            Database(target).close()
        except Locked:
            raise InputError(f"{target} is in use. Stop its collector first.") from None
        except StorageError:
            pass  # A damaged file is the usual reason to restore.


def _verified(path: Path, what: str) -> str:
    try:
        with Database(path) as database, database.cursor() as cursor:
            spans, traces = verified_totals(cursor)
    except StorageError as error:
        cause = str(error).replace(str(path), "it").removesuffix(" Choose another file with --db.")
        raise InputError(f"{what} cannot be used, and nothing was changed: {cause}") from None
    return f"{spans:,} spans in {traces:,} traces"


@contextmanager
def _beside(path: Path) -> Iterator[Path]:
    """A file from which one rename reaches `path`."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder:
            yield Path(folder, "new.duckdb")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
