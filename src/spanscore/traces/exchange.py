"""A trace's question and final answer. The root is often no help, so the models' are the spare."""

import re

from spanscore.traces.jsontext import as_text, decode, dumps
from spanscore.traces.model import Span, Trace
from spanscore.traces.shapes.messages import read_messages
from spanscore.traces.shapes.texts import OPAQUE, answer_in, is_stream_of, last_said, question_in
from spanscore.traces.tree import Tree

_REACT_THOUGHT = re.compile(r"\AThought:.*?\n(?:Final )?Answer: *", re.DOTALL)


def question_and_answer(trace: Trace, tree: Tree) -> tuple[str | None, str | None]:
    frames = _frames(trace, tree)
    return _question(trace, frames), _answer(trace, frames, tree)


def _frames(trace: Trace, tree: Tree) -> list[Span]:
    """The spans that stand for the whole run, outermost first."""
    work = trace.model_calls + trace.tool_runs + trace.retrievers
    if work:
        ends = min(work, key=lambda s: s.start_ns), max(work, key=lambda s: s.end_ns)
        around_last = {span.span_id for span in tree.ancestors(ends[1])}
        frames = [span for span in tree.ancestors(ends[0]) if span.span_id in around_last][::-1]
    else:
        frames = [span for span in trace.spans if span.kind == "agent"]
    frames = [trace.root, *(span for span in frames if span is not trace.root)]
    return [span for span in frames if span.kind in ("agent", "chain", "other")]


def _question(trace: Trace, frames: list[Span]) -> str | None:
    prompt = last_said(trace.model_calls[0].messages, "user") if trace.model_calls else None
    asked = (question_in(span.input, prompt) for span in frames)
    sent = (last_said(call.messages, "user") for call in trace.model_calls)
    searched = (question_in(span.input) for span in trace.retrievers)
    whole = (as_text(span.input) for span in frames if span.input and not _is_outline(span))
    return next((text for found in (asked, sent, searched, whole) for text in found if text), None)


def _answer(trace: Trace, frames: list[Span], tree: Tree) -> str | None:
    said = _last_reply(trace.model_calls, tree)
    for span in frames:
        if span.output is None or span.output == span.input == "":
            continue
        if said and is_stream_of(span.output, said):
            return said
        if said and span.output in (decode(said), f"assistant: {said}"):
            return said
        if (text := answer_in(span.output)) is not None:
            return text
        # An application's own structure is the answer, unless it only carries the model's.
        if not isinstance(span.output, str) and not _is_conversation(span):
            whole = dumps(span.output)
            if said and dumps(said)[1:-1] in whole:
                return said
            if not OPAQUE.search(whole):
                return whole
    # A run that failed, or has not ended, gave no answer, whatever a model said on the way.
    return None if trace.root.status == "error" else said


def _is_outline(span: Span) -> bool:
    """With content capture off, the messages may still come, without their text."""
    roles = isinstance(span.input, list) and all(
        isinstance(m, dict) and "role" in m for m in span.input
    )
    return roles and not any(message.text for message in read_messages(span.input))


def _last_reply(calls: list[Span], tree: Tree) -> str | None:
    last = max(reversed(calls), key=lambda call: call.end_ns, default=None)
    if last is None:
        return None
    # A call that handed off may stay open until the other agent has answered.
    if last.reply and last.reply.tool_calls and tree.nearest(calls[-1], lambda s: s is last):
        last = calls[-1]
    if not last.reply or last.reply.tool_calls:
        return None
    return _REACT_THOUGHT.sub("", last.reply.text)


def _is_conversation(span: Span) -> bool:
    return bool(read_messages(span.output, "assistant"))
