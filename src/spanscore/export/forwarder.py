"""Sends each trace on once it is scored, and afterwards whatever is new about it."""

import logging
import random
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache, partial

import orjson
from prometheus_client import Gauge

from spanscore.collector.otlp.to_rows import fingerprint
from spanscore.export.backend import Backend, Refusal, Unreachable
from spanscore.export.record_batches import MOST_RECORDS, by_span, record_batches
from spanscore.export.result_formats import as_record, digest
from spanscore.service.collector import Collector
from spanscore.service.store import Store
from spanscore.storage import journal
from spanscore.storage.export import forwarded, trace_records
from spanscore.storage.export.forwarded import Sent
from spanscore.storage.export.trace_records import TraceHead
from spanscore.storage.export.whole_results import whole_results
from spanscore.storage.journal import FORWARD
from spanscore.storage.rows import Delivery, RejectionRow, WholeResult
from spanscore.util.background import PeriodicTask

log = logging.getLogger(__name__)

_TRACES_AT_ONCE = 500
_PAUSE_SECONDS = 0.5
_WARN_SECONDS = 3600
# The first and the longest pause: in an outage, and before refused traces are sent again.
_OUTAGE_SECONDS, _REFUSED_SECONDS = (1, 60), (30, 3600)


@contextmanager
def run_forwarder(collector: Collector, url: str) -> Iterator[None]:
    with closing(Backend(url)) as backend:
        forwarder = Forwarder(collector, backend)
        with closing(PeriodicTask("Forwarding", forwarder.step, _PAUSE_SECONDS)) as work:
            gauge = partial(Gauge, namespace="spanscore_forward", registry=collector.metrics)
            gauge("backlog_traces", "Traces yet to be forwarded.").set_function(forwarder.backlog)
            gauge("lag_seconds", "Since all that was scored had been sent.").set_function(
                forwarder.lag
            )
            gauge("held_up", "1 while forwarding fails.").set_function(lambda: bool(work.fault))
            gauge("refused_traces", "Traces that were not taken whole.").set_function(
                forwarder.refused
            )
            work.start()
            yield


class _Backoff:
    def __init__(self, first: float, longest: float) -> None:
        self._first, self._longest = first, longest
        self.reset()

    def reset(self) -> None:
        self._pause, self._until = self._first, -float("inf")

    def begin(self, now: float, at_least: float = 0) -> None:
        self._until = now + max(at_least, self._pause * random.uniform(0.8, 1))
        self._pause = min(2 * self._pause, self._longest)

    def is_over(self, now: float) -> bool:
        return now >= self._until


class Forwarder:
    """The mark moves only after the back end has answered, so a crash repeats and never loses."""

    def __init__(
        self, store: Store, backend: Backend, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._store, self._backend, self._clock = store, backend, clock
        self._outage_pause, self._outage = _Backoff(*_OUTAGE_SECONDS), ""
        self._refusal_pause, self._has_refused = _Backoff(*_REFUSED_SECONDS), False
        self._names = [score.name for score in store.settings.score]
        self._warned_at, self._caught_up_at = -float("inf"), clock()
        with store.database.cursor() as cursor:
            mark, last = journal.mark(cursor, FORWARD), journal.last_position(cursor)
            self._owed = [] if mark is None else forwarded.owed(cursor, self._names)
        self._position = last if mark is None else mark
        if mark is None:
            store.writer.write(partial(journal.set_mark, FORWARD, last))

    def backlog(self) -> int:
        with self._store.database.cursor() as cursor:
            return journal.traces_after(cursor, self._position)

    def lag(self) -> float:
        return self._clock() - self._caught_up_at

    def refused(self) -> int:
        with self._store.database.cursor() as cursor:
            return forwarded.refused_count(cursor)

    def step(self) -> bool:
        if not self._outage_pause.is_over(self._clock()):
            raise Unreachable(self._outage)
        try:
            more = self._send_batch()
        except Unreachable as error:
            self._outage = str(error)
            self._outage_pause.begin(self._clock(), error.retry_after)
            raise
        self._outage_pause.reset()
        self._backend.finish_batch()
        return more

    def _send_batch(self) -> bool:
        began = self._clock()
        with self._store.database.cursor() as cursor:
            if self._has_refused and not self._owed and self._refusal_pause.is_over(began):
                self._owed, self._has_refused = forwarded.owed(cursor, self._names), False
            trace_ids, through = journal.scored_after(
                cursor, self._position, self._names, _TRACES_AT_ONCE
            )
            is_due = self._refusal_pause.is_over(began)
            again = self._owed[-_TRACES_AT_ONCE:] if is_due else []
            heads = trace_records.heads(cursor, {*trace_ids, *again})
        if through == self._position and not again:
            self._caught_up_at = began
            return False
        sent = self._forward(heads) if heads else []
        self._store.writer.write(partial(forwarded.save, sent, through))
        more = bool(again) or through - self._position >= _TRACES_AT_ONCE
        self._position, self._caught_up_at = through, self._caught_up_at if more else began
        del self._owed[len(self._owed) - len(again) :]
        self._plan_retry({row.trace_id for row in sent if row.refused}, again)
        return more

    def _plan_retry(self, refused: set[str], retried: list[str]) -> None:
        """A retry that gets nothing through lengthens the pause before the next."""
        if not refused.issuperset(retried):
            self._refusal_pause.reset()
        elif retried:
            self._refusal_pause.begin(self._clock())
        if refused and not self._owed and self._refusal_pause.is_over(self._clock()):
            self._refusal_pause.begin(self._clock())
        self._has_refused |= bool(refused)

    def _forward(self, heads: list[TraceHead]) -> list[Sent]:
        database = self._store.database
        with database.cursor() as cursor:
            cursor.begin()
            before = {head.trace_id: Sent(head.trace_key, head.trace_id) for head in heads}
            before |= forwarded.sent(cursor, before)
            spans, logs = (
                trace_records.places(cursor, table, heads) for table in ("spans", "logs")
            )
            results = whole_results(cursor, heads, carried=False)
        spans = [place for place in spans if place.seq > before[place.trace_id].spans_through]
        logs = [place for place in logs if place.seq > before[place.trace_id].logs_through]
        results_of = by_span(results)
        span_refusals: list[tuple[str, Refusal]] = []
        for records in record_batches(database, "spans", spans):
            scored = [(span, results_of[span.trace_id, span.span_id]) for span in records]
            span_refusals += self._backend.send("spans", scored).items()

        on_spans = {(place.trace_id, place.span_id) for place in spans}
        had = {trace_id: set(orjson.loads(sent.results)) for trace_id, sent in before.items()}
        held: dict[str, list[WholeResult]] = {trace_id: [] for trace_id in before}
        later: list[WholeResult] = []
        for result in results:
            is_on_span = (result.trace_id, result.span_id) in on_spans
            known = is_on_span or digest(result) in had[result.trace_id]
            (held[result.trace_id] if known else later).append(result)
        log_refusals: list[tuple[str, Refusal]] = []
        for records in record_batches(database, "logs", logs):
            log_refusals += self._backend.send("logs", records).items()
        for start in range(0, len(later), MOST_RECORDS):
            records = [as_record(result) for result in later[start : start + MOST_RECORDS]]
            log_refusals += self._backend.send("logs", records).items()
        refused_spans, refused_logs = (
            {trace_id for trace_id, refusal in refusals if refusal.send_again}
            for refusals in (span_refusals, log_refusals)
        )
        for result in later:
            if result.trace_id not in refused_logs:
                held[result.trace_id].append(result)

        refusals = span_refusals + log_refusals
        self._note({trace_id: refusal.reason for trace_id, refusal in refusals})
        partly_taken = {trace_id for trace_id, refusal in refusals if not refusal.send_again}
        return [
            Sent(
                trace_key,
                trace_id,
                before[trace_id].spans_through if trace_id in refused_spans else revision,
                before[trace_id].logs_through if trace_id in refused_logs else revision,
                orjson.dumps([digest(result) for result in held[trace_id]]).decode(),
                trace_id in refused_spans or trace_id in refused_logs,
                trace_id in partly_taken or before[trace_id].partly_taken,
            )
            for trace_key, trace_id, _, revision, *_ in heads
        ]

    def _note(self, refused: dict[str, str]) -> None:
        if not refused:
            return
        redact = cache(self._store.intake.redact)
        rows = [
            RejectionRow(fingerprint(trace.encode()), FORWARD, None, trace, None, redact(why))
            for trace, why in refused.items()
        ]
        self._store.writer.deliver(Delivery(rejections=rows))
        if self._clock() - self._warned_at >= _WARN_SECONDS:
            self._warned_at = self._clock()
            log.warning(
                "A trace was not forwarded whole: %s. Such traces are listed in `rejections`, "
                "and retention keeps them.",
                rows[0].reason,
            )
