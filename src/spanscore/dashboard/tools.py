"""Each tool's calls, errors, latency and pass rates."""

from starlette.responses import Response

from spanscore.dashboard import slices
from spanscore.dashboard.failures import of_error_kinds
from spanscore.dashboard.filters import OF_SLICES, Filters
from spanscore.dashboard.handlers import PageRequest
from spanscore.dashboard.rates import by_name, rates, score_columns
from spanscore.storage.slices import tools


def show(visit: PageRequest) -> Response:
    """With the filter `tool`, that tool's figures are charts over time."""
    with visit.collector.database.cursor() as cursor:
        cursor.begin()
        selection, axis, context = slices.over_time(cursor, Filters.read(visit.query, OF_SLICES))
        found, total = tools.tools(cursor, selection, axis.step) if axis else ([], 0)
        errors = tools.error_kinds(cursor, selection)
    scores = [by_name(use.scores) for use in found]
    return visit.render(
        "tools.html",
        **context,
        tools=list(zip(found, scores, strict=True)),
        total=total,
        columns=score_columns(scores),
        rates=rates(found[0].scores) if found and selection.tool else [],
        tool_errors=of_error_kinds(errors),
    )
