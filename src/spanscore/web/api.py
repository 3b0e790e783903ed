"""The JSON API."""

from asyncio import CancelledError
from collections.abc import Callable
from typing import Any

from anyio import CapacityLimiter, to_thread
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from spanscore.collector.core import Collector
from spanscore.collector.intake import Unavailable
from spanscore.collector.otlp.signals import BadRequest
from spanscore.collector.posted import annotation_rows, expectation_rows
from spanscore.storage.rows import Delivery
from spanscore.traces import jsontext
from spanscore.web.bodies import Bodies
from spanscore.web.replies import json_reply

_THREADS_A_ROUTE = 16
_WELCOME = """spanscore is running.

Send traces   POST /v1/traces
Ask in SQL    POST /api/sql, or: spanscore sql "SELECT * FROM scores"
No scores?    spanscore doctor
"""


def api_routes(collector: Collector, bodies: Bodies) -> list[Route]:
    intake = collector.intake

    def sql(given: Any) -> object:
        if not isinstance(given, dict) or not isinstance(given.get("sql"), str):
            raise BadRequest('Send {"sql": "SELECT ..."}.')
        table = collector.queries.run(given["sql"])
        cut = {"truncated": True, "note": table.note} if table.note else {}
        return {"columns": table.columns, "rows": table.rows, **cut}

    def flush(_: Any) -> object:
        collector.scoring.flush()
        return {}

    def expectations(given: Any) -> object:
        intake.deliver(Delivery(expectations=(rows := expectation_rows(given, intake.redact))))
        return {"stored": len(rows)}

    def annotations(given: Any) -> object:
        intake.deliver(Delivery(annotations=(rows := annotation_rows(given, intake.redact))))
        return {"stored": len(rows)}

    def posted(handle: Callable[[Any], object]) -> Route:
        # With threads of its own, a slow route holds up neither ingest nor another route.
        threads = CapacityLimiter(_THREADS_A_ROUTE)

        async def endpoint(request: Request) -> Response:
            with intake.place_in_queue() as hold:
                body = await bodies.read(request, hold)
                try:
                    return await to_thread.run_sync(
                        lambda: json_reply(handle(_parsed(body))),
                        limiter=threads,
                        abandon_on_cancel=True,
                    )
                except CancelledError:
                    raise Unavailable("The collector is stopping.") from None

        return Route(f"/api/{handle.__name__}", endpoint, methods=["POST"])

    async def health(_: Request) -> Response:
        if intake.is_failing:
            raise Unavailable("Writes are failing. See the collector's log.")
        return json_reply({"status": "ok"})

    async def welcome(_: Request) -> Response:
        return PlainTextResponse(_WELCOME)

    posts = map(posted, (sql, flush, expectations, annotations))
    return [Route("/", welcome), Route("/healthz", health), *posts]


def _parsed(body: bytes) -> Any:
    try:
        return jsontext.loads(body) if body.strip() else None
    except ValueError as error:
        raise BadRequest(f"The body is not JSON: {error}") from None
