"""Undoes a body's Content-Encoding, in bounded memory."""

import zlib

from spanscore.collector.otlp.signals import BadRequest, TooLarge

ENCODINGS = ("", "identity", "gzip", "x-gzip", "deflate", "zlib")
_EITHER_HEADER = 32 + zlib.MAX_WBITS
_MOST_MEMBERS = 1000


def too_large(limit: int) -> TooLarge:
    return TooLarge(
        f"The request is over {limit // 2**20} MiB, compressed or not. Send smaller batches, "
        "or raise request_mb under [limits]."
    )


def decompress(body: bytes, encoding: str, limit: int) -> bytes:
    if encoding in ("", "identity") or not body:
        return body
    try:
        return _inflate(body, _EITHER_HEADER, limit)
    except zlib.error as error:
        problem = error
    if encoding == "deflate":
        try:
            # Some clients leave out the zlib header.
            return _inflate(body, -zlib.MAX_WBITS, limit)
        except zlib.error:
            pass
    raise BadRequest(f"The body is not valid {encoding}: {problem}")


def _inflate(body: bytes, window: int, limit: int) -> bytes:
    """A gzip stream may have several members."""
    pieces, room = [], limit
    while body:
        stream = zlib.decompressobj(window)
        pieces.append(stream.decompress(body, room + 1))
        if (room := room - len(pieces[-1])) < 0:
            raise too_large(limit)
        if not stream.eof:
            raise zlib.error("it ends too early")
        if len(pieces) > _MOST_MEMBERS:
            raise zlib.error(f"it has over {_MOST_MEMBERS} members")
        body = stream.unused_data
    return b"".join(pieces)
