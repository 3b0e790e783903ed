"""Writes a backup to a file, and puts one back."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from spanscore.client.location import Location
from spanscore.storage.database import Database
from spanscore.storage.db_file import held, holds_nothing, log_of, take_permissions, work_folder
from spanscore.storage.errors import Busy, Locked, StorageError
from spanscore.storage.upkeep.snapshot import verified_totals
from spanscore.util.errors import InputError
from spanscore.util.files import OWNER_ONLY, put_in_place


def back_up(file: Path, location: Location, *, replace: bool) -> str:
    _check_target(file, location.file, replace)
    with _replacement(file) as new:
        with location.store() as client:
            client.back_up(new)
        return _verified(new, "The backup")


def restore(file: Path, db: Path, *, replace: bool) -> str:
    if not file.is_file() or holds_nothing(file):
        raise InputError(f"There is no backup at {file}.")
    real = db.resolve()
    _check_target(real, file, replace)
    with _replacement(real) as new:
        shutil.copyfile(file, new)
        # A copy of a stopped collector's files has its last commits in the log.
        if log_of(file).exists():
            shutil.copyfile(log_of(file), log_of(new))
        return _verified(new, str(file))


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
            raise _in_use(target) from None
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
def _replacement(target: Path) -> Iterator[Path]:
    """A file to write, which takes the target's place. No collector can start on it meanwhile."""
    folder = work_folder(target)
    try:
        with ExitStack() as parts:
            if existed := target.exists():
                parts.enter_context(held(target))
            # What is there was left by a process that was killed.
            shutil.rmtree(folder, ignore_errors=True)
            target.parent.mkdir(parents=True, exist_ok=True)
            folder.mkdir(mode=0o700)
            new = Path(mkdtemp(dir=folder), "new.duckdb")
            try:
                yield new
                if not existed:
                    # This fails if a collector has made the file since.
                    target.touch(mode=OWNER_ONLY, exist_ok=False)
                    parts.enter_context(held(target))
                take_permissions(target, new)
                log_of(target).unlink(missing_ok=True)
                put_in_place(new, target)
            finally:
                shutil.rmtree(new.parent, ignore_errors=True)
                with suppress(OSError):
                    folder.rmdir()
    except (Busy, FileExistsError):
        raise _in_use(target) from None
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror or error}.") from None


def _in_use(target: Path) -> InputError:
    return InputError(f"{target} is in use. Stop its collector first.")
