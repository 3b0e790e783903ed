"""Scored traces as OTLP requests from which `spanscore import` restores them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import orjson

from spanscore.collector.otlp.from_rows import logs_request, spans_request
from spanscore.collector.outgoing.forms import as_record, written_back
from spanscore.collector.outgoing.parcels import MOST_RECORDS, by_span, parcels
from spanscore.collector.restoring import TRACE_RECORDS
from spanscore.storage import outgoing, work
from spanscore.storage.database import Database
from spanscore.storage.outgoing import Head, Log, Result, Span
from spanscore.storage.restoring import whole_results
from spanscore.storage.whole_results import WholeResult
from spanscore.traces.expected import ATTRIBUTE_PREFIX
from spanscore.traces.jsontext import dumps
from spanscore.traces.model import Attributes
from spanscore.traces.reported import OWN_PREFIX

_TRACES_AT_ONCE = 1000
_BEYOND_A_RESULT = [
    field for field in WholeResult._fields if field not in (*Result._fields, "trace_key")
]


class Request(NamedTuple):
    body: bytes
    spans: int = 0


def otlp_requests(
    database: Database, since: datetime | None = None, until: datetime | None = None
) -> Iterator[Request]:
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


def _requests(database: Database, heads: list[Head]) -> Iterator[Request]:
    truths: dict[str, dict[str, Any]] = defaultdict(dict)
    with database.cursor() as cursor:
        cursor.begin()
        spans, logs = (outgoing.places(cursor, table, heads) for table in ("spans", "logs"))
        results = whole_results(cursor, heads)
        for trace_id, fields in outgoing.posted_truth(cursor, heads):
            truths[trace_id] |= orjson.loads(fields)
    roots = {head.trace_id: head.root_span_id for head in heads}
    # As in `spans`, a reviewer's label shows in place of an end user's.
    results_of = by_span(sorted(map(_plain, results), key=lambda r: r.role == "reviewer"))

    def attributes(span: Span) -> Attributes:
        found = written_back(span, results_of[span.trace_id, span.span_id])
        for name, value in truths[span.trace_id].items():
            if span.span_id == roots[span.trace_id] or ATTRIBUTE_PREFIX + name in found:
                found[ATTRIBUTE_PREFIX + name] = dumps(value) if name == "tool_calls" else value
        return found

    # Records go first, so that the importer assembles each trace once.
    sizes = Counter(place.trace_id for place in spans)
    for records in parcels(database, "logs", logs):
        # Those of an earlier export are made anew below, from the results as they are now.
        if sent := [log for log in records if TRACE_RECORDS not in orjson.loads(log.attributes)]:
            sizes.update(log.trace_id for log in sent)
            yield Request(logs_request(sent))
    for start in range(0, len(results), MOST_RECORDS):
        some = results[start : start + MOST_RECORDS]
        yield Request(logs_request(_record(result, sizes[result.trace_id]) for result in some))
    for records in parcels(database, "spans", spans):
        yield Request(spans_request((span, attributes(span)) for span in records), len(records))


def _plain(result: WholeResult) -> Result:
    return Result._make(getattr(result, field, None) for field in Result._fields)


def _record(result: WholeResult, trace_records: int) -> Log:
    record = as_record(_plain(result))
    fields = {field: getattr(result, field) for field in ("metrics", *_BEYOND_A_RESULT)}
    attributes = orjson.loads(record.attributes) | {TRACE_RECORDS: trace_records}
    attributes |= {OWN_PREFIX + name: value for name, value in fields.items() if value is not None}
    return record._replace(attributes=dumps(attributes))
