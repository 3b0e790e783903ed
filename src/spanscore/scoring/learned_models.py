"""The learned models in use, which go to a worker with each job that needs one."""

from collections.abc import Collection

from duckdb import DuckDBPyConnection as Cursor

from spanscore.scoring.jobs import Job
from spanscore.storage import learning
from spanscore.storage.learning import LearnedModel


class LearnedModels:
    def __init__(self, names: set[str]) -> None:
        self._names = names
        self._read: dict[str, LearnedModel] = {}

    def fill_in(self, cursor: Cursor, jobs: Collection[Job]) -> None:
        """A model is read again when another is chosen, or when one of its cases was deleted."""
        needed = self._names.intersection(name for job in jobs for name in job.names)
        in_use = learning.in_use(cursor) if needed else {}
        for name in needed & in_use.keys():
            model = self._read.get(name)
            if not model or (model.number, len(model.cases)) != in_use[name]:
                self._read[name] = learning.read(cursor, name, in_use[name][0])
        for job in jobs:
            job.learned = {name: self._read[name] for name in job.names if name in self._read}
