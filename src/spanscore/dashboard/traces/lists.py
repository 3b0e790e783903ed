"""The list of traces."""

import re
from dataclasses import replace

from duckdb import DuckDBPyConnection as Cursor
from starlette.responses import Response

from spanscore.dashboard import slices
from spanscore.dashboard.filters import ALL_TIME, OF_LISTS, Filters
from spanscore.dashboard.formats import url
from spanscore.dashboard.handlers import PageRequest, redirect
from spanscore.dashboard.pagination import Pagination
from spanscore.storage.dashboard import overview, trace_detail, trace_lists
from spanscore.storage.trace_filter import TraceFilter, search_words

_TRACES_A_PAGE = 50
_QUEUE_FILTERS = {"since", "until", "service", "q", "score", "verdict", "feedback"}


def show(visit: PageRequest) -> Response:
    filters = Filters.read(visit.query, OF_LISTS)
    selection, paging = filters.selection(), Pagination(filters, _TRACES_A_PAGE)
    order, pasted = filters.value("order") or "newest", (selection.q or "").lower()
    with visit.collector.database.cursor() as cursor:
        if re.fullmatch("[0-9a-f]{32}", pasted) and trace_detail.exists(cursor, pasted):
            return redirect(f"/traces/{pasted}")
        selection = frozen(cursor, selection)
        found, total = trace_lists.traces(cursor, selection, order, paging.offset, paging.size)
        shown = {"traces": found, "total": total, "new_queue": total and _new_queue(filters)}
        return list_page(visit, cursor, "traces/index.html", selection, paging, **shown)


def _new_queue(filters: Filters) -> str | None:
    """The address of a form for a queue of these traces, if a queue can be filtered alike."""
    given = filters.changed(order=None, version=None).given
    if given.get("since") == ALL_TIME:
        del given["since"]
    verdicts = (None, "passed", "not_passed") if "score" in given else (None,)
    if given.keys() - _QUEUE_FILTERS or given.get("verdict") not in verdicts:
        return None
    return url("/queues", search=given.pop("q", None), **given)


def frozen(cursor: Cursor, selection: TraceFilter) -> TraceFilter:
    cursor.begin()
    return replace(selection, upto=selection.upto or trace_lists.last_arrival(cursor))


def list_page(
    visit: PageRequest,
    cursor: Cursor,
    template: str,
    selection: TraceFilter,
    paging: Pagination,
    **found: object,
) -> Response:
    return visit.render(
        template,
        **slices.controls(cursor, paging.filters),
        selection=selection,
        paging=paging,
        score_names=overview.score_names(cursor),
        words=search_words(selection.q),
        **found,
    )
