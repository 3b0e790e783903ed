"""The forwarding process: records come in on standard input, and go out through the exporters."""

import logging
import os
import pickle
import signal
import sys
from collections.abc import Callable
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from spanscore.collector.otlp.from_rows import logs_request, spans_request
from spanscore.collector.otlp.signals import LOGS, TRACES
from spanscore.collector.outgoing.backend import Unreachable, Verdict
from spanscore.collector.outgoing.forms import with_evaluations
from spanscore.storage.ceiling import lift_inherited_limit
from spanscore.storage.outgoing import Table

# The exporters' own `export` takes SDK objects, which cannot hold all that OTLP can, and reports no
# status. So they are given finished requests, one level down.
Export = Callable[[bytes], None]

_CONTENT_REFUSED = {400, 413, 422, "INVALID_ARGUMENT", "RESOURCE_EXHAUSTED"}
_NOT_OFFERED = {404, 405, 415, 501, "UNIMPLEMENTED"}


class _Failure(Exception):
    def __init__(self, code: int | str | None) -> None:
        self.code = code


def _send(url: str, table: Table, records: list[Any]) -> dict[str, str]:
    """A request that is refused is halved, so that one bad record holds up no other."""
    if table == "spans":
        body = spans_request((span, with_evaluations(span, results)) for span, results in records)
    else:
        body = logs_request(records)
    try:
        _exporter(url, table)(body)
    except _Failure as failure:
        code = failure.code
        takes_no_logs = table == "logs" and code in _NOT_OFFERED
        if not takes_no_logs and code not in _CONTENT_REFUSED:
            raise Unreachable(f"it answered {code}" if code else "no answer") from None
        if takes_no_logs or len(records) == 1:
            ids = (
                record[0].trace_id if table == "spans" else record.trace_id for record in records
            )
            return dict.fromkeys(ids, f"the back end answered {code} to its {table}")
        half = len(records) // 2
        return _send(url, table, records[:half]) | _send(url, table, records[half:])
    return {}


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
    while sys.stdin.buffer.peek(1):
        try:
            verdict = Verdict(_send(*pickle.load(sys.stdin.buffer)))
        except Exception as error:
            verdict = Verdict({}, str(error))
        pickle.dump(verdict, sys.stdout.buffer)
        sys.stdout.flush()


if __name__ == "__main__":
    _serve()
