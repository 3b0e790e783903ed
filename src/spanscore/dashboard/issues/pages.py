"""The issues, and one issue."""

from starlette.responses import Response

from spanscore.collector.http_replies import Refusal
from spanscore.dashboard import slices
from spanscore.dashboard.failures import of_occurrence
from spanscore.dashboard.filters import ALL_TIME, OF_SLICES, Filters
from spanscore.dashboard.handlers import PageRequest, redirect
from spanscore.dashboard.pagination import Pagination
from spanscore.issues.detail import detail_of
from spanscore.storage.issues import listing

_ISSUES_A_PAGE = 50
_EXAMPLES = 8


def show_all(visit: PageRequest) -> Response:
    asked = Filters.read(visit.query, (*OF_SLICES, "state", "page"))
    paging, state = Pagination(asked, _ISSUES_A_PAGE), asked.value("state") or "unresolved"
    with visit.collector.database.cursor() as cursor:
        cursor.begin()
        selection, axis, context = slices.over_time(cursor, asked, (ALL_TIME,))
        listing.gather(cursor, selection)
        found, totals = listing.issues(cursor, state, paging.size, paging.offset)
        if axis:
            listing.add_trends(cursor, found, axis.step)
        kinds = listing.fault_kinds(cursor)
    shown = {"issues": found, "totals": totals, "state": state, "kinds": kinds}
    return visit.render("issues/index.html", **context, **shown, paging=paging)


def show_one(visit: PageRequest) -> Response:
    with visit.collector.database.cursor() as cursor:
        cursor.begin()
        asked = Filters.read(visit.query, OF_SLICES)
        selection, axis, context = slices.over_time(cursor, asked, (ALL_TIME,))
        if not (found := detail_of(cursor, selection, visit.path["issue_id"], _EXAMPLES)):
            raise Refusal(404, "There is no such issue. Its traces may have been deleted.")
        if axis:
            listing.add_trends(cursor, [found.issue], axis.step)
    examples = [(it, of_occurrence(found.issue, it)) for it in found.examples]
    return visit.render("issues/detail.html", **context, **vars(found) | {"examples": examples})


def go_to_issue(visit: PageRequest) -> Response:
    """From a failure or a tool's error, so that the page that shows it need not look it up."""
    name, span_id = visit.query.get("name", ""), visit.query.get("span")
    with visit.collector.database.cursor() as cursor:
        issue_id = listing.issue_id_of(cursor, visit.path["trace_id"], name, span_id)
    if not issue_id:
        raise Refusal(404, "That trace has no such failure now. It may have been scored again.")
    return redirect(f"/issues/{issue_id}")
