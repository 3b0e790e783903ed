"""Applies monitors' filters as a rule's are applied, without reading whole traces."""

from collections import defaultdict
from collections.abc import Sequence

from duckdb import DuckDBPyConnection as Cursor

from spanscore.evaluators.selection import Selection
from spanscore.monitors.monitor import Monitor
from spanscore.storage.monitoring import evidence
from spanscore.storage.monitoring.feed import Result
from spanscore.traces.model import Span, Trace


def share_out(
    cursor: Cursor, results: list[Result], monitors: Sequence[Monitor]
) -> list[list[Result]]:
    """For each monitor, the results that are its business."""
    by_score: dict[tuple[str | None, str | None], list[Result]] = defaultdict(list)
    for result in results:
        by_score[result.name, result.version].append(result)
    keys = {key for monitor in monitors for key in monitor.identity.filter} - {"service"}
    spans: dict[str, list[evidence.SpanFacts]] = defaultdict(list)
    if keys and results:
        since = min(result.first_seq for result in results)
        traces = {result.trace_id for result in results}
        for span in evidence.spans_of(cursor, traces, since, sorted(keys - {"model"})):
            spans[span.trace_id].append(span)

    def matches(selection: Selection, result: Result) -> bool:
        facts = spans[result.trace_id]
        outline = [Span(model=span.model, attributes=span.attributes) for span in facts]
        trace = Trace(result.trace_id, outline, Span(service=result.service))
        return selection.takes(trace, lambda: [span.resource for span in facts])

    shares = []
    for identity in (monitor.identity for monitor in monitors):
        share, selection = by_score[identity.score, identity.version], Selection(identity.filter)
        shares.append([r for r in share if matches(selection, r)] if identity.filter else share)
    return shares
