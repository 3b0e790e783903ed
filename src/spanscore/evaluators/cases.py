"""The cases in a trace, for each scope that an evaluator can be put on."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from spanscore.evaluators.calls.matchers import check_expected
from spanscore.evaluators.calls.pairing import pair
from spanscore.evaluators.case import STILL_RUNNING, Case, Scope
from spanscore.traces.gaps import NO_ROOT, TRUNCATED, no_ground_truth, why_missing
from spanscore.traces.model import Message, Span, Tool, ToolCall, Trace
from spanscore.traces.outcomes import Failed
from spanscore.traces.shapes.texts import last_said, question_in
from spanscore.traces.transcripts import transcript
from spanscore.traces.turns import AWAITED, NO_NEXT_TURN, NO_SESSION


class Cases:
    def __init__(self, trace: Trace, next_turn: str = AWAITED, *, is_open: bool = False) -> None:
        """`next_turn` says why the trace has no next messages, if it has none."""
        self._trace, self._next_turn, self._is_open = trace, next_turn, is_open
        self._built: dict[Scope, list[Case]] = {}
        self._definitions = {
            r.definition.name: r.definition for r in trace.tool_runs if r.definition
        }
        offered = {tool.name: tool for span in trace.routers for tool in span.tools}
        self._offered = list((offered or self._definitions).values())
        _check_matchers(trace)
        expected = trace.expected.tool_calls
        self._pairs = dict(pair(trace.tool_calls, expected, self._offered)) if expected else {}
        paired = set(self._pairs.values())
        self._never_made = [call for i, call in enumerate(expected or []) if i not in paired]

    def on(self, scope: Scope) -> list[Case]:
        if scope not in self._built:
            builders: dict[Scope, Callable[[], list[Case]]] = {
                "router": self._routers,
                "tool": lambda: [self._tool(span) for span in self._trace.tool_runs],
                "retriever": self._retrievers,
                "response": lambda: [self._response()],
                "conversation": lambda: [self._whole_session()],
            }
            self._built[scope] = builders[scope]()
        return self._built[scope]

    def expected_names(self) -> list[str | None]:
        """For each call, its partner's name; or else the name of a call that was never made."""
        spare = (call["name"] for call in self._never_made if not self._is_open)
        return [
            call.name if position in self._pairs else next(spare, None)
            for position, call in enumerate(self._trace.tool_calls)
        ]

    def _case(self, span: Span, truth: str | None = None, **fields: Any) -> Case:
        case = Case(span=span, trace=self._trace, is_open=self._is_open, **fields)
        if truth:
            case.gaps["target"] = no_ground_truth(truth)
            if error := self._trace.expected.errors.get(truth):
                case.target = Failed(f"The ground truth cannot be used: {error}")
        return case

    def _routers(self) -> list[Case]:
        trace = self._trace
        made: dict[str | None, list[ToolCall]] = {}
        shares: dict[str | None, list[dict[str, Any]]] = {}
        for position, call in enumerate(trace.tool_calls):
            made.setdefault(call.span_id, []).append(call)
            if trace.expected.tool_calls and position in self._pairs:
                partner = trace.expected.tool_calls[self._pairs[position]]
                shares.setdefault(call.span_id, []).append(partner)
        # A missing call may be hidden in a span that cannot be read, which is then skipped.
        unread = [span for span in trace.routers if _is_unread(span) and span.status != "error"]
        last = (unread or trace.routers)[-1]
        if not self._is_open:
            shares.setdefault(last.span_id, []).extend(self._never_made)
        known = trace.expected.tool_calls is not None
        cases = [
            self._router(span, made.get(span.span_id, []), shares.get(span.span_id, []), known)
            for span in trace.routers
        ]
        for case in cases:
            # A step that called nothing may be followed by the call that it seems to lack.
            if self._is_open and case.tool_calls == []:
                _withhold(case, "tool_calls")
        return cases

    def _router(
        self, span: Span, calls: list[ToolCall], share: list[dict[str, Any]], known: bool
    ) -> Case:
        case = self._case(
            span,
            "tool_calls",
            input=last_said(span.messages, "user") or self._trace.input,
            output=span.reply.text if span.reply else None,
            target=share if known else None,
            messages=span.messages or None,
            tools=span.tools or self._defined(calls),
            tool_calls=None if _is_unread(span) else calls,
        )
        _explain(case, span, input="request", output="reply", messages="messages")
        _explain(case, span, tool_calls="reply", tools="offered tools")
        return case

    def _defined(self, calls: list[ToolCall]) -> list[Tool] | None:
        """Where no offer was recorded, the tools' own spans may describe them."""
        complete = calls and all(call.name in self._definitions for call in calls)
        return list(self._definitions.values()) if complete else None

    def _tool(self, span: Span) -> Case:
        call = span.call or ToolCall(span.name)
        case = self._case(
            span,
            input=call.arguments,
            output=call.result,
            tools=self._offered or self._defined([call]),
            tool_calls=[call],
        )
        _explain(case, span, input="arguments", output="result")
        return case

    def _retrievers(self) -> list[Case]:
        trace = self._trace
        found = {d.id for span in trace.retrievers for d in span.documents or ()}
        cases = []
        for span in trace.retrievers:
            target = trace.expected.documents
            if target is not None:
                # With several searches, one is not blamed for what another found.
                own = {document.id for document in span.documents or ()}
                target = [i for i in target if i in own or i not in found]
            cut = span.dropped_attributes and target is not None
            case = self._case(
                span,
                "documents",
                input=question_in(span.input) or trace.input,
                output=span.documents,
                target=target,
                documents=None if cut else span.documents,
            )
            _explain(case, span, input="query", output="documents", documents="documents")
            if self._is_open and target and not found.issuperset(target):
                _withhold(case, "documents", "output")
            cases.append(case)
        return cases

    def _response(self) -> Case:
        trace = self._trace
        last = trace.model_calls[-1] if trace.model_calls else None
        searches = [span.documents for span in trace.retrievers if span.documents is not None]
        unread = not trace.tool_calls and any(map(_is_unread, trace.routers))
        case = self._case(
            trace.root,
            "answer",
            input=trace.input,
            output=trace.output,
            target=trace.expected.answer,
            messages=_conversation(trace, last),
            tools=self._offered or None,
            tool_calls=None if unread else trace.tool_calls,
            documents=[d for documents in searches for d in documents] if searches else None,
            next_messages=trace.next_messages,
        )
        witness = last if last and trace.root.status != "error" else trace.root
        _explain(case, witness, input="question", output="final answer", tool_calls="reply")
        if trace.root.parent_span_id and case.gaps.get("output") not in (None, TRUNCATED):
            case.gaps["output"] = f"There is no final answer. {NO_ROOT}"
        case.gaps["documents"] = "No span of the trace records retrieved documents."
        if trace.next_messages is None:
            why = NO_NEXT_TURN[self._next_turn] if trace.session_id else NO_SESSION
            case.gaps["next_messages"] = why
        if self._is_open:
            _withhold(case, "output", "messages", "tool_calls", "documents")
            # Only an evaluator that takes the whole case, and so can see `is_open`, gets these.
            case.gaps |= dict.fromkeys(("span", "trace"), STILL_RUNNING)
        return case

    def _whole_session(self) -> Case:
        trace, case = self._trace, self._response()
        if self._is_open:
            return case
        messages = transcript(trace)
        asked = (m.text for m in messages if m.role == "user" and not m.cut)
        calls = [call for message in messages for call in message.tool_calls]
        case.input = next(asked, case.input)
        case.messages = messages if case.input or case.output else None
        case.tool_calls = calls or case.tool_calls
        case.gaps["messages"] = case.gaps.get("input", "")
        return case


def _withhold(case: Case, *fields: str) -> None:
    for field in fields:
        setattr(case, field, None)
        case.gaps[field] = STILL_RUNNING


def _explain(case: Case, span: Span, **names: str) -> None:
    for field, what in names.items():
        if getattr(case, field) is None:
            case.gaps[field] = why_missing(what, span)


def _is_unread(span: Span) -> bool:
    return span.kind == "llm" and span.reply is None


def _conversation(trace: Trace, last: Span | None) -> list[Message] | None:
    if last and last.messages:
        return last.messages
    return [Message("user", trace.input)] if trace.input else None


def _check_matchers(trace: Trace) -> None:
    try:
        for call in trace.expected.tool_calls or ():
            check_expected(call.get("arguments"))
    except ValueError as error:
        errors = trace.expected.errors | {"tool_calls": f"{error}."}
        trace.expected = replace(trace.expected, tool_calls=None, errors=errors)
