"""OTLP requests out of a file, gzipped or not: JSON, JSON Lines, protobuf or Langfuse's CSV."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

from spanscore.collector.files.conversion import Conversion
from spanscore.collector.files.formats.tempo import as_otlp
from spanscore.collector.files.requests import (
    NOT_READ,
    FileRequest,
    Problem,
    from_binary,
    from_json,
    is_otlp,
)
from spanscore.collector.files.table import read_table
from spanscore.collector.otlp.signals import BadRequest
from spanscore.util.errors import InputError
from spanscore.util.json_lines import JsonDocument, read_documents
from spanscore.util.text import decode_text

MAX_DOCUMENT_BYTES = 2**30
_BLOCK_BYTES = 64 * 2**20
# A protobuf request begins with the byte of a line break, and these bytes tell it from text.
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19]")
_FIRST_BRACKET = re.compile(r"^\s*[{\[]", re.MULTILINE)
# The first byte of a length under 144 MiB, with which no text and no bare request begins.
_LENGTH_STARTS = tuple(bytes([byte]) for byte in range(9))
_PIECE_OF_OTLP = re.compile(r'"(?:\w+Value|\w+UnixNano|(?:trace|span)Id)"|\]\s*\}\s*$')


def read_requests(file: IO[bytes]) -> Iterator[FileRequest | Problem]:
    try:
        stream: Any = io.BufferedReader(file)
        if stream.peek(2).startswith(b"\x1f\x8b"):
            stream = io.BufferedReader(gzip.GzipFile(fileobj=stream))
        head = stream.peek(1024)[:1024]
        if not head:
            raise BadRequest("it is empty")
        # A length prefix has zero bytes, as wide text does, but a resource's tag follows it.
        is_prefixed = head.startswith(_LENGTH_STARTS) and head[4:5] == b"\n"
        is_bare = head.startswith(b"\n") and _CONTROL.search(head)
        yield from (_binary if is_prefixed or is_bare else _text)(stream)
    except (OSError, EOFError, zlib.error, BadRequest, InputError) as error:
        yield Problem(str(error))


def _binary(stream: Any) -> Iterator[FileRequest | Problem]:
    # The OpenTelemetry Collector's file exporter puts a length before each request.
    if not stream.peek(1).startswith(_LENGTH_STARTS):
        if len(body := stream.read(MAX_DOCUMENT_BYTES + 1)) > MAX_DOCUMENT_BYTES:
            raise BadRequest("it holds a request of over 1 GiB. Write JSON Lines instead")
        yield from from_binary(body)
        return
    while prefix := stream.read(4):
        body = stream.read(min(size := int.from_bytes(prefix), MAX_DOCUMENT_BYTES))
        if len(prefix) < 4 or len(body) < size:
            raise BadRequest("it ends in the middle of a request")
        yield from from_binary(body)


def _text(stream: IO[bytes]) -> Iterator[FileRequest | Problem]:
    blocks = map(decode_text, iter(lambda: stream.read(_BLOCK_BYTES) + stream.readline(), b""))
    first, conversion = next(blocks), Conversion()
    for document in read_table(first, blocks) or _json(first, blocks):
        if isinstance(document, InputError):
            yield Problem(str(document))
            continue
        for item in document.value if isinstance(document.value, list) else [document.value]:
            request = as_otlp(item)
            size = document.characters
            for found in from_json(request, size) if is_otlp(request) else conversion.add(item):
                if isinstance(found, Problem):
                    found = Problem(f"line {document.line}: {found.message}")
                yield found
    yield from conversion.requests()


def _json(first: str, blocks: Iterator[str]) -> Iterator[JsonDocument | InputError]:
    if not (bracket := _FIRST_BRACKET.search(first)):
        yield InputError(NOT_READ)
        return
    # Lines above the first bracket are a title.
    title = first[: bracket.start()].split("\n")
    for number, line in enumerate(title, 1):
        if _PIECE_OF_OTLP.search(line):
            yield InputError(f"line {number} is not JSON: its beginning is missing")
    first = "\n" * (len(title) - 1) + first[bracket.start() :]
    decoder = json.JSONDecoder(parse_constant=str, strict=False)
    yield from read_documents(chain([first], blocks), decoder)
