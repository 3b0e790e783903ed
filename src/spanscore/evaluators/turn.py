"""One turn of a conversation, with all that the agent had seen when it spoke."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any

from spanscore.evaluators.calls.effects import Effect, effect_of
from spanscore.evaluators.case import Case
from spanscore.evaluators.explanations import as_text
from spanscore.evaluators.models.texts import without_media
from spanscore.evaluators.text.codes import squashed
from spanscore.evaluators.text.days import today_in
from spanscore.evaluators.text.sources import LONG_SOURCE, Source, source
from spanscore.traces.answer_tools import is_answer_tool
from spanscore.traces.jsontext import decode
from spanscore.traces.model import Message, Tool, ToolCall
from spanscore.traces.shapes.messages import read_messages
from spanscore.traces.shapes.texts import last_said
from spanscore.traces.shapes.tools import unwrap_arguments
from spanscore.traces.tool_errors import error_in
from spanscore.util.text_cache import remembered

NOTHING = source("")
# How many calls before and after a step may bear on it.
NEARBY_CALLS = 20
# Where a step's messages are not recorded, the results of so many calls stand in for them.
_REMEMBERED_CALLS = 200
_today_in = remembered(200_000)(today_in)


@dataclass
class Call:
    tool: Tool
    arguments: Any
    # None where it was not recorded, or has not come yet.
    raw_result: Any = None
    raised: bool = False
    # Calls that were chosen together share it.
    step: object = None

    @property
    def name(self) -> str:
        return self.tool.name

    @cached_property
    def effect(self) -> Effect:
        return effect_of(self.tool)

    @cached_property
    def given(self) -> Source:
        return NOTHING if self.arguments is None else source(as_text(self.arguments))

    @cached_property
    def result(self) -> Source:
        return NOTHING if self.raw_result is None else source(as_text(self.raw_result))

    @property
    def worked(self) -> bool:
        return self.raw_result is not None and not self.failed

    @cached_property
    def failed(self) -> bool:
        return self.raised or error_in(decode(self.raw_result), self.name) is not None


@dataclass
class Turn:
    prompts: list[Source] = field(default_factory=list)
    # The user's messages, of which the last is this turn's request.
    requests: list[Source] = field(default_factory=list)
    # What the agent said in earlier turns, and last of all before this turn's request.
    replies: list[Source] = field(default_factory=list)
    offer: Source = NOTHING
    earlier_calls: list[Call] = field(default_factory=list)
    # This turn's calls that had returned.
    calls: list[Call] = field(default_factory=list)
    documents: list[Source] = field(default_factory=list)
    tools: dict[str, Tool] = field(default_factory=dict)
    # Whether this is all that the model saw. Only then does a value's absence mean anything.
    whole: bool = True
    # False where only the request is known, and a prompt or earlier turns may be unrecorded.
    recorded: bool = True
    # False where a result or a document of this turn is unrecorded, or cut short.
    has_results: bool = True

    @property
    def request(self) -> Source:
        return self.requests[-1] if self.requests else NOTHING

    @property
    def is_opening(self) -> bool:
        return len(self.requests) == 1 and not self.calls and not self.earlier_calls

    @cached_property
    def today(self) -> date | None:
        return next(filter(None, (_today_in(p.text[:LONG_SOURCE]) for p in self.prompts)), None)

    @cached_property
    def results(self) -> list[Source]:
        return [*(call.result for call in (*self.earlier_calls, *self.calls)), *self.documents]

    @cached_property
    def sources(self) -> list[Source]:
        """The likeliest source of a value first."""
        return [*self.requests[::-1], *self.results[::-1], *self.prompts, *self.replies[::-1]]

    def latest_results(self, count: int) -> list[Source]:
        calls = [*self.earlier_calls[-count:], *self.calls[-count:]][-count:]
        return [*(call.result for call in calls), *self.documents][-count:]

    def holds(self, text: str) -> bool:
        """Whether a source has the text, whatever its case and separators."""
        # Most values come from the request or the last result, and a long run has many results.
        wanted, likeliest = squashed(text), (self.request, *self.latest_results(2))
        return any(wanted in s.squashed for s in likeliest) or any(
            wanted in s.squashed for s in self.sources
        )

    def call(self, made: ToolCall) -> Call:
        tool = self.tools.get(made.name) or Tool(made.name, writes=made.writes)
        result = made.error if made.result is None else made.result
        return Call(tool, made.arguments, result, made.error is not None, made.span_id)


def turn_before_step(case: Case) -> Turn:
    """What a router had seen when it chose its calls."""
    span, trace = case.span, case.trace
    messages = None if span and span.prompt_cut else case.messages
    turn = _turn(case, messages or _history(case))
    if not messages and span and trace:
        made = _calls_before(case)
        turn.calls = list(map(turn.call, made))
        turn.whole &= len(made) < _REMEMBERED_CALLS
        found = (r.documents or () for r in trace.retrievers if r.end_ns <= span.start_ns)
        turn.documents += [source(d.content or "") for documents in found for d in documents]
    # A model saw a prompt of which nothing is known, and a session has other turns.
    if not messages and span:
        turn.whole &= span.kind != "llm" and not (trace and trace.session_id)
    turn.recorded = bool(messages)
    turn.whole &= not (span and (span.dropped_attributes or span.saw_more))
    return turn


def turn_before_reply(case: Case) -> Turn:
    """What the agent had seen and done when it gave its final answer."""
    trace = case.trace
    last = trace.model_calls[-1] if trace and trace.model_calls else None
    is_recorded = (
        bool(last and last.messages and not last.prompt_cut)
        if trace
        else len(case.messages or ()) > 1
    )
    turn = _turn(case, (case.messages if is_recorded else _history(case)) or [])
    if case.tool_calls:
        turn.calls = list(map(turn.call, case.tool_calls))
    searched = (
        {id(d) for r in trace.retrievers if r.call for d in r.documents or ()} if trace else ()
    )
    own = (d.content for d in case.documents or () if d.content and id(d) not in searched)
    turn.documents += map(source, own)
    turn.recorded = is_recorded
    turn.whole &= not (last and (last.dropped_attributes or last.saw_more))
    unread = (c.cut or (c.result is None and not c.error) for c in case.tool_calls or ())
    turn.has_results = not any(unread) and not (trace and any(r.saw_more for r in trace.retrievers))
    turn.whole &= turn.has_results
    return turn


def reply_of(case: Case) -> Source:
    return source(without_media(as_text(case.output or "")).strip())


def _turn(case: Case, messages: Sequence[Message]) -> Turn:
    turn = Turn(
        tools={tool.name: tool for tool in case.tools or () if not is_answer_tool(tool.name)}
    )
    waiting: list[tuple[str | None, Call]] = []
    said = NOTHING
    # Only the tool's own span may show that it raised.
    raised = {c.id for c in _calls_before(case) if c.id and c.error}
    for message in messages:
        if message.role == "user":
            turn.requests.append(source(message.text))
            turn.offer, said = said, NOTHING
            turn.earlier_calls, turn.calls = turn.earlier_calls + turn.calls, []
            turn.replies.append(turn.offer)
        elif message.role == "assistant":
            said = source(message.text) if message.text else said
            waiting = [(made.id, turn.call(made)) for made in message.tool_calls] or waiting
            turn.calls += [call for _, call in waiting if message.tool_calls]
        elif message.role != "tool":
            turn.prompts.append(source(message.text))
        elif waiting:
            at = next((i for i, (key, _) in enumerate(waiting) if key == message.tool_call_id), 0)
            key, call = waiting.pop(at)
            call.raw_result, call.raised = message.text, message.failed or key in raised
        else:
            turn.documents.append(source(message.text))
    # With no user's message, the provider holds the history and the span shows only the news.
    turn.whole = bool(turn.requests)
    return turn


def _history(case: Case) -> list[Message]:
    """The turns that the run was given, or that a classifier saw before the tool ran."""
    records = []
    if case.trace and case.span:
        given = unwrap_arguments(case.trace.root.input)
        records = [[] if isinstance(given, str) else read_messages(given)]
        records += [c.messages for c in case.trace.model_calls if c.end_ns <= case.span.start_ns]
    asked = [] if case.input is None else [Message("user", as_text(case.input))]
    return (
        max((r for r in records if last_said(r, "user") == case.input), key=len, default=[])
        or asked
    )


def _calls_before(case: Case) -> list[ToolCall]:
    """The run's latest calls before this step's. A step with no call is mostly the last one."""
    calls = case.trace.tool_calls if case.trace else []
    is_step = case.trace and case.span is not case.trace.root
    end = case.tool_calls[0].position if is_step and case.tool_calls else len(calls)
    return calls[max(end - _REMEMBERED_CALLS, 0) : end]


def later_calls(case: Case) -> list[ToolCall]:
    """The next calls that the run made after this step's."""
    after = case.tool_calls[-1].position + 1 if case.tool_calls else 0
    return case.trace.tool_calls[after : after + NEARBY_CALLS] if case.trace and after else []


def is_cut(case: Case) -> bool:
    """Whether the answer's end is missing."""
    return bool(case.trace and case.trace.output_cut)
