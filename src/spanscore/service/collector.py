"""A collector without its transports: a store, and the scoring loop."""

from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from duckdb import DuckDBPyConnection as Cursor
from prometheus_client import CollectorRegistry

from spanscore.config.file import Settings
from spanscore.learning.evaluator import Learned
from spanscore.scoring.loop import ScoringLoop
from spanscore.service.store import Store
from spanscore.storage import journal, learning
from spanscore.storage.learning import version_with
from spanscore.storage.query.plan_check import PlanChecker
from spanscore.storage.query.runner import Queries


class Collector(Store):
    def __init__(self, path: Path, settings: Settings) -> None:
        self.rules = settings.rules(path)
        self.versions: dict[str, str] = {}
        # What /metrics shows.
        self.metrics = CollectorRegistry()
        super().__init__(path, settings)

    def note_models(self) -> None:
        """A learned score's version names the model in use."""
        with self.database.cursor() as cursor:
            in_use = learning.in_use(cursor)
        for rule in self.rules:
            number, _ = in_use.get(rule.name, (None, 0))
            is_learned = isinstance(rule.evaluator, Learned)
            self.versions[rule.name] = version_with(rule.version, number if is_learned else None)

    def assembly_paused(self) -> AbstractContextManager[object]:
        return self.scoring.assembly_paused()

    def readers_to_wait_for(self, cursor: Cursor) -> set[str]:
        """Only the readers in use, so that one that was turned off does not block retention."""
        in_use = {journal.FORWARD: self.settings.forward, journal.LAKE: self.settings.lake}
        return {reader for reader, setting in in_use.items() if setting}

    def _start(self, parts: ExitStack) -> None:
        self.note_models()
        seconds = self.settings.limits.query_seconds
        plan_checker = PlanChecker(seconds)
        parts.callback(plan_checker.close)
        self.queries = Queries(self.database, seconds, plan_checker)
        self.scoring = ScoringLoop(self.database, self.writer, self.settings, self.rules)
        parts.callback(self.scoring.close)
