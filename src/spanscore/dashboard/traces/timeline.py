"""A trace's spans as the rows of a tree, each with its place on the time axis."""

from collections.abc import Collection
from dataclasses import dataclass
from time import time_ns

from spanscore.traces.model import Span
from spanscore.traces.times import extent

# A browser flattens elements that nest much deeper.
_DEEPEST = 60
# A longer tree begins with its healthy branches folded.
_UNFOLDED_ROWS = 30


@dataclass(slots=True)
class TimelineRow:
    span: Span
    depth: int
    # In hundredths of the trace's duration.
    left: float
    width: float
    descendants: int = 0
    is_open: bool = False


def timeline(spans: list[Span], in_view: Collection[str | None] = ()) -> list[TimelineRow]:
    """Every span has one row, also if its parent is missing or its ancestors form a circle."""
    rows = _rows(spans)
    ancestors: list[TimelineRow] = []
    for row in rows:
        del ancestors[row.depth :]
        for ancestor in ancestors:
            ancestor.descendants += 1
            ancestor.is_open |= row.span.span_id in in_view
        ancestors.append(row)
    for row in rows:
        # A span around most of the run stays open, or it would hide the whole tree.
        row.is_open |= len(rows) <= _UNFOLDED_ROWS or row.descendants > len(rows) / 2
    return rows


def _rows(spans: list[Span]) -> list[TimelineRow]:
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
            width = max(100 * (ended - began) / length, 1.5)
            left = min(100 * (began - start) / length, 100 - width)
            rows[span.span_id] = TimelineRow(span, depth, round(left, 2), round(width, 2))
            below = min(depth + 1, _DEEPEST)
            waiting += [(child, below) for child in reversed(children.get(span.span_id, []))]
    return list(rows.values())
