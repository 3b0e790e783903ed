"""Posts feedback from a thread of its own, so that a collector that is away stalls nobody."""

import atexit
import http.client
import json
import logging
import os
import ssl
import threading
from collections import deque
from collections.abc import Mapping
from contextlib import closing
from itertools import islice, takewhile
from typing import NamedTuple
from urllib.parse import urlsplit

log = logging.getLogger("spanscore")

_MOST_WAITING = 10_000
_BATCH = 100
_TIMEOUT_SECONDS = 5
_RETRY_SECONDS = (0.5, 1, 2, 4, 8, 15, 30)
_EXIT_SECONDS = 2

Item = Mapping[str, object]


class Address(NamedTuple):
    url: str
    token: str | None


class Outbox:
    def __init__(self) -> None:
        self._waiting: deque[tuple[Address, Item]] = deque()
        self._changed = threading.Condition()
        self._exiting = threading.Event()
        self._thread: threading.Thread | None = None

    def put(self, address: Address, item: Item) -> None:
        with self._changed:
            if len(self._waiting) >= _MOST_WAITING:
                raise OverflowError(f"{_MOST_WAITING:,} are already waiting for {address.url}")
            if self._thread is None:
                thread = threading.Thread(target=self._run, name="spanscore-feedback", daemon=True)
                thread.start()
                self._thread = thread
            self._waiting.append((address, item))
            self._changed.notify_all()

    def close(self) -> None:
        """Gives what is waiting one more try, briefly."""
        self._exiting.set()
        with self._changed:
            if not self._changed.wait_for(lambda: not self._waiting, _EXIT_SECONDS):
                log.warning("spanscore.feedback() left %d unsent at exit.", len(self._waiting))

    def _run(self) -> None:
        while True:
            address, items = self._next_batch()
            if fault := self._send(address, items):
                log.warning("spanscore.feedback() lost %d: %s %s", len(items), address.url, fault)
            with self._changed:
                for _ in items:
                    self._waiting.popleft()
                self._changed.notify_all()

    def _next_batch(self) -> tuple[Address, list[Item]]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting)
            address = self._waiting[0][0]
            alike = takewhile(lambda entry: entry[0] == address, self._waiting)
            return address, [item for _, item in islice(alike, _BATCH)]

    def _send(self, address: Address, items: list[Item]) -> str | None:
        """What went wrong in the end, if anything. Sending a label twice does no harm."""
        pauses = iter(_RETRY_SECONDS)
        while True:
            is_last = self._exiting.is_set()
            try:
                status, reply = _post(address, items)
            except OSError as error:
                fault = f"cannot be reached: {error}"
            except (http.client.HTTPException, ValueError):
                return "is not a collector's HTTP port. Give feedback() its url."
            else:
                if status == 200:
                    return None
                fault = f"answered {status}: {reply[:300].decode(errors='replace')}"
                if status < 500 and status != 429:
                    return fault
            if is_last or (pause := next(pauses, None)) is None:
                return fault
            self._exiting.wait(pause)


def _post(address: Address, items: list[Item]) -> tuple[int, bytes]:
    # Tracers patch urllib and requests, and would make a trace of every thumb.
    url = urlsplit(address.url)
    connection = http.client.HTTPConnection(url.netloc, timeout=_TIMEOUT_SECONDS)
    if url.scheme == "https":
        trust = ssl.create_default_context(cafile=os.getenv("OTEL_EXPORTER_OTLP_CERTIFICATE"))
        connection = http.client.HTTPSConnection(
            url.netloc, timeout=_TIMEOUT_SECONDS, context=trust
        )
    headers = {"Content-Type": "application/json"}
    if address.token:
        headers["Authorization"] = f"Bearer {address.token}"
    with closing(connection):
        connection.request("POST", f"{url.path}/api/feedback", json.dumps(items).encode(), headers)
        response = connection.getresponse()
        return response.status, response.read(1000)


_by_process: dict[int, Outbox] = {}


def outbox() -> Outbox:
    """A forked process has its parent's outbox but not its thread, and so needs its own."""
    return _by_process.get(os.getpid()) or _by_process.setdefault(os.getpid(), Outbox())


atexit.register(lambda: outbox().close())
