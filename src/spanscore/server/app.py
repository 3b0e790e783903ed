"""The routes behind their guard, with each kind of error given its status."""

from collections.abc import Collection

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp

from spanscore.collector.access import Access
from spanscore.collector.http_body import BodyReader
from spanscore.collector.http_replies import Refusal
from spanscore.collector.http_server import otlp_routes
from spanscore.collector.intake import Unavailable
from spanscore.collector.otlp.signals import BadRequest, TooLarge
from spanscore.dashboard.routes import page_routes
from spanscore.server.api import api_routes
from spanscore.server.assistants import assistant_routes
from spanscore.server.errors import error_reply
from spanscore.server.export import export_routes
from spanscore.server.guard import Guard
from spanscore.server.monitors import metrics_routes
from spanscore.server.upkeep import backup_routes
from spanscore.service.collector import Collector
from spanscore.storage.errors import QueryError, StorageError
from spanscore.util.errors import InputError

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
    bodies = BodyReader(collector.intake.max_bytes)
    app = Starlette(
        routes=[
            *otlp_routes(collector.intake, bodies),
            *api_routes(collector, bodies),
            *assistant_routes(collector),
            *export_routes(collector, bodies),
            *backup_routes(collector),
            *metrics_routes(collector),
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
