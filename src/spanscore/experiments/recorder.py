"""Stores a run as it goes. The file is held only while a batch is written."""

import base64
import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import ReadableSpan

from spanscore.api.experiments import experiment
from spanscore.comparisons.records import Record
from spanscore.experiments.run_store import RunStore
from spanscore.traces.jsontext import dumps
from spanscore.util.background import PeriodicTask

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 2
# A run that has been silent for four times as long is shown as interrupted.
_HEARTBEAT_SECONDS = 5
_BATCH_BYTES = 4 * 2**20
# With the rest of a batch, this stays under a collector's default limit on a request.
_MOST_TRACE_BYTES = 32 * 2**20


class Recorder:
    """A fault of storage never stops a run: rows wait, and are sent again."""

    def __init__(self, store: RunStore, heading: Callable[[str], Record]) -> None:
        self._store = store
        self._heading, self._status = heading, "running"
        self._waiting: deque[tuple[Record, list[ReadableSpan]]] = deque()
        self._saving = threading.Lock()
        self._saved_at = math.inf
        self.fault: str | None = None

    def add(self, row: Record, spans: Sequence[ReadableSpan]) -> None:
        self._waiting.append((row, list(spans)))

    @contextmanager
    def recording(self) -> Iterator[None]:
        saving = PeriodicTask("Storing the run", self._save_news, _PAUSE_SECONDS)
        saving.start()
        status = "interrupted"
        try:
            yield
            status = "finished"
        finally:
            saving.stopping.set()
            with self._saving:
                self._status = status
                self._save_last()

    def _save_news(self) -> None:
        with self._saving:
            is_due = self._waiting or time.monotonic() - self._saved_at > _HEARTBEAT_SECONDS
            if is_due and self._status == "running":
                self._save()

    def _save_last(self) -> None:
        try:
            self._save()
        except Exception as error:
            self.fault = str(error)
            log.warning("spanscore could not store the run: %s", error)

    def _save(self) -> None:
        left = len(self._waiting)
        with self._store.client() as client:
            while True:
                rows, spans = self._batch(left)
                left -= len(rows)
                run = self._heading("running" if left else self._status)
                client.call(experiment, {"run": run, "rows": rows, "spans": spans})
                for _ in rows:
                    self._waiting.popleft()
                self._saved_at = time.monotonic()
                if not left:
                    return

    def _batch(self, most: int) -> tuple[list[Record], str]:
        rows: list[Record] = []
        requests, size = [], 0
        while len(rows) < most and size < _BATCH_BYTES:
            row, spans = self._waiting[len(rows)]
            rows.append(row)
            requests.append(_encoded(spans))
            size += len(dumps(row)) + len(requests[-1])
        # Protobuf messages that are joined read as one.
        return rows, base64.b64encode(b"".join(requests)).decode()


def _encoded(spans: list[ReadableSpan]) -> bytes:
    """Of a trace that is too large or cannot be encoded, the root is kept."""
    for kept in (spans, [span for span in spans if not span.parent]):
        with suppress(ValueError):
            request: bytes = encode_spans(kept).SerializeToString()
            if len(request) <= _MOST_TRACE_BYTES:
                return request
    return b""
