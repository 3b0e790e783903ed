"""An open database with its writer and its doorway. It scores nothing."""

import threading
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from typing import Self

from duckdb import DuckDBPyConnection as Cursor

from spanscore.collector.intake import Intake
from spanscore.collector.redaction import Redactor
from spanscore.collector.settings import Settings
from spanscore.storage import journal
from spanscore.storage.database import Database
from spanscore.storage.formats import salt
from spanscore.storage.query import UNHURRIED_SECONDS, Queries
from spanscore.storage.writer import Writer


class Store:
    def __init__(self, path: Path, settings: Settings) -> None:
        self.settings = settings
        # Held while traces are deleted or the file is copied, since the two must not overlap.
        self.upkeep = threading.RLock()
        with ExitStack() as parts:
            self.database = parts.enter_context(Database(path, memory_mb=settings.limits.memory_mb))
            self.writer = Writer(self.database)
            parts.callback(self.writer.close)
            redactor = None
            if settings.redact.presets or settings.redact.patterns:
                with self.database.cursor() as cursor:
                    redactor = Redactor(settings.redact, salt(cursor))
            self.intake = Intake(self.writer, settings.limits, redactor)
            self.queries = Queries(self.database, UNHURRIED_SECONDS)
            self._start(parts)
            self._parts = parts.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._parts.close()

    def assembly_paused(self) -> AbstractContextManager[object]:
        """Inside it, a trace can be deleted without a worker writing it back."""
        return nullcontext()

    def readers_to_wait_for(self, cursor: Cursor) -> set[str]:
        """Those that must have a trace before retention takes it. Here, any that ever ran."""
        known = {r for r in (journal.FORWARD, journal.LAKE) if journal.mark(cursor, r) is not None}
        return known | ({journal.LAKE} if self.settings.lake else set())

    def _start(self, parts: ExitStack) -> None:
        """For a subclass's own parts."""
