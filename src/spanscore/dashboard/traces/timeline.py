"""A trace's spans as the rows of a tree, each with its place on the time axis."""

from time import time_ns
from typing import NamedTuple

from spanscore.traces.model import Span
from spanscore.traces.times import extent


class TimelineRow(NamedTuple):
    span: Span
    depth: int
    # In hundredths of the trace's duration.
    left: float
    width: float


def timeline(spans: list[Span]) -> list[TimelineRow]:
    """Every span has one row, also if its parent is missing or its ancestors form a circle."""
    spans = sorted(spans, key=lambda span: (span.start_ns, -span.end_ns))
    start, end, _ = extent(spans, time_ns())
    length = end - start or 1
    known = {span.span_id for span in spans}
    children: dict[str | None, list[Span]] = {}
    for span in spans:
        parent = span.parent_span_id if span.parent_span_id in known else None
        children.setdefault(parent, []).append(span)
    rows: dict[str, TimelineRow] = {}
    waiting = [(span, 0) for span in reversed(children.get(None, []) + spans)]
    while waiting:
        span, depth = waiting.pop()
        if span.span_id not in rows:
            began, ended = (min(max(at, start), end) for at in (span.start_ns, span.end_ns))
            width = max(100 * (ended - began) / length, 0.5)
            left = min(100 * (began - start) / length, 100 - width)
            rows[span.span_id] = TimelineRow(span, depth, round(left, 2), round(width, 2))
            waiting += [(child, depth + 1) for child in reversed(children.get(span.span_id, []))]
    return list(rows.values())
