"""Add to a dataset: the rows that one trace or a list of them gives, and their file."""

from typing import Any

from starlette.responses import Response

from spanscore.api import datasets
from spanscore.dashboard.filters import OF_LISTS, Filters
from spanscore.dashboard.handlers import PageRequest
from spanscore.datasets.trace_rows import distinct
from spanscore.datasets.writer import json_line
from spanscore.storage.dashboard import trace_lists
from spanscore.util.errors import InputError

_DOWNLOAD = {
    "Content-Disposition": 'attachment; filename="regressions.jsonl"',
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def show(visit: PageRequest) -> Response:
    return visit.render("dataset.html", **_made(visit))


def download(visit: PageRequest) -> Response:
    if not (rows := _made(visit)["rows"]):
        raise InputError("These traces give no row.")
    content = "".join(f"{json_line(row)}\n" for row in rows)
    return Response(content, headers=_DOWNLOAD, media_type="application/jsonl")


def _made(visit: PageRequest) -> dict[str, Any]:
    """`trace` names one trace. Otherwise the filters are those of the list of traces."""
    filters = Filters.read(visit.query, (*OF_LISTS, "trace"))
    if trace_id := filters.given.get("trace"):
        trace_ids, total = [trace_id], 1
    else:
        order = filters.value("order") or "newest"
        with visit.collector.database.cursor() as cursor:
            found, total = trace_lists.traces(
                cursor, filters.selection(), order, 0, datasets.MOST_TRACES
            )
        trace_ids = [trace.trace_id for trace in found]
    issue_ids = [filters.given["issue"]] if "issue" in filters.given else []
    reply = datasets.rows(visit.collector, {"trace_ids": trace_ids, "issue_ids": issue_ids})
    rows = distinct(reply["rows"])
    return {
        "filters": filters,
        "rows": rows,
        "total": total,
        "taken": len(trace_ids),
        "repeated": len(reply["rows"]) - len(rows),
        "left_out": list(reply["left_out"].values()),
    }
