"""Scored traces as OTLP requests from which `spanscore import` restores them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import orjson

from spanscore.export.otlp_encoder import logs_request, spans_request
from spanscore.export.record_batches import MOST_RECORDS, by_span, record_batches
from spanscore.export.result_formats import as_record, written_back
from spanscore.scoring.imported_results import TRACE_RECORDS
from spanscore.storage.database import Database
from spanscore.storage.export import trace_records
from spanscore.storage.export.trace_records import ExportedResult, LogRecord, SpanRecord, TraceHead
from spanscore.storage.export.whole_results import whole_results
from spanscore.storage.rows import WholeResult
from spanscore.storage.scoring import work
from spanscore.traces.expected import ATTRIBUTE_PREFIX
from spanscore.traces.jsontext import dumps
from spanscore.traces.model import Attributes
from spanscore.traces.reported import OWN_PREFIX

_TRACES_AT_ONCE = 1000
_BEYOND_A_RESULT = [
    field for field in WholeResult._fields if field not in (*ExportedResult._fields, "trace_key")
]


class EncodedRequest(NamedTuple):
    body: bytes
    spans: int = 0


def otlp_requests(
    database: Database, since: datetime | None = None, until: datetime | None = None
) -> Iterator[EncodedRequest]:
    """Of the assembled traces that began in a time range."""
    with database.cursor() as cursor:
        after, last = 0, work.last_seq(cursor)
    while True:
        with database.cursor() as cursor:
            heads = trace_records.next_heads(cursor, after, last, since, until, _TRACES_AT_ONCE)
        if not heads:
            return
        yield from _requests(database, heads)
        after = heads[-1].first_seq


def _requests(database: Database, heads: list[TraceHead]) -> Iterator[EncodedRequest]:
    truths: dict[str, dict[str, Any]] = defaultdict(dict)
    with database.cursor() as cursor:
        cursor.begin()
        spans, logs = (trace_records.places(cursor, table, heads) for table in ("spans", "logs"))
        results = whole_results(cursor, heads)
        for trace_id, fields in trace_records.posted_truth(cursor, heads):
            truths[trace_id] |= orjson.loads(fields)
    roots = {head.trace_id: head.root_span_id for head in heads}
    # As in `spans`, a reviewer's label shows in place of an end user's.
    results_of = by_span(sorted(map(_plain, results), key=lambda r: r.role == "reviewer"))

    def attributes(span: SpanRecord) -> Attributes:
        found = written_back(span, results_of[span.trace_id, span.span_id])
        for name, value in truths[span.trace_id].items():
            if span.span_id == roots[span.trace_id] or ATTRIBUTE_PREFIX + name in found:
                found[ATTRIBUTE_PREFIX + name] = dumps(value) if name == "tool_calls" else value
        return found

    # Records go first, so that the importer assembles each trace once.
    sizes = Counter(place.trace_id for place in spans)
    for records in record_batches(database, "logs", logs):
        # Those of an earlier export are made anew below, from the results as they are now.
        if sent := [log for log in records if TRACE_RECORDS not in orjson.loads(log.attributes)]:
            sizes.update(log.trace_id for log in sent)
            yield EncodedRequest(logs_request(sent))
    for start in range(0, len(results), MOST_RECORDS):
        some = results[start : start + MOST_RECORDS]
        yield EncodedRequest(
            logs_request(_record(result, sizes[result.trace_id]) for result in some)
        )
    for records in record_batches(database, "spans", spans):
        yield EncodedRequest(
            spans_request((span, attributes(span)) for span in records), len(records)
        )


def _plain(result: WholeResult) -> ExportedResult:
    return ExportedResult._make(getattr(result, field, None) for field in ExportedResult._fields)


def _record(result: WholeResult, trace_records: int) -> LogRecord:
    record = as_record(_plain(result))
    fields = {field: getattr(result, field) for field in ("metrics", *_BEYOND_A_RESULT)}
    attributes = orjson.loads(record.attributes) | {TRACE_RECORDS: trace_records}
    attributes |= {OWN_PREFIX + name: value for name, value in fields.items() if value is not None}
    return record._replace(attributes=dumps(attributes))
