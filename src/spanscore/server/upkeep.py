"""Streams a consistent copy of the database."""

from contextlib import ExitStack

from anyio import CancelScope, to_thread
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import BaseRoute, Route
from starlette.types import Receive, Scope, Send

from spanscore.service.store import Store
from spanscore.upkeep.compaction import snapshot


class _Backup(Response):
    def __init__(self, store: Store) -> None:
        self._store = store

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        parts = ExitStack()
        try:
            path = await to_thread.run_sync(parts.enter_context, snapshot(self._store))
            file = FileResponse(path, media_type="application/octet-stream")
            file.chunk_size = 2**20
            await file(scope, receive, send)
        finally:
            with CancelScope(shield=True):
                await to_thread.run_sync(parts.close)


def backup_routes(store: Store) -> list[BaseRoute]:
    async def backup(_: Request) -> Response:
        return _Backup(store)

    return [Route("/api/backup", backup, methods=["POST"])]
