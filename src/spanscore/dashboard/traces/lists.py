"""The list of traces, and the same traces by conversation."""

import re
from dataclasses import replace

from duckdb import DuckDBPyConnection as Cursor
from starlette.responses import Response

from spanscore.dashboard.filters import ALL_TIME, OF_TRACES, RANGES, Filters
from spanscore.dashboard.formats import url
from spanscore.dashboard.handlers import PageRequest, redirect
from spanscore.dashboard.pagination import Pagination
from spanscore.storage.dashboard import overview, trace_detail, trace_lists
from spanscore.storage.trace_filter import TraceFilter

_TRACES_A_PAGE = 50
_CONVERSATIONS_A_PAGE = 15
_TURNS_SHOWN = 5
_QUEUE_FILTERS = {"since", "until", "service", "q", "score", "verdict", "feedback"}


def show(visit: PageRequest) -> Response:
    filters = Filters.read(visit.query, (*OF_TRACES, "order", "page"))
    selection, paging = filters.selection(), Pagination(filters, _TRACES_A_PAGE)
    order, pasted = filters.value("order") or "newest", (selection.q or "").lower()
    with visit.collector.database.cursor() as cursor:
        if re.fullmatch("[0-9a-f]{32}", pasted) and trace_detail.exists(cursor, pasted):
            return redirect(f"/traces/{pasted}")
        selection = _frozen(cursor, selection)
        found, total = trace_lists.traces(cursor, selection, order, paging.offset, paging.size)
        shown = {"traces": found, "total": total, "new_queue": total and _new_queue(filters)}
        return _page(visit, cursor, "traces/index.html", selection, paging, **shown)


def conversations(visit: PageRequest) -> Response:
    filters = Filters.read(visit.query, (*OF_TRACES, "page"))
    selection, paging = filters.selection(), Pagination(filters, _CONVERSATIONS_A_PAGE)
    with visit.collector.database.cursor() as cursor:
        selection = _frozen(cursor, selection)
        found, total = trace_lists.conversations(
            cursor, selection, paging.offset, paging.size, _TURNS_SHOWN
        )
        return _page(
            visit,
            cursor,
            "traces/conversations.html",
            selection,
            paging,
            conversations=found,
            total=total,
        )


def _new_queue(filters: Filters) -> str | None:
    """The address of a form for a queue of these traces, if a queue can be filtered alike."""
    given = filters.changed(order=None, version=None).given
    if given.get("since") == ALL_TIME:
        del given["since"]
    verdicts = (None, "passed", "not_passed") if "score" in given else (None,)
    if given.keys() - _QUEUE_FILTERS or given.get("verdict") not in verdicts:
        return None
    return url("/queues", search=given.pop("q", None), **given)


def _frozen(cursor: Cursor, selection: TraceFilter) -> TraceFilter:
    cursor.begin()
    return replace(selection, upto=selection.upto or trace_lists.last_arrival(cursor))


def _page(
    visit: PageRequest,
    cursor: Cursor,
    template: str,
    selection: TraceFilter,
    paging: Pagination,
    **found: object,
) -> Response:
    return visit.render(
        template,
        filters=paging.filters,
        selection=selection,
        paging=paging,
        ranges=RANGES,
        services=overview.services(cursor),
        scores=overview.score_names(cursor),
        **found,
    )
