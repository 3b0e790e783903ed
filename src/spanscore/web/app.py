"""The routes behind their guard, with each kind of error given its status."""

from collections.abc import Collection

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp

from spanscore.collector.access import Access
from spanscore.collector.core import Collector
from spanscore.collector.intake import Unavailable
from spanscore.collector.otlp.signals import BadRequest, TooLarge
from spanscore.errors import InputError
from spanscore.storage.errors import QueryError, StorageError
from spanscore.web.api import api_routes
from spanscore.web.backups import backup_routes
from spanscore.web.bodies import Bodies
from spanscore.web.exports import export_routes
from spanscore.web.guard import Guard
from spanscore.web.labelling import labelling_routes
from spanscore.web.metrics import metrics_routes
from spanscore.web.otlp import otlp_routes
from spanscore.web.pages import page_routes
from spanscore.web.replies import Refusal, error_reply

_STATUSES: dict[type[Exception], int] = {
    TooLarge: 413,
    BadRequest: 400,
    InputError: 400,
    QueryError: 400,
    ClientDisconnect: 400,
    Unavailable: 503,
    StorageError: 503,
}


def build_app(collector: Collector, access: Access, hosts: Collection[str] | None) -> ASGIApp:
    bodies = Bodies(collector.intake.max_bytes)
    app = Starlette(
        routes=[
            *otlp_routes(collector.intake, bodies),
            *api_routes(collector, bodies),
            *export_routes(collector, bodies),
            *backup_routes(collector),
            *metrics_routes(collector),
            *labelling_routes(collector),
            *page_routes(collector),
        ],
        exception_handlers=dict.fromkeys([*_STATUSES, Refusal, HTTPException, Exception], _explain),
    )
    # Python's exporters take a redirect for success.
    app.router.redirect_slashes = False
    return Guard(app, access, hosts)


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        return error_reply(request, error.status, str(error))
    if isinstance(error, HTTPException):
        message = f"{error.detail}. POST traces to /v1/traces, and queries to /api/sql."
        return error_reply(request, error.status_code, message)
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return error_reply(request, status, str(error))
    return error_reply(request, 500, "The collector failed. Its log has the cause.")
