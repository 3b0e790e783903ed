"""OTLP over gRPC."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status

from spanscore.collector.access import Access, Level, Tls
from spanscore.collector.intake import RETRY_SECONDS, Intake, Unavailable
from spanscore.collector.otlp.signals import LOGS, TRACES, BadRequest, Signal, TooLarge

_METRICS_SERVICE = "opentelemetry.proto.collector.metrics.v1.MetricsService"
# A thread waits for each request's commit, so this many requests can share one.
_THREADS = 64
# A body cannot be counted until it has been read, so few are read at once, unless they are slow.
_READING_AT_ONCE, _READING_SECONDS = 2, 2
_REFUSALS = {
    BadRequest: grpc.StatusCode.INVALID_ARGUMENT,
    TooLarge: grpc.StatusCode.RESOURCE_EXHAUSTED,
}
_RETRY = RetryInfo(retry_delay={"seconds": RETRY_SECONDS})


def start_grpc(
    intake: Intake, access: Access, address: str, tls: Tls | None
) -> tuple[grpc.Server, int]:
    """The running server and its port. Raises RuntimeError if the address cannot be bound."""
    signals = {TRACES.service: TRACES, LOGS.service: LOGS, _METRICS_SERVICE: None}
    reading = threading.Semaphore(_READING_AT_ONCE)
    handlers = [
        grpc.method_handlers_generic_handler(
            service,
            {
                "Export": grpc.stream_unary_rpc_method_handler(
                    _export(intake, access, signal, reading)
                )
            },
        )
        for service, signal in signals.items()
    ]
    options = [
        ("grpc.max_receive_message_length", intake.max_bytes),
        # Otherwise a second server would silently share the port.
        ("grpc.so_reuseport", 0),
        # By default, a sender whose keepalive pings are under five minutes apart is disconnected.
        ("grpc.keepalive_permit_without_calls", 1),
        ("grpc.http2.max_ping_strikes", 0),
    ]
    server = grpc.server(ThreadPoolExecutor(_THREADS, "grpc"), handlers, options=options)
    if tls:
        pair = (tls.key.read_bytes(), tls.certificate.read_bytes())
        port = server.add_secure_port(address, grpc.ssl_server_credentials([pair]))
    else:
        port = server.add_insecure_port(address)
    server.start()
    return server, port


def _export(
    intake: Intake, access: Access, signal: Signal | None, reading: threading.Semaphore
) -> Callable[[Any, Any], bytes]:
    # On the wire a unary call is a stream of one. Taken so, no body is read without a token.
    def export(bodies: Any, context: Any) -> bytes:
        if access.level(dict(context.invocation_metadata()).get("authorization")) < Level.INGEST:
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "Send authorization: Bearer TOKEN.")
        in_turn = reading.acquire(timeout=_READING_SECONDS)
        try:
            body = next(bodies, None)
        finally:
            if in_turn:
                reading.release()
        # gRPC itself has ended the call if there is no body, as when it is too large.
        if body is None or signal is None:
            return b""
        try:
            with intake.place_in_queue() as hold:
                hold(len(body))
                return bytes(intake.export(signal, body).SerializeToString())
        except BadRequest as error:
            intake.note_refusal(signal, message := str(error))
            code = _REFUSALS[type(error)]
        except Unavailable as error:
            context.set_trailing_metadata(_retry_trailers(str(error)))
            code, message = grpc.StatusCode.UNAVAILABLE, str(error)
        context.set_code(code)
        context.set_details(message)
        return b""

    return export


def _retry_trailers(message: str) -> list[tuple[str, bytes]]:
    """OTLP puts the delay in the status's details. Python's exporter reads only the other one."""
    status = Status(code=grpc.StatusCode.UNAVAILABLE.value[0], message=message)
    status.details.add().Pack(_RETRY)
    return [
        ("grpc-status-details-bin", status.SerializeToString()),
        ("google.rpc.retryinfo-bin", _RETRY.SerializeToString()),
    ]
