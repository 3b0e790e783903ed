"""Scored traces as OTLP requests from which `spanscore import` restores them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson

from spanscore.export.otlp_encoder import logs_request, spans_request
from spanscore.export.record_batches import MOST_RECORDS, by_span, record_batches
from spanscore.export.result_formats import as_record, fields_of, written_back
from spanscore.storage.database import Database
from spanscore.storage.export import trace_records
from spanscore.storage.export.trace_records import SpanRecord, TraceHead
from spanscore.storage.export.whole_results import whole_results
from spanscore.storage.period import Period
from spanscore.storage.scoring import work
from spanscore.traces.expected import ATTRIBUTE_PREFIX
from spanscore.traces.jsontext import dumps
from spanscore.traces.model import Attributes
from spanscore.traces.reported import TRACE_RECORDS

_TRACES_AT_ONCE = 1000
# What an import needs, beyond what is forwarded.
_TO_RESTORE = (
    *("computed", "with_reference", "metrics", "documents"),
    *("input_tokens", "output_tokens", "cost", "next_turn", "dismissed"),
)


class EncodedRequest(NamedTuple):
    body: bytes
    spans: int = 0


def otlp_requests(database: Database, period: Period) -> Iterator[EncodedRequest]:
    """Of the assembled traces that began in the period."""
    with database.cursor() as cursor:
        after, last = 0, work.last_seq(cursor)
    while True:
        with database.cursor() as cursor:
            heads = trace_records.next_heads(cursor, after, last, period, _TRACES_AT_ONCE)
        if not heads:
            return
        yield from _requests(database, heads)
        after = heads[-1].first_seq


def _requests(database: Database, heads: list[TraceHead]) -> Iterator[EncodedRequest]:
    truths: dict[str, dict[str, Any]] = defaultdict(dict)
    with database.cursor() as cursor:
        cursor.begin()
        spans, logs = (trace_records.places(cursor, table, heads) for table in ("spans", "logs"))
        results = whole_results(cursor, heads, carried=True)
        for trace_id, fields in trace_records.posted_truth(cursor, heads):
            truths[trace_id] |= orjson.loads(fields)
    roots = {head.trace_id: head.root_span_id for head in heads}
    # As in `spans`, a reviewer's label shows in place of an end user's.
    results_of = by_span(sorted(results, key=lambda r: r.role == "reviewer"))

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
            logs_request(
                as_record(
                    result, trace_records=sizes[result.trace_id], **fields_of(result, _TO_RESTORE)
                )
                for result in some
            )
        )
    for records in record_batches(database, "spans", spans):
        yield EncodedRequest(
            spans_request((span, attributes(span)) for span in records), len(records)
        )
