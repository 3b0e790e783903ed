"""Runs users' SQL within limits on time, memory and the size of the result."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

import duckdb
from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.database import Database
from spanscore.storage.errors import QueryError, QueryTooLarge, StorageError
from spanscore.storage.query import read_only
from spanscore.storage.query.memory_growth import MemoryGrowth
from spanscore.storage.query.plan_check import PlanChecker
from spanscore.storage.query.process_memory import growth_limited
from spanscore.storage.query.result import MAX_BYTES, MAX_ROWS, QueryResult, fetch, query_error

__all__ = ["MAX_BYTES", "MAX_ROWS", "THREAD", "UNHURRIED_SECONDS", "Queries", "QueryResult"]

Result = TypeVar("Result")

DEFAULT_SECONDS = 30.0
# With no ingest to protect, a query may take its time.
UNHURRIED_SECONDS = 3600
THREAD = "query"
_AT_ONCE = 4
# DuckDB may give up on the whole database when a query runs it out of memory.
_MEMORY_SHARE = 0.6
# Past this share, a query's sorts, joins and aggregates go on disk.
_SPILLING_SHARE = 0.2
_WATCH_SECONDS = 0.02
# Left for ingest above DuckDB's own limit.
_HEADROOM_MB = 1024
_NEEDS_LESS = "Narrow it by start_time, or raise memory_mb under [limits]."


@dataclass
class _Running:
    result: Future[Any] = field(default_factory=Future)
    cursor: Cursor | None = None


class Queries:
    def __init__(
        self,
        database: Database,
        seconds: float = DEFAULT_SECONDS,
        plan_checker: PlanChecker | None = None,
    ) -> None:
        self._database, self._seconds, self._plan_checker = database, seconds, plan_checker
        self._places = threading.Semaphore(_AT_ONCE)

    def run(self, sql: str, most_rows: int = MAX_ROWS, *, as_json: bool = False) -> QueryResult:
        return self.guarded(sql, lambda cursor: fetch(cursor, sql, most_rows, as_json=as_json))

    def guarded(
        self, sql: str, work: Callable[[Cursor], Result], cancelled: threading.Event | None = None
    ) -> Result:
        """Checks `sql`, and lets `work` run it. Work that can be cancelled may take its time."""
        if not self._places.acquire(timeout=self._seconds):
            raise StorageError(f"{_AT_ONCE} queries are running already. Try again shortly.")
        try:
            if self._plan_checker:
                self._plan_checker.check(sql)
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
        growth = MemoryGrowth(self._database)
        while not wait([running.result], _WATCH_SECONDS).done:
            if cancelled and cancelled.is_set():
                raise QueryError("The query was cancelled.")
            if time.monotonic() > deadline:
                raise QueryError(
                    f"The query was stopped after {seconds:g} s. Narrow it by start_time, "
                    "or raise query_seconds under [limits]."
                )
            if growth.megabytes() > allowed:
                raise QueryTooLarge(
                    f"The query was stopped at {allowed:.0f} MB of memory. {_NEEDS_LESS}"
                )

    def _execute(self, sql: str, work: Callable[[Cursor], Any], running: _Running) -> None:
        allowed = self._database.memory_mb + _HEADROOM_MB
        try:
            with growth_limited(allowed), self._database.cursor() as cursor:
                running.cursor = cursor
                try:
                    read_only.check(cursor, sql)
                    spill_mb = round(self._database.memory_mb * _SPILLING_SHARE)
                    cursor.execute(f"SET operator_memory_limit = '{spill_mb}MiB'")
                    cursor.execute("BEGIN TRANSACTION READ ONLY")
                    result = work(cursor)
                except (duckdb.FatalException, duckdb.InternalException):
                    raise
                except (duckdb.OutOfMemoryException, MemoryError):
                    raise QueryTooLarge(f"The query ran out of memory. {_NEEDS_LESS}") from None
                except duckdb.Error as error:
                    raise query_error(error) from None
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
