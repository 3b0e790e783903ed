"""An OTLP/HTTP endpoint that keeps each request, without the recording machine's details."""

import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from google.protobuf.message import Message
from loopback import serve
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.resource.v1.resource_pb2 import Resource

REQUESTS = {"traces": ExportTraceServiceRequest, "logs": ExportLogsServiceRequest}
MACHINE_ATTRIBUTES = ("host.", "os.", "process.", "vcs.")
PATHS = {
    sysconfig.get_path("purelib"): "site-packages",
    sysconfig.get_path("stdlib"): "stdlib",
    str(Path(__file__).resolve().parent): "app",
    sys.prefix: "venv",
}


def walk(message: Message) -> Iterator[Message]:
    """Yield a message and every message inside it."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for child in [value] if isinstance(value, Message) else value:
                yield from walk(child)


def scrub(request: Message) -> None:
    for message in walk(request):
        if isinstance(message, Resource):
            for attribute in list(message.attributes):
                if attribute.key.startswith(MACHINE_ATTRIBUTES):
                    message.attributes.remove(attribute)
        for field, value in message.ListFields():
            if isinstance(value, str):
                for path, replacement in PATHS.items():
                    value = value.replace(path, replacement)
                setattr(message, field.name, value)


class Sink:
    def __init__(self):
        self.received: list[tuple[str, Message]] = []
        self.url = serve(self._respond)

    def _respond(self, path: str, body: bytes) -> tuple[str, bytes]:
        signal = path.removeprefix("/v1/")
        if signal in REQUESTS:
            request = REQUESTS[signal].FromString(body)
            scrub(request)
            self.received.append((signal, request))
        return "application/x-protobuf", b""
