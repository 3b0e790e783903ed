"""Compaction and backups, each from a snapshot that is made beside the database."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from spanscore.service.store import Store
from spanscore.storage.errors import Busy
from spanscore.storage.upkeep.snapshot import copy_of, take_over

# With fewer new rows than this, the last round is short enough to make senders wait for it.
_FEW_ROWS = 5000
_MOST_ROUNDS = 5
_PATIENCE_SECONDS = 60


def compact(store: Store) -> None:
    database = store.database
    with store.upkeep, database.scratch() as folder, copy_of(database, folder) as copy:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            for _ in range(_MOST_ROUNDS):
                copy.checkpoint()
                if copy.catch_up() < _FEW_ROWS:
                    break
            try:
                with store.writer.paused():
                    copy.catch_up()
                    return take_over(database, copy)
            except Busy as error:
                if time.monotonic() > deadline:
                    raise Busy(f"The file was not compacted: {error}. Try again later.") from None
                time.sleep(1)


@contextmanager
def snapshot(store: Store) -> Iterator[Path]:
    """A file with all that had been acknowledged when this was called."""
    with store.database.scratch() as folder:
        with store.upkeep, copy_of(store.database, folder) as copy:
            copy.checkpoint()
        yield copy.path
