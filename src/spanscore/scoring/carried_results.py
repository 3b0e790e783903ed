"""Rows for the results that a trace's own spans and log records carry."""

from collections.abc import Mapping
from dataclasses import replace

import orjson

from spanscore.scoring.imported_results import exported_with
from spanscore.storage.read_back import StoredTrace
from spanscore.storage.rows import ReportRow, trace_key
from spanscore.traces.model import Event, Span, Trace
from spanscore.traces.reported import TRACE_RECORDS, carried_in, carried_in_events


def carried_rows(stored: StoredTrace, trace: Trace, versions: Mapping[str, str]) -> list[ReportRow]:
    """`versions` are those of our own rules, whose names a sender's results must not take."""
    exported = exported_with(stored, trace)
    spans = map(_as_first_sent, trace.spans) if exported.results else trace.spans
    found = [carried for span in spans for carried in carried_in(span)]
    for log in stored.logs:
        if log.span_id is None and TRACE_RECORDS not in log.attributes:
            event = Event(log.name, orjson.loads(log.attributes))
            found += carried_in_events(trace.trace_id, None, [event])
    carrier = trace_key(stored.trace_id), stored.trace_id
    rows = []
    for carried in found:
        report = carried.report
        # The export holds this result too, or the one that took its place.
        if exported.is_current and report.trace_id == stored.trace_id:
            continue
        if report.name in versions and report.source != "human" and not trace.experiment_id:
            report = report._replace(name=f"sender_{report.name}")
        rows.append(ReportRow(*report, *carrier)._replace(role=carried.role))
    return rows


def _as_first_sent(span: Span) -> Span:
    return replace(span, events=[e for e in span.events if TRACE_RECORDS not in e.attributes])
