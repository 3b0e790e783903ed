"""The first screen: what is the agent getting wrong?"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor
from starlette.responses import Response

from spanscore.dashboard import charts
from spanscore.dashboard.filters import ALL_TIME, RANGES, Filters
from spanscore.dashboard.handlers import PageRequest
from spanscore.service.collector import Collector
from spanscore.storage.dashboard import overview
from spanscore.storage.slices import verdicts
from spanscore.storage.slices.verdicts import Series
from spanscore.storage.trace_filter import NO_CALL, UNKNOWN, TraceFilter
from spanscore.util.intervals import wilson

_USUAL_RANGE = "24h"
_MOST_SCORES = 24
_MOST_TOOLS = 8


class Rate(NamedTuple):
    series: Series
    # None if no trace passed or did not pass.
    share: float | None
    interval: tuple[float, float]
    over_time: dict[int, float]
    # Which of the score's versions in the time range this is, from 1, and how many there are.
    place: int
    versions: int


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
    filters = Filters.read(visit.query, ("since", "until", "service"))
    with visit.collector.database.cursor() as cursor:
        cursor.begin()
        if filters.given.keys().isdisjoint(("since", "until")):
            filters = _usual_range(cursor, filters)
        selection = _pinned(filters)
        shared = {
            "filters": filters,
            "ranges": RANGES,
            "alerts": overview.open_alerts(cursor),
            "backlog": _backlog(visit.collector, cursor),
        }
        extent = overview.extent(cursor, selection)
        if not extent and not overview.extent(cursor, TraceFilter()):
            address = str(visit.request.base_url).rstrip("/")
            has_token = "authorization" in visit.request.headers
            return visit.render(
                "overview/welcome.html", address=address, has_token=has_token, **shared
            )
        found = _figures(cursor, selection, extent) if extent else {}
        return visit.render(
            "overview/index.html",
            services=overview.services(cursor),
            counted=filters.changed(since=selection.since, until=selection.until),
            **shared,
            **found,
        )


def _usual_range(cursor: Cursor, filters: Filters) -> Filters:
    """Old traces that were just imported should not meet an empty page."""
    usual = filters.changed(since=_USUAL_RANGE)
    return usual if overview.extent(cursor, usual.selection()) else filters.changed(since=ALL_TIME)


def _pinned(filters: Filters) -> TraceFilter:
    """Links name the moment that an age stood for, so that they lead to the same traces later."""
    selection = filters.selection()
    if (since := selection.since) and filters.given["since"] in RANGES:
        since -= timedelta(seconds=since.second, microseconds=since.microsecond)
    return replace(selection, since=since)


def _figures(cursor: Cursor, selection: TraceFilter, extent: tuple[int, int]) -> dict[str, object]:
    axis = charts.Axis.over(*extent, selection)
    traffic = overview.traffic(cursor, selection, axis.step)
    rates = _rates(verdicts.over_time(cursor, selection, axis.step))
    reasons, reasons_since = overview.reasons(cursor, selection)
    return {
        "axis": axis,
        "height": charts.height,
        "total": traffic.pop(None),
        "traffic": traffic,
        "rates": rates[:_MOST_SCORES],
        "rates_left_out": len(rates[_MOST_SCORES:]),
        "reasons": reasons,
        "reasons_since": reasons_since,
        "grid": _grid(overview.tool_choices(cursor, selection)),
        "feedback": overview.feedback(cursor, selection),
    }


def _backlog(collector: Collector, cursor: Cursor) -> BacklogNotice:
    unassembled, _ = collector.scoring.unassembled()
    return BacklogNotice(
        unassembled, *overview.backlog(cursor, [rule.name for rule in collector.rules])
    )


def _rates(found: list[Series]) -> list[Rate]:
    """The worst score first, with its versions together and the latest of them first."""
    by_name: dict[str, list[Series]] = {}
    for series in sorted(found, key=lambda it: (max(it.buckets), min(it.buckets), it.version)):
        by_name.setdefault(series.name, []).append(series)
    groups = [
        [_rate(series, place, len(versions)) for place, series in enumerate(versions, 1)][::-1]
        for versions in by_name.values()
    ]
    groups.sort(key=lambda rates: _badness(rates[0]))
    return [rate for rates in groups for rate in rates]


def _badness(rate: Rate) -> tuple[float, str]:
    """An evaluator that only breaks comes first, and one that is always skipped comes last."""
    undecided = -1 if rate.series.total["failed"] else 2
    return undecided if rate.share is None else rate.share, rate.series.name


def _rate(series: Series, place: int, versions: int) -> Rate:
    passed, wrong = series.total["passed"], series.total["not_passed"]
    shares = {bucket: _share(counts) for bucket, counts in series.buckets.items()}
    over_time = {bucket: share for bucket, share in shares.items() if share is not None}
    interval = wilson(passed, passed + wrong)
    return Rate(series, _share(series.total), interval, over_time, place, versions)


def _share(counts: Counter[str]) -> float | None:
    decided = counts["passed"] + counts["not_passed"]
    return counts["passed"] / decided if decided else None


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
