"""One export from an open database, as a run of files, whether a server or a command holds it."""

import threading
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Literal, NamedTuple, Self

import duckdb
from pydantic import AwareDatetime, model_validator

from spanscore.storage.database import Database
from spanscore.storage.errors import StorageError
from spanscore.storage.export.views import Part, public_views, query_part, view_parts
from spanscore.storage.period import Period
from spanscore.storage.query.runner import Queries
from spanscore.util.config_types import StrictModel, suggestion
from spanscore.util.errors import InputError

# Of DuckDB's memory. A larger join goes on disk, and leaves the rest to ingest.
_SPILLING_SHARE = 0.2


class ExportRequest(StrictModel):
    """What to export."""

    format: Literal["parquet", "jsonl", "csv", "otlp"] = "parquet"
    views: list[str] = []
    sql: str | None = None
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.sql is not None and (self.views or self.since or self.until):
            raise ValueError("A query chooses its own views and times: put them in its SQL")
        if self.format == "otlp" and (self.views or self.sql is not None):
            raise ValueError("OTLP holds whole traces, not views or a query")
        if self.since and self.until and self.since >= self.until:
            raise ValueError("The time range is empty: since must be before until")
        return self


class ExportFile(NamedTuple):
    # Such as spans/part-00000.parquet.
    name: str
    # Closed once the next file is asked for.
    content: IO[bytes]
    size: int
    rows: int
    # Rows in the whole folder, where that is known.
    total: int | None

    @property
    def folder(self) -> str:
        return self.name.partition("/")[0]


class Export:
    def __init__(self, database: Database, queries: Queries, plan: ExportRequest) -> None:
        self._database, self._queries, self._plan = database, queries, plan
        self._cursor: duckdb.DuckDBPyConnection | None = None
        self.cancelled = threading.Event()

    def files(self) -> Generator[ExportFile, None, None]:
        numbers: Counter[str] = Counter()
        try:
            with self._database.scratch() as scratch, closing(self._parts(scratch)) as parts:
                for folder, (path, rows, total) in parts:
                    name = f"{folder}/part-{numbers[folder]:05}.{self._plan.format}"
                    numbers[folder] += 1
                    with path.open("rb") as content:
                        yield ExportFile(name, content, path.stat().st_size, rows, total)
                    path.unlink()
        except OSError as error:
            raise StorageError(f"The export cannot be staged: {error}") from None

    def cancel(self) -> None:
        """From another thread."""
        self.cancelled.set()
        if self._cursor is not None:
            with suppress(duckdb.Error):
                self._cursor.interrupt()

    def _parts(self, scratch: Path) -> Generator[tuple[str, Part], None, None]:
        """Each with its folder's name."""
        plan = self._plan
        if plan.sql is not None:
            yield "query", self._query(plan.sql, scratch)
        elif plan.format == "otlp":
            yield from (("spans", part) for part in self._otlp(scratch))
        else:
            yield from self._views(scratch)

    def _query(self, sql: str, scratch: Path) -> Part:
        write = partial(query_part, sql=sql, format=self._plan.format, folder=scratch)
        return self._queries.guarded(sql, write, self.cancelled)

    @contextmanager
    def _snapshot(self) -> Iterator[duckdb.DuckDBPyConnection]:
        """One transaction, so that all that is read shows the same moment."""
        with self._database.cursor() as cursor:
            self._cursor = cursor
            spill_mb = round(self._database.memory_mb * _SPILLING_SHARE)
            cursor.execute(f"SET operator_memory_limit = '{spill_mb}MiB'")
            cursor.execute("BEGIN TRANSACTION READ ONLY")
            yield cursor

    def _views(self, scratch: Path) -> Iterator[tuple[str, Part]]:
        plan = self._plan
        with self._snapshot() as cursor:
            known = public_views(cursor)
            for view in plan.views:
                if view not in known:
                    raise InputError(f"There is no view {view!r}. {suggestion(view, known)}")
            period = Period(plan.since, plan.until)
            for view in dict.fromkeys(plan.views or known):
                for part in view_parts(cursor, view, period, plan.format, scratch):
                    yield view, part

    def _otlp(self, scratch: Path) -> Iterator[Part]:
        """Parts that can be joined: each request follows its length."""
        from spanscore.export.otlp_file import otlp_requests

        path = scratch / "part"
        path.touch()
        yield Part(path, 0)
        for body, spans in otlp_requests(
            self._database, Period(self._plan.since, self._plan.until)
        ):
            path.write_bytes(len(body).to_bytes(4) + body)
            yield Part(path, spans)
