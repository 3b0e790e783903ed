"""A collector without its transports: the database, the doorway and the scoring loop."""

from contextlib import ExitStack
from pathlib import Path
from typing import Self

from spanscore.collector.intake import Intake
from spanscore.collector.redaction import Redactor
from spanscore.collector.scoring.loop import Scoring
from spanscore.collector.settings import Settings
from spanscore.storage.database import Database
from spanscore.storage.formats import salt
from spanscore.storage.query import Queries
from spanscore.storage.rehearsal import Rehearsals
from spanscore.storage.writer import Writer


class Collector:
    def __init__(self, path: Path, settings: Settings) -> None:
        self.rules = settings.rules(path)
        limits = settings.limits
        with ExitStack() as parts:
            database = parts.enter_context(Database(path, memory_mb=limits.memory_mb))
            writer = Writer(database)
            parts.callback(writer.close)
            redactor = None
            if settings.redact.presets or settings.redact.patterns:
                with database.cursor() as cursor:
                    redactor = Redactor(settings.redact, salt(cursor))
            self.intake = Intake(writer, limits, redactor)
            rehearsals = Rehearsals(limits.query_seconds)
            parts.callback(rehearsals.close)
            self.queries = Queries(database, limits.query_seconds, rehearsals)
            self.scoring = Scoring(database, writer, settings)
            parts.callback(self.scoring.close)
            self._parts = parts.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._parts.close()
