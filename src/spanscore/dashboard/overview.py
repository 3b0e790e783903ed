"""The first screen: what is the agent getting wrong?"""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor
from starlette.responses import Response

from spanscore.dashboard import slices
from spanscore.dashboard.filters import OF_SLICES, Filters
from spanscore.dashboard.handlers import PageRequest
from spanscore.dashboard.rates import rates
from spanscore.service.collector import Collector
from spanscore.storage.dashboard import overview
from spanscore.storage.issues import listing
from spanscore.storage.slices import verdicts
from spanscore.storage.trace_filter import NO_CALL, UNKNOWN, TraceFilter

_MOST_ISSUES = 5
_MOST_SCORES = 24
_MOST_TOOLS = 8


class Grid(NamedTuple):
    expected: list[str]
    chosen: list[str]
    traces: Mapping[tuple[str, str], int]
    tools_left_out: int


class BacklogNotice(NamedTuple):
    unassembled: int
    queued: int
    parked: int


def show(visit: PageRequest) -> Response:
    with visit.collector.database.cursor() as cursor:
        cursor.begin()
        selection, axis, shared = slices.over_time(cursor, Filters.read(visit.query, OF_SLICES))
        shared |= {
            "alerts": overview.open_alerts(cursor),
            "backlog": _backlog(visit.collector, cursor),
        }
        if not axis and not overview.extent(cursor, TraceFilter()):
            address = str(visit.request.base_url).rstrip("/")
            has_token = "authorization" in visit.request.headers
            return visit.render(
                "overview/welcome.html", address=address, has_token=has_token, **shared
            )
        found = _figures(cursor, selection, axis.step) if axis else {}
        return visit.render("overview/index.html", **shared, **found)


def _figures(cursor: Cursor, selection: TraceFilter, step: int) -> dict[str, object]:
    # This also gathers the chosen tool's failures, which the traffic then counts.
    found = rates(verdicts.over_time(cursor, selection, step))
    traffic = overview.traffic(cursor, selection, step)
    total = traffic.pop(None)
    listing.gather(cursor, selection)
    issues, totals = listing.issues(cursor, "unresolved", _MOST_ISSUES)
    listing.add_trends(cursor, issues, step)
    return {
        "total": total,
        "traffic": traffic,
        "rates": found[:_MOST_SCORES],
        "rates_left_out": len(found[_MOST_SCORES:]),
        "issues": issues,
        "totals": totals,
        "grid": _grid(overview.tool_choices(cursor, selection)),
        "feedback": overview.feedback(cursor, selection),
    }


def _backlog(collector: Collector, cursor: Cursor) -> BacklogNotice:
    unassembled, _ = collector.scoring.unassembled()
    return BacklogNotice(
        unassembled, *overview.backlog(cursor, [rule.name for rule in collector.rules])
    )


def _grid(traces: Mapping[tuple[str, str], int]) -> Grid:
    """Of many tools, those that are most often confused are kept."""
    confused: Counter[str] = Counter()
    used: Counter[str] = Counter()
    for (expected, chosen), count in traces.items():
        for tool in {expected, chosen} - {NO_CALL, UNKNOWN}:
            used[tool] += count
            confused[tool] += count if expected not in (chosen, UNKNOWN) else 0
    kept = sorted(used, key=lambda tool: (-confused[tool], -used[tool], tool))[:_MOST_TOOLS]
    order = [*sorted(kept), NO_CALL, UNKNOWN]
    rows, columns = {pair[0] for pair in traces}, {pair[1] for pair in traces}
    return Grid(
        [tool for tool in order if tool in rows],
        [tool for tool in order if tool in columns or (tool in kept and tool in rows)],
        traces,
        len(used) - len(kept),
    )
