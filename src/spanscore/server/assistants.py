"""MCP over HTTP. It keeps no session, and the guard has checked the token and the origin."""

from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from anyio import Semaphore, to_thread
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from spanscore.client.file import FileClient
from spanscore.service.collector import Collector

if TYPE_CHECKING:
    from mcp.server.lowlevel import Server
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

# The tools run in the threads that all of Starlette shares, and must leave ingest its own.
_CALLS_AT_ONCE = 8
_MOST_BYTES = 2**20


def assistant_routes(collector: Collector) -> list[Route]:
    return [Route("/mcp", _Endpoint(collector), methods=["POST"])]


class _Endpoint:
    def __init__(self, collector: Collector) -> None:
        self._collector = collector
        self._server: Server[Any] | None = None
        self._places = Semaphore(_CALLS_AT_ONCE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._places:
            # A manager for each request needs no task that outlives the request.
            manager = await to_thread.run_sync(self._manager)
            async with manager.run():
                await manager.handle_request(scope, receive, send)

    def _manager(self) -> "StreamableHTTPSessionManager":
        # The package takes a second to import, and most collectors never need it.
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        from spanscore.assistants.server import build_server

        self._server = self._server or build_server(
            lambda: nullcontext(FileClient(self._collector))
        )
        return StreamableHTTPSessionManager(
            self._server, json_response=True, stateless=True, max_request_body_size=_MOST_BYTES
        )
