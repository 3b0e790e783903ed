"""Rows for the results that a trace's own spans and log records carry."""

from collections.abc import Mapping

import orjson

from spanscore.storage.rows import ReportRow, StoredTrace, trace_key
from spanscore.traces.model import Event, Trace
from spanscore.traces.reported import carried_in, carried_in_events


def carried_rows(stored: StoredTrace, trace: Trace, versions: Mapping[str, str]) -> list[ReportRow]:
    """`versions` are those of our own rules, whose names a sender's results must not take."""
    found = [carried for span in trace.spans for carried in carried_in(span)]
    for log in stored.logs:
        if log.span_id is None:
            event = Event(log.name, orjson.loads(log.attributes))
            found += carried_in_events(trace.trace_id, None, [event])
    rows = []
    for report, role, reproduced_by in found:
        if report.name in versions and report.source != "human" and not trace.experiment_id:
            if reproduced_by == versions[report.name]:
                continue
            report = report._replace(name=f"sender_{report.name}")
        carrier = trace_key(stored.trace_id), stored.trace_id
        rows.append(ReportRow(*report, *carrier)._replace(role=role))
    return rows
