"""Sends each trace on once it is scored, and afterwards whatever is new about it."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

import orjson
from prometheus_client import Gauge

from spanscore.collector.otlp.to_rows import fingerprint
from spanscore.export.backend import Backend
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
            work.start()
            yield


class Forwarder:
    """The mark moves only after the back end has answered, so a crash repeats and never loses."""

    def __init__(self, store: Store, backend: Backend) -> None:
        self._store, self._backend = store, backend
        self._names = [score.name for score in store.settings.score]
        self._warned_at, self._caught_up_at = -float("inf"), time.monotonic()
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
        return time.monotonic() - self._caught_up_at

    def step(self) -> bool:
        began = time.monotonic()
        with self._store.database.cursor() as cursor:
            trace_ids, through = journal.scored_after(
                cursor, self._position, self._names, _TRACES_AT_ONCE
            )
            again = self._owed[-_TRACES_AT_ONCE:] if through == self._position else []
            heads = trace_records.heads(cursor, {*trace_ids, *again})
        if through == self._position and not again:
            self._caught_up_at = began
            return False
        sent = self._forward(heads) if heads else []
        self._store.writer.write(partial(forwarded.save, sent, through))
        more = bool(again) or through - self._position >= _TRACES_AT_ONCE
        self._position, self._caught_up_at = through, self._caught_up_at if more else began
        del self._owed[len(self._owed) - len(again) :]
        return more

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
        refused_spans: dict[str, str] = {}
        for records in record_batches(database, "spans", spans):
            scored = [(span, results_of[span.trace_id, span.span_id]) for span in records]
            refused_spans |= self._backend.send("spans", scored)

        on_spans = {(place.trace_id, place.span_id) for place in spans}
        had = {trace_id: set(orjson.loads(sent.results)) for trace_id, sent in before.items()}
        held: dict[str, list[WholeResult]] = {trace_id: [] for trace_id in before}
        later: list[WholeResult] = []
        for result in results:
            is_on_span = (result.trace_id, result.span_id) in on_spans
            known = is_on_span or digest(result) in had[result.trace_id]
            (held[result.trace_id] if known else later).append(result)
        refused_logs: dict[str, str] = {}
        for records in record_batches(database, "logs", logs):
            refused_logs |= self._backend.send("logs", records)
        for start in range(0, len(later), MOST_RECORDS):
            records = [as_record(result) for result in later[start : start + MOST_RECORDS]]
            refused_logs |= self._backend.send("logs", records)
        for result in later:
            if result.trace_id not in refused_logs:
                held[result.trace_id].append(result)

        refused = refused_logs | refused_spans
        self._note(refused)
        return [
            Sent(
                trace_key,
                trace_id,
                before[trace_id].spans_through if trace_id in refused_spans else revision,
                before[trace_id].logs_through if trace_id in refused_logs else revision,
                orjson.dumps([digest(result) for result in held[trace_id]]).decode(),
                trace_id in refused,
            )
            for trace_key, trace_id, _, revision, *_ in heads
        ]

    def _note(self, refused: dict[str, str]) -> None:
        if not refused:
            return
        rows = [
            RejectionRow(fingerprint(f"{trace}{why}".encode()), FORWARD, None, trace, None, why)
            for trace, why in refused.items()
        ]
        self._store.writer.deliver(Delivery(rejections=rows))
        if time.monotonic() - self._warned_at >= _WARN_SECONDS:
            self._warned_at = time.monotonic()
            log.warning(
                "A trace was not forwarded whole: %s. Such traces are listed in `rejections`, "
                "and tried again at the next start.",
                rows[0].reason,
            )
