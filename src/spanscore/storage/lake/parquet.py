"""Writes and rewrites the lake's files, in a DuckDB of their own, apart from any database."""

import glob
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import duckdb
from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.errors import StorageError, first_line
from spanscore.storage.quotes import literal

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}
# One thread leaves the other cores to ingest, and keeps rows in order all the same.
_MODEST: dict[str, str | bool | int | float | list[str]] = {
    "threads": 1,
    "memory_limit": "2GiB",
    "preserve_insertion_order": False,
}
_OPTIONS = "COMPRESSION zstd, ROW_GROUP_SIZE_BYTES '32MB'"


class Written(NamedTuple):
    path: Path
    rows: int
    # Milliseconds: the first and last `start_time`. None if any row has none.
    first: int | None = None
    last: int | None = None
    last_end: int | None = None


@contextmanager
def workshop(folder: Path, *, modest: bool = True) -> Iterator[Cursor]:
    """What does not fit in memory spills into `folder`."""
    settings = _SETTINGS | {"temp_directory": str(folder / "spill")} | (_MODEST if modest else {})
    try:
        with duckdb.connect(config=settings) as connection:
            connection.execute("SET TimeZone = 'UTC'")
            yield connection
    except duckdb.Error as error:
        raise StorageError(first_line(error)) from error


def reading(paths: Iterable[Path]) -> str:
    names = ", ".join(literal(glob.escape(str(path))) for path in paths)
    return f"read_parquet([{names}], hive_partitioning = false, union_by_name = true)"


def write(cursor: Cursor, query: str, folder: Path) -> Written | None:
    """None if there are no rows."""
    path = folder / f"{uuid4().hex}.parquet"
    [(rows,)] = cursor.execute(f"COPY ({query}) TO {literal(path)} ({_OPTIONS})").fetchall()
    if not rows:
        return None
    [(dated, first, last, last_end)] = cursor.execute(f"""
        SELECT count(start_time), epoch_ms(min(start_time)), epoch_ms(max(start_time)),
            epoch_ms(max(end_time))
        FROM (FROM {reading([path])} UNION ALL BY NAME
            SELECT NULL::TIMESTAMPTZ AS start_time, NULL::TIMESTAMPTZ AS end_time)""").fetchall()
    return Written(path, rows, first, last, last_end) if dated == rows else Written(path, rows)


def rewrite(cursor: Cursor, paths: list[Path], struck: list[Path], folder: Path) -> Written | None:
    """Joins files of one part, without the rows that the files in `struck` list."""
    without = f"ANTI JOIN {reading(struck)} struck USING (row_id)" if struck else ""
    return write(cursor, f"FROM {reading(paths)} {without}", folder)
