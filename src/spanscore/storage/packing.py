"""A large trace is mostly repeats, so it is held and sent to a worker compressed."""

import pickle
from collections.abc import Iterable, Iterator

import zstandard

from spanscore.storage import trace_sizes
from spanscore.storage.read_back import StoredLog, StoredSpan, StoredTrace

_PIECE_BYTES = 8 * 2**20
_FAR_MATCHES = zstandard.ZstdCompressionParameters.from_level(1, window_log=24, enable_ldm=True)


def pack(trace: StoredTrace, spans: Iterable[StoredSpan], logs: Iterable[StoredLog]) -> None:
    """Its `spans` are left without their attributes, events and links. Raises `TooLarge`."""
    texts: dict[str, str] = {}
    held = 0

    def count(size: int) -> None:
        nonlocal held
        if (held := held + size) > trace_sizes.MAX_DISTINCT_BYTES:
            raise trace_sizes.TooLarge

    def once(text: str) -> str:
        count(0 if text in texts else len(text))
        return texts.setdefault(text, text)

    compressor = zstandard.ZstdCompressor(compression_params=_FAR_MATCHES)
    for piece in _pieces(spans):
        trace.packed.append(compressor.compress(pickle.dumps(piece)))
        count(len(trace.packed[-1]))
        trace.spans += [
            span._replace(attributes="{}", events="[]", links="[]", resource=once(span.resource))
            for span in piece
        ]
    for log in logs:
        count(trace_sizes.LOG_BYTES)
        trace.logs.append(log._replace(body=once(log.body), attributes=once(log.attributes)))


def whole_spans(trace: StoredTrace) -> Iterator[StoredSpan]:
    if not trace.packed:
        yield from trace.spans
    for piece in trace.packed:
        yield from pickle.loads(zstandard.decompress(piece))


def _pieces(spans: Iterable[StoredSpan]) -> Iterator[list[StoredSpan]]:
    piece, size = [], 0
    for span in spans:
        piece.append(span)
        if (size := size + len(span.attributes) + len(span.events)) >= _PIECE_BYTES:
            yield piece
            piece, size = [], 0
    if piece:
        yield piece
