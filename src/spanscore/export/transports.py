"""One OTLP request over HTTP or gRPC, and what its reply means under the specification."""

import gzip
import os
import ssl
import zlib
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import grpc
import httpx2
import orjson
from google.protobuf.json_format import ParseDict, ParseError
from google.protobuf.message import DecodeError
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from opentelemetry.util.re import parse_env_headers

from spanscore.collector.otlp.signals import LOGS, Signal
from spanscore.util.http import LONGEST_RETRY_AFTER_SECONDS, retry_after

_DEFAULT_SECONDS = 10
_SAID_CHARACTERS = 200
_ERROR_KEYS = {"error", "errors", "message", "detail"}


class Answer(Enum):
    TAKEN = auto()
    PARTLY_TAKEN = auto()
    # For its content or its size.
    REFUSED = auto()
    # The back end has no such signal.
    NOT_OFFERED = auto()
    # The back end broke, perhaps over the content.
    BROKE = auto()
    # Nothing was taken, for a reason that is not in the data.
    UNAVAILABLE = auto()


class Reply(NamedTuple):
    answer: Answer
    said: str = ""
    retry_after: float = 0


Transport = Callable[[bytes], Reply]

_ANSWERS: dict[int | str, Answer] = {
    **dict.fromkeys((400, 413, 422, "INVALID_ARGUMENT", "RESOURCE_EXHAUSTED"), Answer.REFUSED),
    **dict.fromkeys((404, 405, 415, 501, "UNIMPLEMENTED"), Answer.NOT_OFFERED),
    **dict.fromkeys((500, "INTERNAL", "UNKNOWN"), Answer.BROKE),
}


def connect(url: str, signal: Signal) -> Transport:
    return _over_grpc(url, signal) if url.startswith("grpc") else _over_http(url, signal)


def _over_http(url: str, signal: Signal) -> Transport:
    if signal is LOGS:
        parts = urlsplit(url)
        url = parts._replace(path=parts.path.rstrip("/").removesuffix("/traces") + "/logs").geturl()
    trust = httpx2.create_ssl_context()
    if authority := _setting(signal, "CERTIFICATE"):
        trust = ssl.create_default_context(cafile=authority)
    if own := _setting(signal, "CLIENT_CERTIFICATE"):
        trust.load_cert_chain(own, _setting(signal, "CLIENT_KEY") or None)
    headers = {**_headers(signal), "content-type": "application/x-protobuf"}
    compressors: dict[str, Callable[[bytes], bytes]]
    compressors = {"gzip": gzip.compress, "deflate": zlib.compress}
    if compress := compressors.get(encoding := _setting(signal, "COMPRESSION").lower()):
        headers["content-encoding"] = encoding
    client = httpx2.Client(verify=trust, headers=headers, timeout=_seconds(signal))

    def export(body: bytes) -> Reply:
        try:
            reply = client.post(url, content=compress(body) if compress else body)
        except httpx2.HTTPError as error:
            # The error's own text may quote a header.
            return Reply(Answer.UNAVAILABLE, f"gave no answer ({type(error).__name__})")
        media_type = reply.headers.get("content-type", "").lower()
        if reply.is_success:
            return _success(signal, reply.content, media_type)
        said = reply.text
        if "protobuf" in media_type:
            with suppress(DecodeError):
                said = Status.FromString(reply.content).message
        return _failure(reply.status_code, said, retry_after(reply.headers))

    return export


def _over_grpc(url: str, signal: Signal) -> Transport:
    parts = urlsplit(url)
    compressions = {"gzip": grpc.Compression.Gzip, "deflate": grpc.Compression.Deflate}
    compression = compressions.get(_setting(signal, "COMPRESSION").lower())
    if parts.scheme == "grpc":
        channel = grpc.insecure_channel(parts.netloc, compression=compression)
    else:
        paths = (_setting(signal, name) for name in ("CERTIFICATE", "CLIENT_KEY"))
        files = [*paths, _setting(signal, "CLIENT_CERTIFICATE")]
        pems = (Path(file).read_bytes() if file else None for file in files)
        credentials = grpc.ssl_channel_credentials(*pems)
        channel = grpc.secure_channel(parts.netloc, credentials, compression=compression)
    call: Any = channel.unary_unary(f"/{signal.service}/Export")
    metadata, seconds = tuple(_headers(signal).items()), _seconds(signal)

    def export(body: bytes) -> Reply:
        try:
            return _success(signal, call(body, timeout=seconds, metadata=metadata), "protobuf")
        except grpc.RpcError as error:
            code, delay = error.code().name, _retry_delay(error.trailing_metadata() or ())
            reply = _failure(code, error.details() or "", delay or 0)
            is_throttled = code == "RESOURCE_EXHAUSTED" and delay is not None
            return reply._replace(answer=Answer.UNAVAILABLE) if is_throttled else reply

    return export


def _success(signal: Signal, body: bytes, media_type: str) -> Reply:
    """A proxy's sign-in page has the status 200 too."""
    if (response := _response(signal, body, media_type)) is None:
        return Reply(Answer.UNAVAILABLE, "answered with something that is no OTLP reply")
    part = response.partial_success
    if rejected := getattr(part, f"rejected_{signal.records}"):
        return Reply(Answer.PARTLY_TAKEN, _quoting(f"rejected {rejected}", part.error_message))
    return Reply(Answer.TAKEN)


def _response(signal: Signal, body: bytes, media_type: str) -> Any:
    with suppress(DecodeError, ParseError, ValueError):
        if body and "json" in media_type:
            # Some back ends answer protobuf with JSON of their own.
            if isinstance(fields := orjson.loads(body), dict) and _ERROR_KEYS.isdisjoint(fields):
                return ParseDict(fields, signal.response(), ignore_unknown_fields=True)
        elif not (body and media_type.startswith("text/")):
            return signal.response.FromString(body)
    return None


def _failure(code: int | str, said: str, pause: float) -> Reply:
    return Reply(_ANSWERS.get(code, Answer.UNAVAILABLE), _quoting(f"answered {code}", said), pause)


def _quoting(what: str, said: str) -> str:
    said = " ".join(said[:_SAID_CHARACTERS].split())
    return f"{what} ({said})" if said and said.isprintable() else what


def _retry_delay(trailers: Any) -> float | None:
    with suppress(DecodeError):
        for key, value in trailers:
            found = [value] if key == "google.rpc.retryinfo-bin" else []
            if key == "grpc-status-details-bin":
                details = Status.FromString(value).details
                found = [detail.value for detail in details if detail.Is(RetryInfo.DESCRIPTOR)]
            if found:
                seconds: float = RetryInfo.FromString(found[0]).retry_delay.ToNanoseconds() / 1e9
                return min(seconds, LONGEST_RETRY_AFTER_SECONDS)
    return None


def _setting(signal: Signal, name: str) -> str:
    """A signal's own variable overrides the general one."""
    own = os.environ.get(f"OTEL_EXPORTER_OTLP_{signal.name.upper()}_{name}")
    return (own or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}", "")).strip()


def _headers(signal: Signal) -> dict[str, str]:
    return dict(parse_env_headers(_setting(signal, "HEADERS"), liberal=True))


def _seconds(signal: Signal) -> float:
    return float(_setting(signal, "TIMEOUT") or _DEFAULT_SECONDS)
