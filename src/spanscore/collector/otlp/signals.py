"""The OTLP signals that are stored, and how their requests are laid out."""

from typing import Any, NamedTuple

from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as logs
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as traces


class Signal(NamedTuple):
    name: str
    request: Any
    response: Any
    # The repeated fields from a request down to its records.
    resources: str
    scopes: str
    records: str
    service: str


class Unreadable(NamedTuple):
    """A record that could not be decoded, though its neighbours could."""

    reason: str
    content: bytes
    # Its resource's place in the request.
    resource: int


class Decoded(NamedTuple):
    request: Any
    unreadable: list[Unreadable]


class BadRequest(ValueError):
    """The body is not OTLP. Sending it again will not help."""


class TooLarge(BadRequest):
    """The request is past a limit on size."""


MAX_RECORDS = 200_000
MAX_NESTING = 24
# Each record is stored with its resource and scope, which a request states only once.
MAX_REPEATED_BYTES = 256 * 2**20

TRACES = Signal(
    "traces",
    traces.ExportTraceServiceRequest,
    traces.ExportTraceServiceResponse,
    "resource_spans",
    "scope_spans",
    "spans",
    "opentelemetry.proto.collector.trace.v1.TraceService",
)
LOGS = Signal(
    "logs",
    logs.ExportLogsServiceRequest,
    logs.ExportLogsServiceResponse,
    "resource_logs",
    "scope_logs",
    "log_records",
    "opentelemetry.proto.collector.logs.v1.LogsService",
)


def check_count(records: int) -> None:
    if records > MAX_RECORDS:
        raise TooLarge(f"The request holds over {MAX_RECORDS:,} records. Send smaller batches.")


def too_deep() -> ValueError:
    return ValueError(f"a value is nested more than {MAX_NESTING} deep")
