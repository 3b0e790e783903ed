"""Deletes the oldest traces, to keep a database within an age and a size."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial

from duckdb import DuckDBPyConnection as Cursor

from spanscore.config.retention import Retention
from spanscore.service.store import Store
from spanscore.storage import journal
from spanscore.storage.monitors import alerts
from spanscore.storage.upkeep import retention
from spanscore.upkeep.compaction import compact
from spanscore.upkeep.deletion import TRACES_AT_ONCE, delete_chosen
from spanscore.util.background import PeriodicTask

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 60
# As shares of `max_size`: past the first, traces are deleted until the second is reached.
_FULL, _ROOMY = 0.9, 0.75
_MOST_ROUNDS = 4
TOO_FULL = (
    "The database is over max_size, and retention may delete no more of it: the rest is labelled, "
    "belongs to experiments, or has yet to be assembled, archived or taken by the back end."
)


@contextmanager
def run_retention(store: Store) -> Iterator[None]:
    policy = store.settings.retention
    warned = False

    def step() -> None:
        nonlocal warned
        prune(store, policy)
        too_full = is_too_full(store, policy)
        if too_full and not warned:
            log.warning(TOO_FULL)
        warned = too_full

    if policy.max_age is None and policy.max_size is None:
        yield
        return
    with closing(PeriodicTask("Retention", step, _PAUSE_SECONDS)) as work:
        work.start()
        yield


def prune(store: Store, policy: Retention, *, by_start: bool = False) -> Counter[str]:
    """Returns the rows deleted from each table. Unless `by_start`, age counts from arrival too."""
    deleted: Counter[str] = Counter()
    with store.upkeep:
        if policy.max_age is not None:
            before = datetime.now(UTC) - timedelta(seconds=policy.max_age)
            deleted += _delete_oldest(store, policy, before, float("inf"), by_start=by_start)
            with store.database.cursor() as cursor:
                spared = _spared(store, policy, cursor)
            store.writer.write(partial(retention.delete_strays, before, spared))
            store.writer.write(partial(alerts.expire, before))
        if policy.max_size is not None:
            deleted += _shrink(store, policy, policy.max_size)
    return deleted


def is_too_full(store: Store, policy: Retention) -> bool:
    return policy.max_size is not None and _usage(store, policy.max_size).live > policy.max_size


def _shrink(store: Store, policy: Retention, limit: int) -> Counter[str]:
    """DuckDB uses freed blocks again, so the file is rewritten only once it is over the limit."""
    deleted: Counter[str] = Counter()
    for _ in range(_MOST_ROUNDS):
        usage = _usage(store, limit)
        gone: Counter[str] = Counter()
        if usage.live > _FULL * limit:
            excess = usage.spans * (1 - _ROOMY * limit / usage.live)
            deleted += (gone := _delete_oldest(store, policy, None, excess))
            usage = _usage(store, limit)
        if usage.file > limit and usage.live <= _FULL * usage.file:
            compact(store)
        elif not gone:
            break
    return deleted


def _usage(store: Store, limit: int) -> retention.DiskUsage:
    path = store.database.path
    if (size := retention.file_bytes(path)) <= _FULL * limit:
        return retention.DiskUsage(size, size, 0)
    with store.writer.paused(), store.database.cursor() as cursor:
        retention.checkpoint(cursor)
        return retention.usage(cursor, path)


def _delete_oldest(
    store: Store,
    policy: Retention,
    before: datetime | None,
    spans: float,
    *,
    by_start: bool = False,
) -> Counter[str]:
    deleted: Counter[str] = Counter()

    def choose(cursor: Cursor) -> list[str]:
        chosen, room = [], spans - deleted["spans"]
        spared = _spared(store, policy, cursor)._replace(new_arrivals=not by_start)
        for trace_id, count in retention.oldest(cursor, spared, before, TRACES_AT_ONCE):
            if room > 0:
                chosen.append(trace_id)
                room -= count
        return chosen

    while gone := delete_chosen(store, choose, everywhere=False):
        deleted += gone
    return deleted


def _spared(store: Store, policy: Retention, cursor: Cursor) -> retention.Spared:
    readers = store.readers_to_wait_for(cursor)
    marks = [journal.mark(cursor, reader) or 0 for reader in readers]
    refused = policy.keep_refused and journal.FORWARD in readers
    names = [score.name for score in store.settings.score]
    return retention.Spared(
        policy.keep_labelled,
        policy.keep_experiments,
        refused,
        True,
        min(marks, default=None),
        names,
    )
