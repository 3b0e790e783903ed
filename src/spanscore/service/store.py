"""A database that is open for writing. It scores nothing."""

import threading
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path

from duckdb import DuckDBPyConnection as Cursor

from spanscore.collector.intake import Intake
from spanscore.collector.redaction import Redactor
from spanscore.config.file import Settings
from spanscore.service.reader import Reader
from spanscore.storage import journal
from spanscore.storage.database import Database
from spanscore.storage.formats import salt
from spanscore.storage.writer import Writer


class Store(Reader):
    def __init__(self, path: Path, settings: Settings) -> None:
        self.settings = settings
        # Held while traces are deleted or the file is copied, since the two must not overlap.
        self.upkeep = threading.RLock()
        with ExitStack() as parts:
            super().__init__(
                parts.enter_context(Database(path, memory_mb=settings.limits.memory_mb))
            )
            self.writer = Writer(self.database)
            parts.callback(self.writer.close)
            with self.database.cursor() as cursor:
                redactor = Redactor(settings.redact, salt(cursor))
            self.intake = Intake(self.writer, settings.limits, redactor)
            self._start(parts)
            self._parts = parts.pop_all()

    def __exit__(self, *_: object) -> None:
        self._parts.close()

    def assembly_paused(self) -> AbstractContextManager[object]:
        """Inside it, a trace can be deleted without a worker writing it back."""
        return nullcontext()

    def readers_to_wait_for(self, cursor: Cursor) -> set[str]:
        """Journal readers that must read a trace before retention deletes it.

        With no server, that is every reader that ever ran.
        """
        known = {r for r in (journal.FORWARD, journal.LAKE) if journal.mark(cursor, r) is not None}
        return known | ({journal.LAKE} if self.settings.lake else set())

    def _start(self, parts: ExitStack) -> None:
        """For a subclass's own parts."""
