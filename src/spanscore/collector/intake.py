"""The doorway that both transports use: a body goes in, and is durable when the call returns."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from spanscore.collector.limits import Limits
from spanscore.collector.otlp.from_json import from_json
from spanscore.collector.otlp.from_protobuf import from_protobuf
from spanscore.collector.otlp.signals import Signal
from spanscore.collector.otlp.to_rows import Redact, fingerprint, to_rows
from spanscore.storage.errors import StorageError
from spanscore.storage.rows import Delivery, RejectionRow
from spanscore.storage.writer import Writer

log = logging.getLogger(__name__)

RETRY_SECONDS = 1
_FAULT_SECONDS = 10

Hold = Callable[[int], None]


class Unavailable(Exception):
    """A passing fault. The sender should try again shortly."""


class Intake:
    def __init__(self, writer: Writer, limits: Limits, redact: Redact | None) -> None:
        self._writer, self.redact = writer, redact
        self.max_bytes = limits.request_mb * 2**20
        self._queue_bytes = limits.queue_mb * 2**20
        self._held = 0
        self._lock = threading.Lock()
        self._last_logged = self._last_failed = -float("inf")

    @property
    def is_failing(self) -> bool:
        return time.monotonic() - self._last_failed < _FAULT_SECONDS

    @contextmanager
    def place_in_queue(self) -> Iterator[Hold]:
        """Yields a function that counts a request's bytes. An empty queue takes any request."""
        own = 0

        def hold(size: int) -> None:
            nonlocal own
            with self._lock:
                if self._held > own and self._held + size > self._queue_bytes:
                    raise Unavailable("The queue is full. Try again shortly.")
                self._held, own = self._held + size, own + size

        try:
            yield hold
        finally:
            with self._lock:
                self._held -= own

    def export(self, signal: Signal, body: bytes, *, as_json: bool = False) -> Any:
        """The OTLP response. Raises `BadRequest` or `Unavailable`."""
        decoded = (from_json if as_json else from_protobuf)(signal, body)
        delivery = to_rows(signal, decoded, self.redact)
        if delivery.spans or delivery.logs or delivery.rejections:
            self.deliver(delivery)
        return _response(signal, delivery)

    def deliver(self, delivery: Delivery) -> None:
        try:
            self._writer.deliver(delivery)
        except StorageError as error:
            self._last_failed = time.monotonic()
            if self._last_failed - self._last_logged > _FAULT_SECONDS:
                self._last_logged = self._last_failed
                log.error("A write failed, and senders are asked to try again: %s", error)
            raise Unavailable(f"The write failed: {error}") from error
        self._last_failed = -float("inf")

    def note_refusal(self, signal: Signal, reason: str) -> None:
        """Python's exporters never show the reply, so it is kept for `spanscore doctor`."""
        minute = f"{signal.name} {reason[:40]} {time.time() // 60}".encode()
        row = RejectionRow(fingerprint(minute), signal.name, None, None, None, reason[:300])
        with suppress(Unavailable):
            self.deliver(Delivery(rejections=[row]))


def _response(signal: Signal, delivery: Delivery) -> Any:
    response = signal.response()
    if rejected := delivery.rejections:
        setattr(response.partial_success, f"rejected_{signal.records}", len(rejected))
        reasons = "; ".join(list(dict.fromkeys(row.reason for row in rejected))[:5])
        response.partial_success.error_message = f"Rejected {len(rejected)}: {reasons}."
    return response
