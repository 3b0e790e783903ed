"""MCP on standard input and output."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import anyio
from mcp.server.stdio import stdio_server

from spanscore.assistants.server import build_server
from spanscore.client.base import Client
from spanscore.client.location import Location
from spanscore.service.reader import Reader
from spanscore.storage.query.runner import DEFAULT_SECONDS
from spanscore.util.errors import InputError


def serve_stdio(location: Location) -> None:
    """A file is held only during a call, so a collector can start or stop at any time."""
    if location.is_lake:
        raise InputError("The tools need a database or a collector. A lake answers only SQL.")
    one_at_a_time = threading.Lock()

    @contextmanager
    def connect() -> Iterator[Client[Reader]]:
        with one_at_a_time, location.reader(query_seconds=DEFAULT_SECONDS) as client:
            yield client

    async def serve() -> None:
        server = build_server(connect)
        async with stdio_server() as (requests, replies):
            await server.run(requests, replies, server.create_initialization_options())

    anyio.run(serve)
