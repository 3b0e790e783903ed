"""Reads a request's body within the limits on size, time and the queue."""

import asyncio

from anyio import to_thread
from starlette.requests import Request

from spanscore.collector.http_replies import Refusal
from spanscore.collector.intake import Hold, Unavailable
from spanscore.collector.otlp.compression import ENCODINGS, decompress, too_large

_READ_SECONDS = 60
# A small body may expand to the limit before it can be counted, so few do so at once.
_EXPANDING_AT_ONCE = 2


class BodyReader:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._expanding = asyncio.Semaphore(_EXPANDING_AT_ONCE)

    async def read(self, request: Request, hold: Hold) -> bytes:
        encoding = request.headers.get("content-encoding", "").strip().lower()
        if encoding not in ENCODINGS:
            raise Refusal(415, f"Content-Encoding {encoding[:40]} is not supported. Use gzip.")
        if int(request.headers.get("content-length", 0)) > self._limit:
            raise too_large(self._limit)
        chunks, size = [], 0
        try:
            async with asyncio.timeout(_READ_SECONDS):
                async for chunk in request.stream():
                    if (size := size + len(chunk)) > self._limit:
                        raise too_large(self._limit)
                    hold(len(chunk))
                    chunks.append(chunk)
        except TimeoutError:
            raise Unavailable(f"The body did not arrive within {_READ_SECONDS} s.") from None
        body = b"".join(chunks)
        if encoding:
            async with self._expanding:
                body = await to_thread.run_sync(decompress, body, encoding, self._limit)
                hold(len(body))
        return body
