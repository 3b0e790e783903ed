"""Run scenarios against the mock model and write a capture folder."""

import json
import os
import re
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path

from mock_model import MockModel
from opentelemetry import _logs, trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.common.v1.common_pb2 import AnyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from scenarios import POLICIES, POLICY, Call, Scenario
from sink import Sink, walk


def export_spans() -> TracerProvider:
    """Set up the plain OpenTelemetry SDK, for the tracers that don't bring their own."""
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    return provider


def flush() -> None:
    for provider in (_logs.get_logger_provider(), trace.get_tracer_provider()):
        if hasattr(provider, "force_flush"):
            provider.force_flush()


class Recorder:
    """Starts the mock model and the sink, and points the standard OTLP variable at the sink.

    `answer_tool` names the pseudo-tool through which a framework wants its answers.
    """

    def __init__(
        self,
        name: str,
        packages: Sequence[str],
        *,
        has_retriever: bool = False,
        answer_tool: str | None = None,
    ):
        self.name = name
        self.packages = [*packages, "opentelemetry-sdk"]
        self.has_retriever = has_retriever
        self.answer_tool = answer_tool
        self.model = MockModel()
        self.sink = Sink()
        os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] = self.sink.url
        os.environ["OTEL_SERVICE_NAME"] = "support-agent"

    def record(self, scenarios: Sequence[Scenario], run: Callable[[Scenario], str]) -> None:
        """Call `run`, which returns the agent's answer, for each scenario and save the capture."""
        traces = [self._record_trace(scenario, run) for scenario in scenarios]
        expected = {
            "tracer": self.name,
            "versions": {package: version(package) for package in self.packages},
            "span_count": len(self._received(Span)),
            **({"optional_tools": [self.answer_tool]} if self.answer_tool else {}),
            "traces": traces,
        }
        folder = Path(__file__).parent.parent / self.name
        folder.mkdir(exist_ok=True)
        for old in folder.glob("*.pb"):
            old.unlink()
        for number, (signal, request) in enumerate(self.sink.received, 1):
            (folder / f"{number:02}.{signal}.pb").write_bytes(request.SerializeToString())
        (folder / "expected.json").write_text(json.dumps(expected, indent=2) + "\n")

    def _received(self, kind: type, start: int = 0) -> list:
        requests = [request for _, request in self.sink.received[start:]]
        return [part for request in requests for part in walk(request) if isinstance(part, kind)]

    def _record_trace(self, scenario: Scenario, run: Callable[[Scenario], str]) -> dict:
        start = len(self.sink.received)
        self.model.turns = []
        self.model.pending = [
            [Call(self.answer_tool, {"answer": reply})]
            if self.answer_tool and isinstance(reply, str)
            else reply
            for reply in scenario.replies
        ]
        answer = run(scenario).strip()
        flush()
        if self.model.pending or answer != scenario.replies[-1]:
            raise RuntimeError(f"{scenario.name} did not follow its script: {answer!r}")
        (trace_id,) = {span.trace_id.hex() for span in self._received(Span, start)}
        values = self._received(AnyValue, start)
        payload = "\n".join(value.string_value or str(value.int_value) for value in values)
        return {"trace_id": trace_id, **self._expectation(scenario, payload)}

    def _expectation(self, scenario: Scenario, payload: str) -> dict:
        """Say what the run did, leaving out whatever the payload doesn't hold."""

        def present(value: object) -> bool:
            found = re.search(rf"(?<![\d.]){re.escape(str(value))}(?!\d)", payload)
            if not found:
                print(f"{self.name}, {scenario.name}: not in the payload: {value}")
            return bool(found)

        def total(counts: list[int]) -> int | None:
            return sum(counts) if all(map(present, counts)) else None

        turns = self.model.turns
        calls = [call for turn in turns for call in turn.calls if call.name != self.answer_tool]
        offers = [turn.tools_offered for turn in turns]
        always_offered = [name for name in offers[0] if all(name in offer for offer in offers)]
        documents = POLICIES if self.has_retriever and scenario is POLICY else []
        return {
            "scenario": scenario.name,
            "question": scenario.question if present(scenario.question) else None,
            "answer": scenario.replies[-1] if present(scenario.replies[-1]) else None,
            "tool_calls": [
                {
                    "name": call.name,
                    "arguments": call.arguments
                    if all(map(present, call.arguments.values()))
                    else None,
                }
                for call in calls
                if present(call.name)
            ],
            "tools_offered": [
                name for name in always_offered if name != self.answer_tool and present(name)
            ],
            "documents": list(filter(present, documents)),
            "failed_calls": list(scenario.failed_calls),
            "input_tokens": total([turn.input_tokens for turn in turns]),
            "output_tokens": total([turn.output_tokens for turn in turns]),
        }
