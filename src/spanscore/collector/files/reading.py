"""OTLP requests out of a file: JSON, JSON Lines or protobuf, gzipped or not."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any, AnyStr

from spanscore.collector.files.requests import (
    NOT_OTLP,
    Problem,
    Request,
    from_binary,
    from_document,
)
from spanscore.collector.otlp.signals import BadRequest
from spanscore.text_files import AS_WINDOWS_1252
from spanscore.traces import jsontext

MAX_DOCUMENT_BYTES = 2**30
_CONTROL = re.compile("[\0-\x08\x0e-\x19]")
# The first byte of a length under 144 MiB, with which no text and no bare request begins.
_LENGTH_STARTS = tuple(bytes([byte]) for byte in range(9))
_PIECE_OF_OTLP = re.compile(r'"(?:\w+Value|\w+UnixNano|(?:trace|span)Id)"|\]\s*\}\s*$')
_BETWEEN_DOCUMENTS = re.compile(r"[\s,\x1a\x1e]*")


def read_requests(file: IO[bytes]) -> Iterator[Request | Problem]:
    try:
        stream: Any = io.BufferedReader(file)
        if stream.peek(2).startswith(b"\x1f\x8b"):
            stream = io.BufferedReader(gzip.GzipFile(fileobj=stream))
        head = stream.peek(1024)[:1024]
        if not head:
            raise BadRequest("it is empty")
        encoding = json.detect_encoding(head)
        # A length prefix has zero bytes, as wide text does, but a resource's tag follows it.
        is_prefixed = head.startswith(_LENGTH_STARTS) and head[4:5] == b"\n"
        if is_prefixed or _CONTROL.search(head.decode(encoding, "ignore")):
            yield from _binary(stream)
        else:
            yield from _text(io.TextIOWrapper(stream, encoding, AS_WINDOWS_1252))
    except (OSError, EOFError, zlib.error, BadRequest) as error:
        yield Problem(str(error))


def _binary(stream: Any) -> Iterator[Request | Problem]:
    # The OpenTelemetry Collector's file exporter puts a length before each request.
    if not stream.peek(1).startswith(_LENGTH_STARTS):
        yield from from_binary(_bounded(stream.read(MAX_DOCUMENT_BYTES + 1)))
        return
    while prefix := stream.read(4):
        body = stream.read(min(size := int.from_bytes(prefix), MAX_DOCUMENT_BYTES))
        if len(prefix) < 4 or len(body) < size:
            raise BadRequest("it ends in the middle of a request")
        yield from from_binary(body)


def _text(text: IO[str]) -> Iterator[Request | Problem]:
    lines = enumerate(iter(lambda: _bounded(text.readline(MAX_DOCUMENT_BYTES + 1)), ""), 1)
    # Lines above the first bracket are a title.
    for number, line in lines:
        if line.lstrip().startswith(("{", "[")):
            break
        if _PIECE_OF_OTLP.search(line):
            yield Problem(f"line {number} is not JSON: its beginning is missing")
    else:
        yield Problem(NOT_OTLP)
        return
    try:
        jsontext.loads(line.rstrip().rstrip(","))
    except ValueError:
        whole = line + _bounded(text.read(MAX_DOCUMENT_BYTES + 1))
        yield from _spread_over_lines(whole, number)
    else:
        yield from _line_by_line(chain([(number, line)], lines))


def _spread_over_lines(whole: str, first_line: int) -> Iterator[Request | Problem]:
    decoder, start = json.JSONDecoder(parse_constant=str, strict=False), 0
    while (start := _skip(whole, start)) < len(whole):
        line = first_line + whole.count("\n", 0, start)
        try:
            document, end = decoder.raw_decode(whole, start)
        except (ValueError, RecursionError) as error:
            rest = whole[start:].split("\n")
            if any(row.startswith('{"') for row in rest[1:]):
                # JSON Lines after all, whose first line is broken.
                yield from _line_by_line(enumerate(rest, line))
            else:
                line = first_line - 1 + getattr(error, "lineno", 1)
                yield Problem(
                    f"line {line} is not JSON: {getattr(error, 'msg', 'nested too deeply')}"
                )
            return
        yield from _at(line, from_document(document, end - start))
        start = end


def _skip(text: str, start: int) -> int:
    match = _BETWEEN_DOCUMENTS.match(text, start)
    return match.end() if match else start


def _line_by_line(lines: Iterator[tuple[int, str]]) -> Iterator[Request | Problem]:
    for number, line in lines:
        line = line.strip(" \t\r\n,\x1a\x1e\ufeff")
        if line and not line.startswith(("#", "//")):
            try:
                document = jsontext.loads(line)
            except ValueError as error:
                yield Problem(f"line {number} is not JSON: {getattr(error, 'msg', error)}")
            else:
                yield from _at(number, from_document(document, len(line)))


def _at(line: int, found: Iterator[Request | Problem]) -> Iterator[Request | Problem]:
    return (Problem(f"line {line}: {f.message}") if isinstance(f, Problem) else f for f in found)


def _bounded(content: AnyStr) -> AnyStr:
    if len(content) > MAX_DOCUMENT_BYTES:
        raise BadRequest("it holds a document of over 1 GiB. Write JSON Lines instead")
    return content
