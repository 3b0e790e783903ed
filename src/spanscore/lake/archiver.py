"""Keeps the lake up to date with a collector."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from duckdb import DuckDBPyConnection as Cursor
from prometheus_client import Gauge

from spanscore.lake import compaction
from spanscore.lake.append import append
from spanscore.lake.core import Lake
from spanscore.lake.stores import FileStore, explained, open_store
from spanscore.service.collector import Collector
from spanscore.service.store import Store
from spanscore.storage import journal
from spanscore.storage.errors import StorageError
from spanscore.storage.formats import salt
from spanscore.storage.lake import extraction
from spanscore.storage.lake.local_query import lake_views
from spanscore.storage.lake.schema import ERASED, SUPERSEDED
from spanscore.util.background import PeriodicTask

_ENTRIES_AT_ONCE = 10_000
_SWEEP_SECONDS = 3600
_BUNDLES_AT_ONCE = 8
_SEARCHED = ("spans", "traces", ERASED, SUPERSEDED)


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
        self._store, self.uri = store, files.uri
        with store.database.cursor() as cursor:
            writer = hashlib.blake2b(salt(cursor), digest_size=4, person=b"lake").hexdigest()
        self._lake = Lake(files, scratch, writer)
        # As it is written, since a relative path must not begin a lake in each working folder.
        self._address = store.settings.lake.path if store.settings.lake else files.uri
        self._swept_at = -float("inf")

    def backlog(self) -> int:
        with self._store.database.cursor() as cursor:
            mark = journal.mark(cursor, journal.LAKE) or 0
            return journal.traces_after(cursor, mark, upgrades=True)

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

    def open(self, *, accept_another: bool = False) -> int:
        """Returns how far the journal is in the lake. Only a new `path` begins another lake."""
        log = self._lake.log
        with self._store.database.cursor() as cursor:
            known, mark = extraction.known_lake(cursor), journal.mark(cursor, journal.LAKE) or 0
        with explained(self._lake.store):
            log.refresh()
            is_same = known and log.version >= 0 and log.lake_id == known.id
            if known and known.address in (None, self._address) and not (is_same or accept_another):
                raise StorageError(
                    f"The lake that this collector archives to is not at {self.uri}. "
                    "Mount it or put it back; retention waits meanwhile. If it is gone for good, "
                    "run `spanscore lake sync --new`."
                )
            log.create_or_upgrade()
        # A lake that was restored from an older copy lacks some of what it was sent.
        if not (known and is_same) or log.version < (known.version or 0):
            self._set_mark(mark := 0)
        elif known.address != self._address:
            self._set_mark(mark)
        return mark

    def find(self, search: Callable[[Cursor], set[str]]) -> set[str]:
        """Runs `search` on the lake's views, a few bundles at a time."""
        self.open()
        lake, found = self._lake, set[str]()
        with explained(lake.store):
            bundles = [bundle for bundle in lake.bundles().values() if "spans" in bundle.parts]
            for start in range(0, len(bundles), _BUNDLES_AT_ONCE):
                with lake.folder() as folder:
                    parts = defaultdict(list)
                    for bundle in bundles[start : start + _BUNDLES_AT_ONCE]:
                        for part in bundle.parts.keys() & _SEARCHED:
                            parts[part].append(lake.store.fetch(bundle.parts[part].name, folder))
                    with lake_views(parts, folder, modest=True) as cursor:
                        found |= search(cursor)
        return found

    def _set_mark(self, position: int) -> None:
        lake = extraction.KnownLake(self._lake.log.lake_id, self._address, self._lake.log.version)
        self._store.writer.write(partial(extraction.set_mark, lake, position))

    def _archive(self) -> tuple[list[str], int, bool]:
        database, lake = self._store.database, self._lake
        mark = self.open()
        with database.cursor() as cursor:
            # No evaluator is waited for: a slow score comes again, in a newer copy of its trace.
            trace_ids, through = journal.scored_after(
                cursor, mark, [], _ENTRIES_AT_ONCE, upgrades=True
            )
            portions = extraction.portions(cursor, trace_ids)
        for portion in portions:
            with database.scratch() as folder:
                with database.cursor() as cursor:
                    extraction.copy_out(cursor, portion, folder)
                append(lake, folder)
        if through > mark:
            self._set_mark(through)
        return trace_ids, through, through - mark >= _ENTRIES_AT_ONCE

    def _tidy(self) -> bool:
        self._lake.log.checkpoint_if_due()
        if time.monotonic() - self._swept_at >= _SWEEP_SECONDS:
            self._swept_at = time.monotonic()
            compaction.sweep(self._lake)
        return compaction.merge_once(self._lake)
