"""Scored traces as OTLP requests from which `spanscore import` restores them."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import orjson

from spanscore.collector.otlp.from_rows import logs_request, spans_request
from spanscore.collector.otlp.signals import LOGS, TRACES, Signal
from spanscore.collector.outgoing.forms import as_record, written_back
from spanscore.collector.outgoing.parcels import MOST_RECORDS, by_span, parcels
from spanscore.storage import outgoing, work
from spanscore.storage.database import Database
from spanscore.storage.outgoing import Head, Span
from spanscore.traces.expected import ATTRIBUTE_PREFIX
from spanscore.traces.jsontext import dumps
from spanscore.traces.model import Attributes

_TRACES_AT_ONCE = 1000


def otlp_requests(
    database: Database, since: datetime | None = None, until: datetime | None = None
) -> Iterator[tuple[Signal, bytes]]:
    """Of the assembled traces that began in a time range."""
    with database.cursor() as cursor:
        after, last = 0, work.last_seq(cursor)
    while True:
        with database.cursor() as cursor:
            heads = outgoing.next_heads(cursor, after, last, since, until, _TRACES_AT_ONCE)
        if not heads:
            return
        yield from _requests(database, heads)
        after = heads[-1].first_seq


def _requests(database: Database, heads: list[Head]) -> Iterator[tuple[Signal, bytes]]:
    truths: dict[str, dict[str, Any]] = defaultdict(dict)
    with database.cursor() as cursor:
        cursor.begin()
        spans, logs = (outgoing.places(cursor, table, heads) for table in ("spans", "logs"))
        results = outgoing.results(cursor, heads)
        for trace_id, fields in outgoing.posted_truth(cursor, heads):
            truths[trace_id] |= orjson.loads(fields)
    roots, results_of = {head.trace_id: head.root_span_id for head in heads}, by_span(results)

    def attributes(span: Span) -> Attributes:
        found = written_back(span, results_of[span.trace_id, span.span_id])
        for name, value in truths[span.trace_id].items():
            if span.span_id == roots[span.trace_id] or ATTRIBUTE_PREFIX + name in found:
                found[ATTRIBUTE_PREFIX + name] = dumps(value) if name == "tool_calls" else value
        return found

    # Records go first, so that the importer scores each trace once.
    for records in parcels(database, "logs", logs):
        yield LOGS, logs_request(records)
    for start in range(0, len(results), MOST_RECORDS):
        some = results[start : start + MOST_RECORDS]
        yield LOGS, logs_request(as_record(result, reproducible=True) for result in some)
    for records in parcels(database, "spans", spans):
        yield TRACES, spans_request((span, attributes(span)) for span in records)
