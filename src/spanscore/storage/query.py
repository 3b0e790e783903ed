"""Runs users' SQL within limits on time, memory and the size of the result."""

import json
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

import duckdb
import psutil
from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage import statement
from spanscore.storage.ceiling import growth_limited
from spanscore.storage.database import Database
from spanscore.storage.errors import QueryError, StorageError
from spanscore.storage.narrowing import narrowed
from spanscore.storage.rehearsal import Rehearsals
from spanscore.traces.jsontext import too_deep

Result = TypeVar("Result")

DEFAULT_SECONDS = 20.0
# With no ingest to protect, a query may take its time.
UNHURRIED_SECONDS = 3600
MAX_ROWS = 100_000
MAX_BYTES = 64 * 2**20
THREAD = "query"
_AT_ONCE = 4
# DuckDB may give up on the whole database when a query runs it out of memory.
_MEMORY_SHARE = 0.6
# Past this share, a query's sorts, joins and aggregates go on disk.
_SPILLING_SHARE = 0.2
_WATCH_SECONDS = 0.02
# Left for ingest above DuckDB's own limit.
_HEADROOM_MB = 1024
_MAX_DEPTH = 200
_NEEDS_LESS = "Narrow it by start_time, or raise memory_mb under [limits]."


@dataclass
class Table:
    columns: list[str]
    rows: list[list[Any]] = field(default_factory=list)
    # Says that rows were left out, and why.
    note: str | None = None


@dataclass
class _Running:
    result: Future[Any] = field(default_factory=Future)
    cursor: Cursor | None = None


class Queries:
    def __init__(
        self,
        database: Database,
        seconds: float = DEFAULT_SECONDS,
        rehearsals: Rehearsals | None = None,
    ) -> None:
        self._database, self._seconds, self._rehearsals = database, seconds, rehearsals
        self._places = threading.Semaphore(_AT_ONCE)

    def run(self, sql: str, most_rows: int = MAX_ROWS) -> Table:
        return self.guarded(sql, lambda cursor: _fetch(cursor, sql, most_rows))

    def guarded(
        self, sql: str, work: Callable[[Cursor], Result], cancelled: threading.Event | None = None
    ) -> Result:
        """Checks `sql`, and lets `work` run it. Work that can be cancelled may take its time."""
        if not self._places.acquire(timeout=self._seconds):
            raise StorageError(f"{_AT_ONCE} queries are running already. Try again shortly.")
        try:
            if self._rehearsals:
                self._rehearsals.check(sql)
        except BaseException:
            self._places.release()
            raise
        running = _Running()
        threading.Thread(
            target=self._execute, args=(sql, work, running), name=THREAD, daemon=True
        ).start()
        try:
            self._watch(running, cancelled)
        except BaseException:
            threading.Thread(target=_interrupt, args=(running,), name=THREAD, daemon=True).start()
            raise
        result: Result = running.result.result()
        return result

    def _watch(self, running: _Running, cancelled: threading.Event | None) -> None:
        seconds = max(self._seconds, UNHURRIED_SECONDS) if cancelled else self._seconds
        deadline = time.monotonic() + seconds
        allowed = self._database.memory_mb * _MEMORY_SHARE
        at_start = None
        while not wait([running.result], _WATCH_SECONDS).done:
            if cancelled and cancelled.is_set():
                raise QueryError("The query was cancelled.")
            if time.monotonic() > deadline:
                raise QueryError(
                    f"The query was stopped after {seconds:g} s. Narrow it by start_time, "
                    "or raise query_seconds under [limits]."
                )
            used = self._working_memory_mb()
            at_start = used if at_start is None else min(at_start, used)
            if used - at_start > allowed:
                raise QueryError(
                    f"The query was stopped at {allowed:.0f} MB of memory. {_NEEDS_LESS}"
                )

    def _working_memory_mb(self) -> float:
        """The process's memory, less what DuckDB frees or moves to disk when it must."""
        with self._database.cursor() as cursor:
            [(movable,)] = cursor.execute(
                "SELECT sum(memory_usage_bytes) FROM duckdb_memory() WHERE tag <> 'ALLOCATOR'"
            ).fetchall()
        return float(psutil.Process().memory_info().rss - movable) / 2**20

    def _execute(self, sql: str, work: Callable[[Cursor], Any], running: _Running) -> None:
        allowed = self._database.memory_mb + _HEADROOM_MB
        try:
            with growth_limited(allowed), self._database.cursor() as cursor:
                running.cursor = cursor
                try:
                    statement.check(cursor, sql)
                    spill_mb = round(self._database.memory_mb * _SPILLING_SHARE)
                    cursor.execute(f"SET operator_memory_limit = '{spill_mb}MiB'")
                    cursor.execute("BEGIN TRANSACTION READ ONLY")
                    result = work(cursor)
                except (duckdb.FatalException, duckdb.InternalException):
                    raise
                except (duckdb.OutOfMemoryException, MemoryError):
                    raise QueryError(f"The query ran out of memory. {_NEEDS_LESS}") from None
                except duckdb.Error as error:
                    raise QueryError(str(error)) from None
            running.result.set_result(result)
        except Exception as error:
            running.result.set_exception(error)
        finally:
            self._places.release()


def _interrupt(running: _Running) -> None:
    """An interrupt is lost if it falls between two statements, so it is repeated."""
    while not running.result.done():
        if running.cursor is not None:
            with suppress(duckdb.Error):
                running.cursor.interrupt()
        wait([running.result], _WATCH_SECONDS)


def _fetch(cursor: Cursor, sql: str, most_rows: int) -> Table:
    relation = cursor.sql(sql)
    table = Table(relation.columns)
    cells = ", ".join(_as_json(f"#{n}", str(kind)) for n, kind in enumerate(relation.types, 1))
    # An oversized row is dropped inside DuckDB, before Python makes copies of it.
    rows = cursor.execute(
        f"{narrowed(cursor, sql, most_rows + 1)} "
        f"SELECT CASE WHEN strlen(line) <= {MAX_BYTES} THEN line END "
        f"FROM (SELECT json_array({cells}) AS line FROM query(?) LIMIT {most_rows + 1})",
        [sql],
    )
    room = MAX_BYTES
    while (fetched := rows.fetchone()) is not None:
        [text] = fetched
        if text is None or (room := room - len(text)) < 0 or len(table.rows) == most_rows:
            table.note = (
                f"The result was cut at {len(table.rows):,} rows: the limits are {most_rows:,} "
                f"rows and {MAX_BYTES // 2**20} MiB. Use LIMIT and OFFSET, or fewer columns."
            )
            break
        table.rows.append(_row(text))
    return table


def _row(text: str) -> list[Any]:
    with suppress(ValueError, RecursionError):
        row: list[Any] = json.loads(text, parse_constant=str)
        if text.count("[") + text.count("{") <= _MAX_DEPTH or not too_deep(row, _MAX_DEPTH):
            return row
    raise QueryError(
        f"A value is not valid JSON, or is nested more than {_MAX_DEPTH} deep. Cast it to VARCHAR."
    )


def _as_json(column: str, kind: str) -> str:
    if kind.startswith("TIMESTAMP") and not kind.endswith("]"):
        return f"strftime({column}::TIMESTAMP, '%Y-%m-%dT%H:%M:%S.%fZ')"
    return column
