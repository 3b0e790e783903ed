"""The list of posted ground truth, from which it can be removed."""

from starlette.responses import Response

from spanscore.api.ground_truth import expectations
from spanscore.collector.otlp.signals import BadRequest
from spanscore.dashboard.filters import Filters
from spanscore.dashboard.handlers import PageRequest, redirect
from spanscore.dashboard.pagination import Pagination
from spanscore.storage.ground_truth import postings
from spanscore.util.errors import InputError

_PATH = "/ground-truth"
_PAGE_SIZE = 50


def show(visit: PageRequest) -> Response:
    paging = Pagination(Filters.read(visit.query, ("search", "page")), _PAGE_SIZE)
    search = visit.query.get("search", "")
    with visit.collector.database.cursor() as cursor:
        found, total = postings(cursor, search.strip(), paging.size, paging.offset)
    return visit.render("postings.html", postings=found, total=total, paging=paging, search=search)


def remove(visit: PageRequest) -> Response:
    item = {key: visit.form.get(key) for key in ("trace_id", "question_key")}
    try:
        expectations(visit.collector, [{**item, "remove": True}])
    except BadRequest as error:
        raise InputError(str(error)) from None
    return redirect(Filters({}).link(_PATH, search=visit.form.get("search") or None))
