"""A collector without its transports: a store, and the scoring loop."""

from contextlib import ExitStack
from pathlib import Path

from prometheus_client import CollectorRegistry

from spanscore.collector.scoring.loop import Scoring
from spanscore.collector.settings import Settings
from spanscore.collector.store import Store
from spanscore.storage.query import Queries
from spanscore.storage.rehearsal import Rehearsals


class Collector(Store):
    def __init__(self, path: Path, settings: Settings) -> None:
        self.rules = settings.rules(path)
        # What /metrics shows.
        self.metrics = CollectorRegistry()
        super().__init__(path, settings)

    def _start(self, parts: ExitStack) -> None:
        seconds = self.settings.limits.query_seconds
        rehearsals = Rehearsals(seconds)
        parts.callback(rehearsals.close)
        self.queries = Queries(self.database, seconds, rehearsals)
        self.scoring = Scoring(self.database, self.writer, self.settings)
        parts.callback(self.scoring.close)
