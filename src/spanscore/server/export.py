"""Streams an export to the client that asked for it."""

import asyncio
import threading
from contextlib import closing, suppress
from itertools import chain
from typing import Any

from anyio import from_thread, to_thread
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route
from starlette.types import Receive, Scope, Send

from spanscore.collector.http_body import BodyReader
from spanscore.collector.intake import Unavailable
from spanscore.export.parts import Export, ExportRequest
from spanscore.export.tar_stream import packed
from spanscore.server.api import parsed_body
from spanscore.service.collector import Collector
from spanscore.util.validation import validated

_AT_ONCE = 4
# A client that stops reading would hold its snapshot, and with it checkpoints, for ever.
_STALLED_SECONDS = 120
_CHUNK_BYTES = 2**20
_HEADERS = [(b"content-type", b"application/x-tar"), (b"x-content-type-options", b"nosniff")]


def export_routes(collector: Collector, bodies: BodyReader) -> list[BaseRoute]:
    places = threading.Semaphore(_AT_ONCE)

    async def export(request: Request) -> Response:
        with collector.intake.place_in_queue() as hold:
            plan = validated(ExportRequest, parsed_body(await bodies.read(request, hold)))
        return _Archive(Export(collector.database, collector.queries, plan), places)

    return [Route("/api/export", export, methods=["POST"])]


class _Archive(Response):
    """Written by one thread, at the pace at which the client reads."""

    def __init__(self, export: Export, places: threading.Semaphore) -> None:
        super().__init__()
        self._export, self._places = export, places

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # With the body read, the only message that can come is that the client has gone.
        leaving = asyncio.ensure_future(receive())
        leaving.add_done_callback(lambda _: self._export.cancel())
        try:
            await to_thread.run_sync(self._write, send, abandon_on_cancel=True)
        finally:
            leaving.cancel()

    def _write(self, send: Send) -> None:
        if not self._places.acquire(blocking=False):
            raise Unavailable(f"{_AT_ONCE} exports are running already. Try again shortly.")
        try:
            with closing(self._export.files()) as files:
                # Until the first file is ready, an error can still have its status.
                first = next(files)
                with suppress(TimeoutError):
                    _send(send, type="http.response.start", status=200, headers=_HEADERS)
                    for chunk in packed(chain([first], files)):
                        if self._export.cancelled.is_set():
                            return
                        _send(send, type="http.response.body", body=chunk, more_body=True)
                    _send(send, type="http.response.body")
        finally:
            self._places.release()


def _send(send: Send, **message: Any) -> None:
    from_thread.run(lambda: asyncio.wait_for(send(message), _STALLED_SECONDS))
