"""Applies monitors' filters as a rule's are applied, without reading whole traces."""

from collections import defaultdict
from collections.abc import Sequence

from duckdb import DuckDBPyConnection as Cursor

from spanscore.evaluators.selection import Selection
from spanscore.monitors.monitor import Identity, Monitor
from spanscore.storage.monitors import evidence
from spanscore.storage.monitors.feed import TRACE, WAITING, Interest, MonitoredResult
from spanscore.traces.model import Span, Trace


def interest_of(monitors: Sequence[Monitor], reported: list[str], *, tools: bool) -> Interest:
    """A filter on spans may match a rare kind of trace, which a sample would miss."""
    names = {m.identity.score for m in monitors if m.identity.score is not None}
    whole = {identity.score or TRACE for identity in _choosy(monitors)}
    return Interest(sorted(names), sorted(whole), reported, tools)


def share_out(
    cursor: Cursor, results: list[MonitoredResult], monitors: Sequence[Monitor]
) -> list[list[MonitoredResult]]:
    """For each monitor, the results that are its business."""
    versions = {monitor.identity.score: monitor.identity.version for monitor in monitors}
    by_score: dict[str | None, list[MonitoredResult]] = defaultdict(list)
    for result in results:
        if result.status == WAITING or result.version == versions.get(result.name):
            by_score[result.name].append(result)
    choosy = _choosy(monitors)
    keys = {key for identity in choosy for key in identity.filter} - {"service", "model"}
    spans: dict[str, list[evidence.SpanFacts]] = defaultdict(list)
    if starts := {r.trace_id: r.first_seq for i in choosy for r in by_score[i.score]}:
        for span in evidence.spans_of(cursor, starts, min(starts.values()), sorted(keys)):
            spans[span.trace_id].append(span)

    def matches(selection: Selection, result: MonitoredResult) -> bool:
        facts = spans[result.trace_id]
        outline = [Span(model=span.model, attributes=span.attributes) for span in facts]
        trace = Trace(result.trace_id, outline, Span(service=result.service))
        return selection.takes(trace, lambda: [span.resource for span in facts])

    shares = []
    for identity in (monitor.identity for monitor in monitors):
        share, selection = by_score[identity.score], Selection(identity.filter)
        shares.append([r for r in share if matches(selection, r)] if identity.filter else share)
    return shares


def _choosy(monitors: Sequence[Monitor]) -> list[Identity]:
    return [m.identity for m in monitors if m.identity.filter.keys() - {"service"}]
