"""Takes a request's body from HTTP or gRPC, and returns once its records are durable."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any

from spanscore.collector.agent_events import AgentTurns
from spanscore.collector.otlp.from_json import from_json
from spanscore.collector.otlp.from_protobuf import from_protobuf
from spanscore.collector.otlp.signals import LOGS, TRACES, Decoded, Signal
from spanscore.collector.otlp.to_rows import fingerprint, to_rows
from spanscore.collector.redaction import Redactor
from spanscore.config.limits import Limits
from spanscore.storage.errors import StorageError
from spanscore.storage.rows import Delivery, RejectionRow
from spanscore.storage.writer import Writer

log = logging.getLogger(__name__)

RETRY_SECONDS = 1
_FAULT_SECONDS = 10
_LIGHT_BYTES = 16 * 2**10
_DECODED_BYTES = 8 * 2**20

Hold = Callable[[int], None]


class Unavailable(Exception):
    """A passing fault. The sender should try again shortly."""


class Intake:
    def __init__(self, writer: Writer, limits: Limits, redact: Redactor) -> None:
        self._writer, self.redact = writer, redact
        self.max_bytes = limits.request_mb * 2**20
        self._queue_bytes = limits.queue_mb * 2**20
        self._turns = AgentTurns()
        self._held = 0
        self._lock = threading.Lock()
        self._room, self._decoded_bytes = threading.Condition(), 0
        # Records stored as "spans" or "logs", or "rejected"; requests "refused" or "unavailable".
        self.tally: Counter[str] = Counter()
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
                    self.tally["unavailable"] += 1
                    raise Unavailable("The queue is full. Try again shortly.")
                self._held, own = self._held + size, own + size

        try:
            yield hold
        finally:
            with self._lock:
                self._held -= own

    def export(
        self, signal: Signal, body: bytes, *, as_json: bool = False, is_import: bool = False
    ) -> Any:
        """The OTLP response. Raises `BadRequest` or `Unavailable`."""
        with self._decoding(len(body)):
            return self.begin_export(signal, body, as_json=as_json, is_import=is_import).result()

    def is_light(self, body: bytes) -> bool:
        """Whether decoding takes less time than handing the body to another thread."""
        return len(body) <= _LIGHT_BYTES and self.redact.is_quick

    def begin_export(
        self, signal: Signal, body: bytes, *, as_json: bool, is_import: bool
    ) -> Future[Any]:
        """As `export`, but returns once the body is decoded."""
        decoded = (from_json if as_json else from_protobuf)(signal, body)
        steps = self._turns.spans_for(decoded.request) if signal is LOGS else None
        delivery = to_rows(signal, decoded, self.redact, is_import=is_import)
        if steps is not None:
            delivery.spans += to_rows(TRACES, Decoded(steps, []), self.redact).spans
        return self._stored(delivery, _response(signal, delivery))

    def deliver(self, delivery: Delivery) -> None:
        self._stored(delivery, None).result()

    def note_refusal(self, signal: Signal, reason: str) -> None:
        """Python's exporters never show the reply, so it is kept for `spanscore doctor`."""
        minute = f"{signal.name} {reason[:40]} {time.time() // 60}".encode()
        row = RejectionRow(
            fingerprint(minute), signal.name, None, None, None, self.redact(reason)[:300]
        )
        self._count({"refused": 1})
        with suppress(StorageError):
            self._writer.deliver(Delivery(rejections=[row]))

    @contextmanager
    def _decoding(self, size: int) -> Iterator[None]:
        """Rows take several times their body's memory, so only so many bodies become rows."""
        with self._room:
            self._room.wait_for(lambda: self._decoded_bytes < _DECODED_BYTES)
            self._decoded_bytes += size
        try:
            yield
        finally:
            with self._room:
                self._decoded_bytes -= size
                self._room.notify_all()

    def _stored(self, delivery: Delivery, response: Any) -> Future[Any]:
        answer: Future[Any] = Future()
        answer.set_running_or_notify_cancel()
        counts = {"spans": len(delivery.spans), "logs": len(delivery.logs)}
        counts["rejected"] = len(delivery.rejections)

        def settle(written: Future[None]) -> None:
            if isinstance(error := written.exception(), StorageError):
                answer.set_exception(self._failure(error))
            elif error:
                answer.set_exception(error)
            else:
                self._last_failed = -float("inf")
                self._count(counts)
                answer.set_result(response)

        if delivery == Delivery():
            answer.set_result(response)
        else:
            self._writer.submit(delivery).add_done_callback(settle)
        return answer

    def _failure(self, error: StorageError) -> Unavailable:
        self._count({"unavailable": 1})
        self._last_failed = time.monotonic()
        if self._last_failed - self._last_logged > _FAULT_SECONDS:
            self._last_logged = self._last_failed
            log.error("A write failed, and senders are asked to try again: %s", error)
        return Unavailable(f"The write failed: {error}")

    def _count(self, counts: dict[str, int]) -> None:
        with self._lock:
            self.tally.update(counts)


def _response(signal: Signal, delivery: Delivery) -> Any:
    response = signal.response()
    if rejected := delivery.rejections:
        setattr(response.partial_success, f"rejected_{signal.records}", len(rejected))
        reasons = "; ".join(list(dict.fromkeys(row.reason for row in rejected))[:5])
        response.partial_success.error_message = f"Rejected {len(rejected)}: {reasons}."
    return response
