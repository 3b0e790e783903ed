"""Keeps the lake up to date with a collector."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from prometheus_client import Gauge

from spanscore.lake import compaction
from spanscore.lake.append import append
from spanscore.lake.core import Lake
from spanscore.lake.stores import FileStore, explained, open_store
from spanscore.service.collector import Collector
from spanscore.service.store import Store
from spanscore.storage import journal
from spanscore.storage.formats import salt
from spanscore.storage.lake import extraction
from spanscore.util.background import PeriodicTask

_ENTRIES_AT_ONCE = 10_000
_SWEEP_SECONDS = 3600


@contextmanager
def run_archiver(collector: Collector) -> Iterator[None]:
    if not (settings := collector.settings.lake):
        yield
        return
    files = open_store(settings)
    with collector.database.scratch() as scratch:
        archiver = Archiver(collector, files, scratch)
        with closing(PeriodicTask("Archiving", archiver.step, settings.interval)) as work:
            gauge = partial(Gauge, namespace="spanscore_lake", registry=collector.metrics)
            gauge("backlog_traces", "Traces yet to be archived.").set_function(archiver.backlog)
            gauge("held_up", "1 while archiving fails.").set_function(lambda: bool(work.fault))
            work.start()
            yield


class Archiver:
    """The mark moves only after the lake's commit. What a crash repeats replaces its first copy."""

    def __init__(self, store: Store, files: FileStore, scratch: Path) -> None:
        self._store = store
        with store.database.cursor() as cursor:
            writer = hashlib.blake2b(salt(cursor), digest_size=4, person=b"lake").hexdigest()
        self._lake = Lake(files, scratch, writer)
        self._swept_at = -float("inf")

    def backlog(self) -> int:
        with self._store.database.cursor() as cursor:
            return journal.traces_after(cursor, journal.mark(cursor, journal.LAKE) or 0)

    def step(self) -> bool:
        """Returns whether more may be waiting."""
        with explained(self._lake.store):
            *_, full = self._archive()
            return self._tidy() or full

    def catch_up(self) -> int:
        """Archives all that has changed until now, and tidies. Returns the number of traces."""
        with self._store.database.cursor() as cursor:
            last = journal.last_position(cursor)
        archived: set[str] = set()
        with explained(self._lake.store):
            while True:
                trace_ids, through, full = self._archive()
                archived.update(trace_ids)
                if through >= last or not full:
                    break
            while self._tidy():
                pass
        return len(archived)

    def _archive(self) -> tuple[list[str], int, bool]:
        database, lake = self._store.database, self._lake
        lake.log.create_or_upgrade()
        set_mark = partial(extraction.set_mark, lake.log.lake_id)
        with database.cursor() as cursor:
            mark = extraction.mark_for(cursor, lake.log.lake_id)
        if mark is None:
            self._store.writer.write(partial(set_mark, mark := 0))
        with database.cursor() as cursor:
            # No evaluator is waited for: a slow score comes again, in a newer copy of its trace.
            trace_ids, through = journal.scored_after(cursor, mark, [], _ENTRIES_AT_ONCE)
            portions = extraction.portions(cursor, trace_ids)
        for portion in portions:
            with database.scratch() as folder:
                with database.cursor() as cursor:
                    extraction.copy_out(cursor, portion, folder)
                append(lake, folder)
        if through > mark:
            self._store.writer.write(partial(set_mark, through))
        return trace_ids, through, through - mark >= _ENTRIES_AT_ONCE

    def _tidy(self) -> bool:
        self._lake.log.checkpoint_if_due()
        if time.monotonic() - self._swept_at >= _SWEEP_SECONDS:
            self._swept_at = time.monotonic()
            compaction.sweep(self._lake)
        return compaction.merge_once(self._lake)
