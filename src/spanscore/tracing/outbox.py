"""Posts feedback from a thread of its own, so that a collector that is away stalls nobody."""

import atexit
import json
import logging
import os
import ssl
import threading
from collections import deque
from collections.abc import Mapping
from itertools import islice, takewhile
from typing import NamedTuple

import httpx2
from opentelemetry.instrumentation.utils import suppress_instrumentation

from spanscore.util.http import bearer, direct_client

log = logging.getLogger("spanscore")

_MOST_WAITING = 10_000
_BATCH = 100
_TIMEOUT_SECONDS = 5
_RETRY_SECONDS = (0.5, 1, 2, 4, 8, 15, 30)
_EXIT_SECONDS = 2

Item = Mapping[str, object]


class Endpoint(NamedTuple):
    url: str
    token: str | None


class Outbox:
    def __init__(self) -> None:
        self._waiting: deque[tuple[Endpoint, Item]] = deque()
        self._changed = threading.Condition()
        self._exiting = threading.Event()
        self._thread: threading.Thread | None = None

    def put(self, endpoint: Endpoint, item: Item) -> None:
        with self._changed:
            if len(self._waiting) >= _MOST_WAITING:
                raise OverflowError(f"{_MOST_WAITING:,} are already waiting for {endpoint.url}")
            if self._thread is None:
                thread = threading.Thread(target=self._run, name="spanscore-feedback", daemon=True)
                thread.start()
                self._thread = thread
            self._waiting.append((endpoint, item))
            self._changed.notify_all()

    def close(self) -> None:
        """Gives what is waiting one more try, briefly."""
        self._exiting.set()
        with self._changed:
            if not self._changed.wait_for(lambda: not self._waiting, _EXIT_SECONDS):
                log.warning("spanscore.feedback() left %d unsent at exit.", len(self._waiting))

    def _run(self) -> None:
        while True:
            endpoint, items = self._next_batch()
            if fault := self._send(endpoint, items):
                log.warning("spanscore.feedback() lost %d: %s %s", len(items), endpoint.url, fault)
            with self._changed:
                for _ in items:
                    self._waiting.popleft()
                self._changed.notify_all()

    def _next_batch(self) -> tuple[Endpoint, list[Item]]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting)
            endpoint = self._waiting[0][0]
            alike = takewhile(lambda entry: entry[0] == endpoint, self._waiting)
            return endpoint, [item for _, item in islice(alike, _BATCH)]

    def _send(self, endpoint: Endpoint, items: list[Item]) -> str | None:
        """What went wrong in the end, if anything. Sending a label twice does no harm."""
        pauses = iter(_RETRY_SECONDS)
        while True:
            is_last = self._exiting.is_set()
            try:
                reply = _post(endpoint, items)
            except (httpx2.NetworkError, httpx2.TimeoutException, OSError) as error:
                fault = f"cannot be reached: {error}"
            except (httpx2.HTTPError, httpx2.InvalidURL, ValueError):
                return "is not a collector's HTTP port. Give feedback() its url."
            else:
                if reply.status_code == 200:
                    return None
                fault = f"answered {reply.status_code}: {reply.text[:300]}"
                if reply.status_code < 500 and reply.status_code != 429:
                    return fault
            if is_last or (pause := next(pauses, None)) is None:
                return fault
            self._exiting.wait(pause)


def _post(endpoint: Endpoint, items: list[Item]) -> httpx2.Response:
    trust = ssl.create_default_context(cafile=os.getenv("OTEL_EXPORTER_OTLP_CERTIFICATE"))
    headers = {"Content-Type": "application/json", **bearer(endpoint.token)}
    # OpenTelemetry's HTTP instrumentations would otherwise make a trace of every thumb.
    with suppress_instrumentation(), direct_client(_TIMEOUT_SECONDS, trust) as http:
        return http.post(f"{endpoint.url}/api/feedback", content=json.dumps(items), headers=headers)


_by_process: dict[int, Outbox] = {}


def outbox() -> Outbox:
    """A forked process has its parent's outbox but not its thread, and so needs its own."""
    return _by_process.get(os.getpid()) or _by_process.setdefault(os.getpid(), Outbox())


atexit.register(lambda: outbox().close())
