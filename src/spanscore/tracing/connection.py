"""Points OpenTelemetry at a collector."""

import os
from weakref import WeakKeyDictionary

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

DEFAULT_URL = "http://127.0.0.1:4318"
# The SDK's defaults hold spans for five seconds, and cut a long conversation short.
_EXPORT_MILLISECONDS = 250
_MAX_ATTRIBUTES = 10_000

# Each provider's endpoints, with their tokens.
_connected: WeakKeyDictionary[TracerProvider, dict[str, str | None]] = WeakKeyDictionary()


def connect(
    url: str | None = None, *, service: str | None = None, token: str | None = None
) -> TracerProvider:
    """Send this process's spans to the collector at `url`. Calling it again does no harm.

    `url` defaults to OTEL_EXPORTER_OTLP_ENDPOINT, else to this machine, and `token` to
    SPANSCORE_INGEST_TOKEN or SPANSCORE_TOKEN. A tracer provider that is already set up keeps its
    exporters and its service name.
    """
    url = url or os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT") or DEFAULT_URL
    if not url.startswith(("http://", "https://")):
        raise ValueError(f"{url!r} is not a collector's URL, such as {DEFAULT_URL}")
    endpoint = url.rstrip("/").removesuffix("/v1/traces") + "/v1/traces"
    provider = trace.get_tracer_provider()
    if not isinstance(provider, TracerProvider):
        resource = Resource.create({"service.name": service} if service else {})
        limits = SpanLimits(max_span_attributes=_MAX_ATTRIBUTES)
        trace.set_tracer_provider(provider := TracerProvider(resource=resource, span_limits=limits))
    if endpoint not in _connected.setdefault(provider, {}):
        token = token or os.getenv("SPANSCORE_INGEST_TOKEN") or os.getenv("SPANSCORE_TOKEN")
        _connected[provider][endpoint] = token
        headers = {"Authorization": f"Bearer {token}"} if token else None
        exporter = OTLPSpanExporter(endpoint, headers=headers)
        provider.add_span_processor(
            BatchSpanProcessor(exporter, schedule_delay_millis=_EXPORT_MILLISECONDS)
        )
    return provider


def connected() -> tuple[str, str | None] | None:
    """The endpoint and the token of the collector that `connect()` added last."""
    found = [both for endpoints in _connected.values() for both in endpoints.items()]
    return found[-1] if found else None
