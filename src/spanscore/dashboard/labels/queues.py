"""The list of queues, and the form that makes one."""

from collections.abc import Mapping
from urllib.parse import quote

from starlette.responses import Response

from spanscore.api.labels import queues as operations
from spanscore.dashboard.handlers import PageRequest, redirect
from spanscore.labels.queues import NewQueue, QueueFilter
from spanscore.storage.dashboard import overview
from spanscore.util.errors import InputError

_DEFAULTS = {"sample": "50", "labels": "pass, fail, unsure"}


def show(visit: PageRequest) -> Response:
    """The query string fills in the form."""
    return _page(visit, {**_DEFAULTS, **visit.query}, None)


def change(visit: PageRequest) -> Response:
    if name := visit.form.get("delete"):
        operations.delete(visit.collector, {"name": name})
        return redirect("/queues")
    given = {key: value.strip() for key, value in visit.form.items() if value.strip()}
    new = {key: given[key] for key in NewQueue.model_fields if key in given}
    filter = {key: given[key] for key in QueueFilter.model_fields if key in given}
    try:
        made = operations.create(visit.collector, new | {"filter": filter})
    except InputError as error:
        return _page(visit, given, str(error))
    return redirect(f"/queues/{quote(made['name'])}" + "?new" * bool(made["notes"]))


def _page(visit: PageRequest, values: Mapping[str, str], error: str | None) -> Response:
    with visit.collector.database.cursor() as cursor:
        services = overview.services(cursor)
        scores = overview.score_names(cursor)
    # One that is not on offer would silently become "Any".
    if (service := values.get("service")) and service not in services:
        services.append(service)
    return visit.render(
        "labels/queues.html",
        400 if error else 200,
        queues=operations.list_queues(visit.collector, None),
        services=services,
        scores=scores,
        values=values,
        error=error,
    )
