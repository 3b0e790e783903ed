"""What a router could have known when it chose its calls."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from spanscore.evaluators.calls.terms import is_english
from spanscore.evaluators.explanations import as_text
from spanscore.evaluators.values import Date, Quantity, find_dates, find_quantities
from spanscore.traces.model import Message, Span, Trace
from spanscore.traces.shapes.messages import read_messages
from spanscore.traces.shapes.texts import last_said
from spanscore.traces.shapes.tools import unwrap_arguments

# Parsing for numbers and dates stops here; beyond it, nothing is failed for being absent.
MOST_PARSED = 50_000


class Passage(NamedTuple):
    role: str
    text: str
    # The tool that returned it, where that is known.
    tool: str = ""


@dataclass
class Conversation:
    passages: list[Passage] = field(default_factory=list)
    # False where only the request is known, and earlier turns may have gone unrecorded.
    recorded: bool = True
    # False where the router is known to have seen more than this.
    whole: bool = True
    # The router has not yet spoken or called anything.
    opening: bool = True

    @cached_property
    def request(self) -> str:
        return next((p.text for p in reversed(self.passages) if p.role == "user"), "")

    @cached_property
    def text(self) -> str:
        return "\n".join(passage.text for passage in self.passages)

    @cached_property
    def english(self) -> bool:
        return is_english(" ".join(p.text[:500] for p in self.passages if p.role == "user"))

    @cached_property
    def quantities(self) -> list[Quantity]:
        return find_quantities(self.text[:MOST_PARSED])

    @cached_property
    def dates(self) -> list[Date]:
        return find_dates(self.text[:MOST_PARSED])

    @property
    def searchable(self) -> bool:
        """Whether a number or a date that is not found can be taken to be absent."""
        return self.whole and len(self.text) <= MOST_PARSED and self.english


def read_conversation(
    messages: Sequence[Message] | None, request: Any, span: Span | None, trace: Trace | None
) -> Conversation:
    partial = span is not None and (span.dropped_attributes > 0 or span.saw_more)
    if messages:
        names = {call.id: call.name for message in messages for call in message.tool_calls}
        passages = [
            Passage(m.role, m.text, names.get(m.tool_call_id, "") if m.tool_call_id else "")
            for m in messages
            if m.text
        ]
        # A greeting from the assistant does not start the work; a reply to the user does.
        roles = [m.role for m in messages if m.role != "system"]
        asked = roles.index("user") if "user" in roles else None
        opening = asked is not None and set(roles[asked:]) == {"user"} and "tool" not in roles
        # With no user turn, the provider holds the history and the span shows only the news.
        whole = not partial and any(passage.role == "user" for passage in passages)
        return Conversation(passages, whole=whole, opening=opening)

    history = _history(request, span, trace) if span and trace else []
    passages = history or ([] if request is None else [Passage("user", as_text(request))])
    earlier = _earlier_results(span, trace) if span and trace else []
    # A model saw a prompt of which nothing is known, and a session has other turns.
    unseen = (span is not None and span.kind == "llm") or bool(trace and trace.session_id)
    whole = bool(passages) and not partial and not unseen
    opening = not earlier and all(passage.role in ("system", "user") for passage in passages)
    return Conversation(passages + earlier, recorded=False, whole=whole, opening=opening)


def _history(request: Any, span: Span, trace: Trace) -> list[Passage]:
    """The turns that the run was given, or that a classifier saw before the tool ran."""
    given = unwrap_arguments(trace.root.input)
    records = [[] if isinstance(given, str) else read_messages(given)]
    records += [call.messages for call in trace.model_calls if call.end_ns <= span.start_ns]
    fullest = max((r for r in records if last_said(r, "user") == request), key=len, default=[])
    return [Passage(message.role, message.text) for message in fullest if message.text]


def _earlier_results(span: Span, trace: Trace) -> list[Passage]:
    passages = []
    for call in trace.tool_calls:
        if call.span_id == span.span_id:
            break
        passages.append(Passage("tool", as_text(call.result or ""), call.name))
    for retriever in trace.retrievers:
        if retriever.end_ns <= span.start_ns:
            passages += [Passage("tool", d.content or "") for d in retriever.documents or ()]
    return passages
