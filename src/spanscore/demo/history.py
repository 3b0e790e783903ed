"""Twelve hours of simulated traffic. Its spans are made up, and its scores are computed."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from itertools import count
from typing import Any, NamedTuple

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.sampling import ALWAYS_ON

from spanscore.demo.scenes import COMPLAINT, SERVICES, Service, Turn
from spanscore.traces.expected import ATTRIBUTE_PREFIX
from spanscore.tracing import attributes

HOURS = 12
_CONVERSATIONS, _USERS = 200, 80
# How often a scene goes wrong in any release, and in the one that broke it.
_USUAL_FAULTS, _BROKEN_FAULTS = 0.06, 0.7
_WITH_TRUTH, _WITH_THUMB, _WITH_COMPLAINT = 0.7, 0.15, 0.5
# One turn has ground truth that evaluators fail on, to show what that looks like.
_BROKEN_TURN = 100
_KIND = "openinference.span.kind"


class History(NamedTuple):
    # Simulated users' thumbs, as `/api/feedback` takes them.
    thumbs: list[dict[str, str]]
    # Whether each trace called the tool that its script meant it to, by its id.
    right_tool: dict[str, bool]


def send_history(url: str) -> History:
    rng, now, thumbs, right_tool = random.Random(7), time.time(), [], {}
    providers = {
        (service.name, release): _provider(service.name, release, url)
        for service in SERVICES
        for release in service.releases
    }
    turns = count()
    ages = sorted((rng.uniform(0.1, HOURS) for _ in range(_CONVERSATIONS)), reverse=True)
    for number, hours in enumerate(ages, 1001):
        [service] = rng.choices(SERVICES, [service.share for service in SERVICES])
        release = [name for name, began in service.releases.items() if began >= hours][-1]
        ids = {"session.id": f"session-{number}", "user.id": f"user-{rng.randrange(_USERS) + 100}"}
        stage = _Stage(providers[service.name, release], service, ids, now - hours * 3600, rng)
        first = rng.randrange(len(service.scenes) - 1)
        for scene in service.scenes[first : first + rng.randint(1, 3)]:
            is_broken = release == scene.broken_in and rng.random() < _BROKEN_FAULTS
            is_faulty = is_broken or rng.random() < _USUAL_FAULTS
            fault = scene.breakage if is_broken else rng.choice(scene.faults) if is_faulty else {}
            turn = scene.turn(fault)
            trace_id = stage.play(_as_recorded(turn, next(turns), rng))
            right_tool[trace_id] = turn.tool == scene.good.tool
            if rng.random() < _WITH_THUMB:
                label = "down" if is_faulty else "up"
                thumbs.append({"trace_id": trace_id, "name": "thumbs", "label": label})
            if is_broken and rng.random() < _WITH_COMPLAINT:
                stage.play(COMPLAINT)
                break
    for provider in providers.values():
        provider.shutdown()
    return History(thumbs, right_tool)


def _provider(service: str, release: str, url: str) -> TracerProvider:
    about = {"service.name": service, "service.version": release}
    about["deployment.environment.name"] = "production"
    provider = TracerProvider(ALWAYS_ON, Resource(about))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{url}/v1/traces")))
    return provider


@cache
def _definition(tool: Callable[..., Any]) -> str:
    return attributes.as_text(attributes.definition(tool, tool.__name__))


def _as_recorded(turn: Turn, number: int, rng: random.Random) -> Turn:
    has_truth = rng.random() < _WITH_TRUTH
    if number == _BROKEN_TURN:
        return replace(turn, truth={"tool_calls": [{"tool": turn.tool}]})
    return turn if has_truth else replace(turn, truth={})


class _Stage:
    """Writes one conversation's spans, by a clock of its own."""

    def __init__(
        self,
        provider: TracerProvider,
        service: Service,
        ids: dict[str, str],
        start: float,
        rng: random.Random,
    ) -> None:
        self._tracer = provider.get_tracer("spanscore.demo")
        self._service, self._ids, self._now, self._rng = service, ids, start, rng
        self._model = rng.choice(service.models)
        self._said = [{"role": "system", "content": service.instructions}]

    def play(self, turn: Turn) -> str:
        """Returns the trace's id."""
        truth = {
            ATTRIBUTE_PREFIX + name: attributes.as_text(value) if name == "tool_calls" else value
            for name, value in turn.truth.items()
        }
        own = {"input.value": turn.question} | self._ids | truth
        with self._span("chat", "AGENT", 0.01, own, turn.error) as root:
            self._steps(turn)
            if not turn.error:
                root.set_attribute("output.value", turn.answer)
        self._now += self._rng.uniform(15, 70)
        return trace.format_trace_id(root.get_span_context().trace_id)

    def _steps(self, turn: Turn) -> None:
        messages = [*self._said, {"role": "user", "content": turn.question}]
        said = {"role": "assistant", "content": turn.answer}
        self._said = messages if turn.error else [*messages, said]
        offered = {
            f"llm.tools.{n}.tool.json_schema": _definition(tool)
            for n, tool in enumerate(self._service.tools)
        }
        self._model_call(
            "route", messages, (turn.tool, turn.arguments) if turn.tool else said, offered
        )
        if turn.tool:
            result = attributes.as_text(self._tool_run(turn.tool, turn))
            if not turn.error:
                self._model_call(
                    "reply", [*messages, {"role": "tool", "content": result}], said, {}
                )

    def _tool_run(self, name: str, turn: Turn) -> Any:
        result = list(turn.documents.values()) or turn.result
        own = {"tool.name": name, "input.value": attributes.as_text(turn.arguments)}
        own |= {} if turn.error else attributes.result(result)
        with self._span(name, "TOOL", 6 if turn.error else 0.15, own, turn.error):
            if turn.documents:
                found = [{"id": id, "content": text} for id, text in turn.documents.items()]
                search = {"input.value": turn.question} | attributes.documents(found)
                with self._span("search", "RETRIEVER", 0.2, search):
                    pass
        return result

    def _model_call(
        self, name: str, messages: list[dict[str, str]], reply: Any, offered: dict[str, str]
    ) -> None:
        own = attributes.conversation({"messages": messages}) | attributes.choice(reply) | offered
        own["llm.model_name"] = self._model
        own["llm.token_count.prompt"] = len(str([messages, offered])) // 4
        own["llm.token_count.completion"] = len(str(reply)) // 4
        with self._span(name, "LLM", 0.6, own):
            pass

    @contextmanager
    def _span(
        self, name: str, kind: str, seconds: float, own: dict[str, Any], error: str | None = None
    ) -> Iterator[trace.Span]:
        """It takes about `seconds` more than its children do."""
        span = self._tracer.start_span(
            name, attributes={_KIND: kind} | own, start_time=int(self._now * 1e9)
        )
        with trace.use_span(span):
            yield span
        if error:
            span.set_status(trace.StatusCode.ERROR, error)
        self._now += seconds * self._rng.lognormvariate(0, 0.35)
        span.end(int(self._now * 1e9))
