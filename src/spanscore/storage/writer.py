"""The one thread that writes. Deliveries that wait together are committed together."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from functools import partial

from duckdb import DuckDBPyConnection as Cursor

from spanscore.storage.database import Database
from spanscore.storage.errors import StorageError
from spanscore.storage.inbox import Inbox
from spanscore.storage.rows import Delivery
from spanscore.util.fair_lock import FairLock

Write = Callable[[Cursor], None]

# A commit's fixed cost is that of about this many records, so fewer wait a moment for company.
_FEW_RECORDS = 256
_GATHER_SECONDS = 0.025


class Writer:
    def __init__(self, database: Database) -> None:
        self._database = database
        with database.cursor() as cursor:
            self._inbox = Inbox(cursor)
        self._deliveries: list[tuple[Delivery, Future[None]]] = []
        self._writes: deque[tuple[Write, Future[None]]] = deque()
        self._ready = threading.Condition()
        self._closing = False
        self._senders = self._queued_records = 0
        self._writing = FairLock()
        # Rises with every attempt to store a delivery: even a failed one may have committed.
        self.attempts = 0
        self.seconds_storing = 0.0
        self._thread = threading.Thread(target=self._run, name="writer", daemon=True)
        self._thread.start()

    def deliver(self, delivery: Delivery) -> None:
        """Returns once the delivery is durable. Raises `StorageError` if it may not be."""
        self.submit(delivery).result()

    def submit(self, delivery: Delivery) -> Future[None]:
        def enqueue(done: Future[None]) -> None:
            self._deliveries.append((delivery, done))
            self._queued_records += len(delivery.spans) + len(delivery.logs)

        return self._queued(enqueue)

    def write(self, write: Write) -> None:
        """Run `write` in a transaction of its own."""
        self._queued(lambda done: self._writes.append((write, done))).result()

    def paused(self) -> AbstractContextManager[None]:
        """Inside this, nothing is written and the writer holds no cursor. Senders wait."""
        return self._writing.held()

    def close(self) -> None:
        """Finish what is queued, and stop."""
        with self._ready:
            self._closing = True
            self._ready.notify()
        self._thread.join()

    def _queued(self, enqueue: Callable[[Future[None]], None]) -> Future[None]:
        done: Future[None] = Future()
        # What is queued is written, even if its sender gives up.
        done.set_running_or_notify_cancel()
        with self._ready:
            if self._closing:
                done.set_exception(StorageError("the collector is stopping"))
            else:
                enqueue(done)
                if len(self._deliveries) <= 1 or self._has_gathered():
                    self._ready.notify()
        return done

    def _run(self) -> None:
        while self._write_next():
            pass

    def _write_next(self) -> bool:
        """A call of its own, so that no rows are held on to during the wait for the next."""
        with self._ready:
            self._ready.wait_for(lambda: self._deliveries or self._writes or self._closing)
            self._ready.wait_for(self._has_gathered, _GATHER_SECONDS)
            group, self._deliveries, self._queued_records = self._deliveries, [], 0
            write = self._writes.popleft() if self._writes else None
        if not group and not write:
            return False
        with self._writing.held():
            if group:
                began = time.monotonic()
                self._store(group)
                self.seconds_storing += time.monotonic() - began
            if write:
                _settle(write[1], self._commit(write[0]))
        return True

    def _has_gathered(self) -> bool:
        """A lone sender never waits. Many wait until most of those at the last commit are back."""
        most_are_back = len(self._deliveries) >= self._senders * 3 // 4
        enough = most_are_back or self._queued_records >= _FEW_RECORDS
        return enough or bool(self._writes) or self._closing

    def _store(self, group: list[tuple[Delivery, Future[None]]]) -> None:
        error = self._commit(partial(self._insert, [delivery for delivery, _ in group]))
        self.attempts += 1
        self._senders = len(group) + len(self._deliveries)
        for member in group:
            if error and len(group) > 1:
                # One sender's fault must not fail the others.
                self._store([member])
            else:
                _settle(member[1], error)

    def _insert(self, deliveries: list[Delivery], cursor: Cursor) -> None:
        sizes = [span.size for delivery in deliveries for span in delivery.spans]
        sizes += [log.size for delivery in deliveries for log in delivery.logs]
        self._database.memory_limit.fit_new(cursor, sizes)
        self._inbox.store(deliveries, cursor)

    def _commit(self, write: Write) -> Exception | None:
        try:
            # Closing the cursor rolls back a transaction that did not commit.
            with self._database.cursor() as cursor:
                cursor.begin()
                write(cursor)
                cursor.commit()
        except Exception as error:
            return error
        return None


def _settle(done: Future[None], error: Exception | None) -> None:
    if error:
        done.set_exception(error)
    else:
        done.set_result(None)
