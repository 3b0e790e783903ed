"""OTLP over HTTP."""

import asyncio
from functools import partial
from typing import Any

from anyio import CapacityLimiter, to_thread
from google.protobuf.json_format import MessageToDict
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from spanscore.collector.http_body import BodyReader
from spanscore.collector.http_replies import JSON, PROTOBUF, Refusal, json_reply, media_type
from spanscore.collector.intake import Intake
from spanscore.collector.otlp.signals import LOGS, TRACES, BadRequest, Signal

# Langfuse's SDKs post under a path of their own.
_PREFIXES = ("", "/api/public/otel")
_SIGNALS = {"traces": TRACES, "logs": LOGS, "metrics": None}
_THREADS = 16


def otlp_routes(intake: Intake, bodies: BodyReader) -> list[Route]:
    threads = CapacityLimiter(_THREADS)

    async def store(signal: Signal, body: bytes, **how: bool) -> Any:
        if intake.is_light(body):
            # With no thread to wait in, any number of small requests can share a commit.
            return await asyncio.wrap_future(intake.begin_export(signal, body, **how))
        export = partial(intake.export, signal, body, **how)
        return await to_thread.run_sync(export, limiter=threads)

    async def export(signal: Signal | None, request: Request, is_import: bool = False) -> Response:
        if (kind := media_type(request)) not in (JSON, PROTOBUF, "application/protobuf"):
            raise Refusal(415, f"Set Content-Type to {PROTOBUF} or {JSON}.")
        if signal is None:
            async for _ in request.stream():
                pass
            return json_reply({}) if kind == JSON else Response(media_type=kind)
        try:
            with intake.place_in_queue() as hold:
                body = await bodies.read(request, hold)
                response = await store(signal, body, as_json=kind == JSON, is_import=is_import)
        except BadRequest as error:
            await to_thread.run_sync(intake.note_refusal, signal, str(error), limiter=threads)
            raise
        if kind == JSON:
            return json_reply(MessageToDict(response))
        return Response(response.SerializeToString(), media_type=kind)

    imports = [
        Route(f"/api/import/{s.name}", partial(export, s, is_import=True), methods=["POST"])
        for s in (TRACES, LOGS)
    ]
    return imports + [
        Route(f"{prefix}/v1/{name}{slash}", partial(export, signal), methods=["POST"])
        for prefix in _PREFIXES
        for name, signal in _SIGNALS.items()
        for slash in ("", "/")
    ]
