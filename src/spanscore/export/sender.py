"""The forwarding process: records come in on standard input, and go out through the exporters."""

import logging
import os
import pickle
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from google.protobuf.message import EncodeError

from spanscore.collector.otlp.signals import LOGS, TRACES
from spanscore.export.backend import SendResult, Unreachable
from spanscore.export.otlp_encoder import logs_request, spans_request
from spanscore.export.result_formats import with_evaluations
from spanscore.storage.export.trace_records import Table
from spanscore.storage.query.process_memory import lift_inherited_limit

# The exporters' own `export` takes SDK objects, which cannot hold all that OTLP can, and reports no
# status. So they are given finished requests, one level down.
Export = Callable[[bytes], None]

_CONTENT_REFUSED = {400, 413, 422, "INVALID_ARGUMENT", "RESOURCE_EXHAUSTED"}
_NOT_OFFERED = {404, 405, 415, 501, "UNIMPLEMENTED"}


class _Failure(Exception):
    def __init__(self, code: int | str | None) -> None:
        self.code = code


class _Unfit(Exception):
    """A record cannot be encoded, and never will be."""


def _send(url: str, table: Table, records: list[Any]) -> dict[str, str]:
    """A request that is refused is halved, so that one bad record holds up no other."""
    takes_none = False
    try:
        _exporter(url, table)(_encoded(table, records))
        return {}
    except _Unfit as error:
        reason = f"OTLP cannot hold one of its {table} ({error})"
    except _Failure as failure:
        code = failure.code
        takes_none = table == "logs" and code in _NOT_OFFERED
        if not takes_none and code not in _CONTENT_REFUSED:
            raise Unreachable(f"it answered {code}" if code else "no answer") from None
        reason = f"the back end answered {code} to its {table}"
    if takes_none or len(records) == 1:
        ids = (record[0].trace_id if table == "spans" else record.trace_id for record in records)
        return dict.fromkeys(ids, reason)
    half = len(records) // 2
    return _send(url, table, records[:half]) | _send(url, table, records[half:])


def _encoded(table: Table, records: list[Any]) -> bytes:
    try:
        if table == "logs":
            return logs_request(records)
        return spans_request((span, with_evaluations(span, results)) for span, results in records)
    except (ValueError, TypeError, RecursionError, EncodeError) as error:
        raise _Unfit(type(error).__name__) from None


@cache
def _exporter(url: str, table: Table) -> Export:
    return _over_grpc(url, table) if url.startswith("grpc") else _over_http(url, table)


def _over_http(url: str, table: Table) -> Export:
    from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

    parts = urlsplit(url)
    logs_path = parts.path.rstrip("/").removesuffix("/traces") + "/logs"
    logs_url = parts._replace(path=logs_path).geturl()
    exporter = OTLPSpanExporter(url) if table == "spans" else OTLPLogExporter(logs_url)

    def export(body: bytes) -> None:
        status = exporter._client.export(body).status_code
        # The exporter takes a redirect for success, without following it.
        if not status or status >= 300:
            raise _Failure(status)

    return export


def _over_grpc(url: str, table: Table) -> Export:
    import grpc
    from opentelemetry.exporter.otlp.proto.grpc.log_exporter import OTLPLogExporter
    from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter

    parts = urlsplit(url)
    kind, otlp = (OTLPSpanExporter, TRACES) if table == "spans" else (OTLPLogExporter, LOGS)
    exporter: Any = kind(parts.netloc, insecure=parts.scheme == "grpc")
    exporter._translate_data, exporter._count_data = otlp.request.FromString, len
    codes: list[str] = []

    def note_code(record: logging.LogRecord) -> bool:
        codes.extend(a.name for a in record.args or () if isinstance(a, grpc.StatusCode))
        return True

    logging.getLogger("opentelemetry.exporter.otlp.proto.grpc.exporter").addFilter(note_code)

    def export(body: bytes) -> None:
        codes.clear()
        if exporter._export(body).name != "SUCCESS":
            raise _Failure(codes[-1] if codes else None)

    return export


def _serve() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    lift_inherited_limit()
    os.nice(10)
    # The collector logs an outage once, where the exporters would at every attempt.
    logging.getLogger().addHandler(logging.NullHandler())
    # The pipes break when the collector is killed.
    with suppress(EOFError, pickle.UnpicklingError, BrokenPipeError):
        while True:
            url, table, records = pickle.load(sys.stdin.buffer)
            try:
                verdict = SendResult(_send(url, table, records))
            except Exception as error:
                verdict = SendResult({}, str(error) or type(error).__name__)
            pickle.dump(verdict, sys.stdout.buffer)
            sys.stdout.flush()


if __name__ == "__main__":
    _serve()
