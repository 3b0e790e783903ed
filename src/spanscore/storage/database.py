"""The open DuckDB file: locked down, and reopened if DuckDB gives up on it."""

import logging
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self
from uuid import uuid4

import duckdb
from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage import formats
from spanscore.storage.db_file import log_of, make_private, room_needed, work_folder
from spanscore.storage.errors import Busy, Locked, StorageError, first_line
from spanscore.storage.memory_limit import MemoryLimit
from spanscore.storage.quotes import literal

log = logging.getLogger(__name__)

DEFAULT_MEMORY_MB = 4096
_INTERRUPT_SECONDS = 1
_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    # With small row groups, this keeps a checkpoint's pause under a second.
    "checkpoint_threshold": "64MB",
    # Otherwise memory that DuckDB has freed stays with the process.
    "allocator_background_threads": True,
    "allocator_flush_threshold": "16MB",
    "allocator_bulk_deallocation_flush_threshold": "32MB",
}
ATTACH_OPTIONS = "ROW_GROUP_SIZE 16384, STORAGE_VERSION 'v2.0.0'"


class Database:
    def __init__(
        self, path: Path, *, read_only: bool = False, memory_mb: int = DEFAULT_MEMORY_MB
    ) -> None:
        self.path, self.memory_limit = path, MemoryLimit(memory_mb)
        self._file, self._read_only = path, read_only
        self._changed = threading.Condition()
        self._cursors: set[Cursor] = set()
        self._broken = self._closed = False
        self._scratch = (
            Path(tempfile.gettempdir(), f"spanscore-{uuid4().hex}")
            if read_only
            else work_folder(path)
        )
        try:
            self._connection: Cursor | None = self._open(first=True)
        except BaseException:
            if read_only:
                shutil.rmtree(self._scratch, ignore_errors=True)
            raise
        if not read_only:
            # With the file's lock in hand, whatever is there was left by a killed process.
            shutil.rmtree(self._scratch, ignore_errors=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def memory_mb(self) -> int:
        return self.memory_limit.megabytes

    @contextmanager
    def cursor(self) -> Iterator[Cursor]:
        """A cursor for one thread. DuckDB's errors leave it as `StorageError`."""
        cursor = None
        try:
            cursor = self._new_cursor()
            cursor.execute("USE store")
            yield cursor
        except duckdb.Error as error:
            self.note_failure(error)
            raise StorageError(self._cause(error)) from error
        finally:
            if cursor is not None:
                with self._changed:
                    cursor.close()
                    self._cursors.discard(cursor)
                    self._changed.notify_all()

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A new folder, and the only kind in which SQL may write, read or attach files."""
        self._scratch.mkdir(mode=0o700, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    @contextmanager
    def file_released(self) -> Iterator[None]:
        """Closes the file, so that another may take its place. New cursors wait until then."""
        with self._changed:
            if not self._changed.wait_for(lambda: not self._cursors, _INTERRUPT_SECONDS):
                raise Busy("a query or an export is running")
            self._disconnect()
            try:
                yield
            finally:
                # The next cursor tries again.
                with suppress(Locked):
                    self._connection = self._open(first=False)

    def note_failure(self, error: duckdb.Error) -> None:
        fatal = isinstance(error, duckdb.FatalException | duckdb.InternalException)
        if fatal or "invalidated" in str(error):
            self._broken = True

    def close(self) -> None:
        """A query that will not stop leaves the file open, with all commits in its log."""
        with self._changed, suppress(StorageError):
            self._closed = True
            self._disconnect()
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _new_cursor(self) -> Cursor:
        with self._changed:
            if self._broken and not self._closed:
                self._disconnect()
            if self._closed:
                raise StorageError("the database is closed")
            if self._connection is None:
                self._connection = self._open(first=False)
                log.warning("Reopened %s after a storage fault.", self.path)
            cursor = self._connection.cursor()
            self._cursors.add(cursor)
            return cursor

    def _disconnect(self) -> None:
        # The file's lock belongs to the process, so two instances must never overlap.
        connection, deadline = self._connection, time.monotonic() + _INTERRUPT_SECONDS
        while self._cursors and self._connection is connection:
            if time.monotonic() > deadline:
                raise StorageError("the database cannot be reopened until a query ends")
            for cursor in self._cursors:
                cursor.interrupt()
            self._changed.wait(0.1)
        if connection is not None and self._connection is connection:
            with suppress(duckdb.Error):
                connection.close()
            self._connection, self._broken = None, False

    def _open(self, *, first: bool) -> Cursor:
        if self.path.is_dir():
            raise StorageError(f"{self.path} is a folder. Give --db the path of a file.")
        if self._read_only and not self.path.exists():
            raise StorageError(f"There is no database at {self.path}. Name yours with --db.")
        try:
            version = 0
            if self.path.exists():
                # Looking first, read-only, leaves a file that we refuse untouched.
                with self._attached(read_only=True) as probe:
                    version = formats.stored_version(probe, self.path)
                    if self._read_only and not version:
                        raise formats.foreign(self.path)
                    if self._read_only and version < len(formats.MIGRATIONS):
                        self._file = self._copy()
            if self._read_only and version == len(formats.MIGRATIONS):
                connection, first = self._attached(read_only=True), False
            else:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                connection = self._attached(read_only=False)
            try:
                # Reopening writes nothing, so that a full disk can still be read.
                if first or version < len(formats.MIGRATIONS):
                    formats.migrate(connection, version)
                    make_private(self._file, is_new=version < len(formats.MIGRATIONS))
                self.memory_limit.fit_stored(connection)
                return _locked_down(connection)
            except duckdb.Error:
                connection.close()
                raise
        except (duckdb.Error, OSError) as error:
            raise self._explained(error) from error

    def _copy(self) -> Path:
        """To be migrated for a reader, since the file may be read-only or another release's."""
        copy, real = self._scratch / "migrated.duckdb", self.path.resolve()
        try:
            self._scratch.mkdir(mode=0o700, exist_ok=True)
            if log_of(real).exists():
                shutil.copyfile(log_of(real), log_of(copy))
            # Last, since closing the file drops this process's lock on it.
            return shutil.copyfile(real, copy)
        except OSError as error:
            raise StorageError(
                f"{self.path} has an older format, and cannot be copied to {self._scratch.parent} "
                f"for reading: {error.strerror}. `spanscore serve` migrates it in place."
            ) from error

    def _attached(self, *, read_only: bool) -> Cursor:
        path = str(self._file.absolute())
        settings: dict[str, str | int] = {
            # Until the size of the file's spans is known.
            "memory_limit": f"{self.memory_limit.most_mb}MiB",
            "threads": self.memory_limit.threads,
            "temp_directory": f"{path}.tmp",
        }
        connection = duckdb.connect(config=_SETTINGS | settings)
        try:
            options = "READ_ONLY" if read_only else ATTACH_OPTIONS
            connection.execute(
                f"ATTACH {literal(path)} AS store (TYPE duckdb, {options}); USE store"
            )
            connection.execute("SET allowed_directories = ?", [[str(self._scratch)]])
        except duckdb.Error:
            connection.close()
            raise
        return connection

    def _explained(self, error: Exception) -> StorageError:
        if re.search("set lock on file|used by another process", str(error)):
            holder = re.search(r"PID (\d+)", str(error))
            who = f"process {holder[1]}" if holder else "another process"
            return Locked(f"{self.path} is in use by {who}. Stop it, or choose another --db.")
        if "not a valid DuckDB database" in str(error):
            return formats.foreign(self.path)
        return StorageError(f"Cannot open {self.path}: {self._cause(error)}")

    def _cause(self, error: Exception) -> str:
        is_full = re.search("No space left|Disk quota|Disc quota|not enough space", str(error))
        return room_needed(self.path) if is_full and not self._read_only else first_line(error)


def empty_database() -> Cursor:
    """The tables and views, in memory."""
    connection = duckdb.connect(config=_SETTINGS | {"threads": 1})
    connection.execute(f"ATTACH ':memory:' AS store ({ATTACH_OPTIONS}); USE store")
    formats.migrate(connection, 0)
    return _locked_down(connection)


def _locked_down(connection: Cursor) -> Cursor:
    connection.execute(
        "SET GLOBAL TimeZone = 'UTC'; SET enable_external_access = false;"
        "SET allowed_configs = ['memory_limit', 'operator_memory_limit'];"
        "SET lock_configuration = true"
    )
    return connection
