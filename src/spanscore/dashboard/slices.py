"""The slice of live traffic that a page is about, and what its filters' controls offer."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor

from spanscore.dashboard.charts import Axis
from spanscore.dashboard.filters import ALL_TIME, RANGES, Filters
from spanscore.storage.dashboard import overview
from spanscore.storage.slices import groups
from spanscore.storage.trace_filter import TraceFilter

_USUAL_RANGES = ("24h", ALL_TIME)
_MOST_RELEASES = 12


class Slice(NamedTuple):
    selection: TraceFilter
    # None if no trace is in the slice.
    axis: Axis | None
    # What the templates of the filters and the charts need.
    context: dict[str, object]


def over_time(cursor: Cursor, asked: Filters, usual: Sequence[str] = _USUAL_RANGES) -> Slice:
    """With no range given it is the first of the `usual` that has a trace."""
    has_range = not asked.given.keys().isdisjoint(("since", "until"))
    tried = [asked] if has_range else [asked.changed(since=it) for it in usual]
    for filters in tried:
        if extent := overview.extent(cursor, selection := _pinned(filters)):
            break
    # A service's first release is where its traces begin, and marks no change.
    releases = [it for it in groups.releases(cursor, selection, _MOST_RELEASES) if it.previous]
    axis = extent and Axis.over(*extent, selection, releases)
    counted = filters.changed(since=selection.since, until=selection.until)
    shared = controls(cursor, asked) | {"filters": filters, "counted": counted, "axis": axis}
    return Slice(selection, axis, shared)


def controls(cursor: Cursor, filters: Filters) -> dict[str, object]:
    """Within a service, only what that service has is offered."""
    within = TraceFilter(service=filters.value("service"))
    choices = {
        "service": overview.services(cursor),
        "release": groups.values(cursor, within, "release"),
        "environment": sorted(groups.values(cursor, within, "environment")),
        "model": sorted(groups.values(cursor, within, "model")),
        "tool": sorted(groups.values(cursor, within, "tool")),
    }
    return {"filters": filters, "choices": choices, "carried": filters.only()}


def _pinned(filters: Filters) -> TraceFilter:
    """Links name the moment that an age stood for, so that they lead to the same traces later."""
    selection = filters.selection()
    if (since := selection.since) and filters.given["since"] in RANGES:
        since -= timedelta(seconds=since.second, microseconds=since.microsecond)
    return replace(selection, since=since)
