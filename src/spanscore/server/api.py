"""The JSON API."""

from asyncio import CancelledError
from collections.abc import Callable
from functools import partial
from typing import Any

from anyio import CapacityLimiter, to_thread
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from spanscore.api import operations
from spanscore.collector.http_body import BodyReader
from spanscore.collector.http_replies import json_reply
from spanscore.collector.intake import Unavailable
from spanscore.collector.otlp.signals import BadRequest
from spanscore.service.collector import Collector
from spanscore.traces import jsontext

_THREADS_A_ROUTE = 16


def api_routes(collector: Collector, bodies: BodyReader) -> list[Route]:
    intake = collector.intake

    def posted(name: str, handle: Callable[[Any], object]) -> Route:
        # With threads of its own, a slow route holds up neither ingest nor another route.
        threads = CapacityLimiter(_THREADS_A_ROUTE)

        async def endpoint(request: Request) -> Response:
            with intake.place_in_queue() as hold:
                body = await bodies.read(request, hold)
                try:
                    return await to_thread.run_sync(
                        lambda: json_reply(handle(parsed_body(body))),
                        limiter=threads,
                        abandon_on_cancel=True,
                    )
                except CancelledError:
                    raise Unavailable("The collector is stopping.") from None

        return Route(f"/api/{name}", endpoint, methods=["POST"])

    async def health(_: Request) -> Response:
        if intake.is_failing:
            raise Unavailable("Writes are failing. See the collector's log.")
        return json_reply({"status": "ok"})

    posts = [posted(name, partial(run, collector)) for name, run in operations().items()]
    return [Route("/healthz", health), *posts]


def parsed_body(body: bytes) -> Any:
    try:
        return jsontext.loads(body) if body.strip() else None
    except ValueError as error:
        raise BadRequest(f"The body is not JSON: {error}") from None
