"""A trace's question and final answer. The root is often no help, so the models' are the spare."""

from typing import Any

from spanscore.traces.cuts import LengthLimit, cut_json, has_cut_mark
from spanscore.traces.jsontext import as_text, decode, dumps
from spanscore.traces.model import Message, Span, Trace
from spanscore.traces.shapes.messages import read_messages
from spanscore.traces.shapes.texts import OPAQUE, answer_in, is_stream_of, last_said, question_in
from spanscore.traces.tree import Tree


def read_exchange(trace: Trace, tree: Tree, limit: LengthLimit) -> None:
    frames = _frames(trace, tree)
    trace.input = _question(trace, frames)
    for call in trace.model_calls:
        if call.prompt_cut and trace.input and not _asks(call, trace.input):
            call.messages.append(Message("user", trace.input))
    reply = _last_reply([call for call in trace.model_calls if not call.incidental], tree)
    answer, cut = _answer(trace, frames, reply.text if reply else None)
    if reply and answer is not None and reply.text.strip() == answer.strip():
        cut |= reply.cut
    trace.output = answer if answer is None or answer.strip() else ""
    trace.output_cut = cut or bool(answer and (limit.reached(answer) or has_cut_mark(answer[-99:])))


def _asks(call: Span, question: str) -> bool:
    return any(m.role == "user" and question in m.text for m in call.messages)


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
    asked = (question_in(span.input, prompt) for span in frames if not cut_json(span.input))
    # A prompt that was cut may end in an earlier turn's question.
    calls = sorted(trace.model_calls, key=lambda call: call.prompt_cut)
    sent = (last_said(call.messages, "user") for call in calls)
    searched = (question_in(span.input) for span in trace.retrievers)
    whole = (_whole_input(span) for span in frames if span.input and not _is_outline(span))
    return next((text for found in (asked, sent, searched, whole) for text in found if text), None)


def _whole_input(span: Span) -> str | None:
    left = cut_json(span.input)
    return question_in(left) if left else as_text(span.input)


def _answer(trace: Trace, frames: list[Span], said: str | None) -> tuple[str | None, bool]:
    """The answer, and whether it is what was left of an output that was cut."""
    for span in frames:
        if span.output is None:
            continue
        left = cut_json(span.output)
        if left and said:
            return said, False
        text = _answer_of(span.output if left is None else left, said)
        # With content capture off, or after an error, a tracer may write an empty output.
        if text or (text == "" and span.input and not left and span.status != "error"):
            return text, left is not None
    # A run that failed, or has not ended, gave no answer, whatever a model said on the way.
    return (None if trace.root.status == "error" else said), False


def _answer_of(output: Any, said: str | None) -> str | None:
    if said and (is_stream_of(output, said) or output in (decode(said), f"assistant: {said}")):
        return said
    if (text := answer_in(output)) is not None:
        return text
    if isinstance(output, str) or read_messages(output, "assistant"):
        return None
    # An application's own structure is the answer, unless it only carries the model's.
    whole = dumps(output)
    if said and dumps(said)[1:-1] in whole:
        return said
    return None if OPAQUE.search(whole) else whole


def _is_outline(span: Span) -> bool:
    """With content capture off, the messages may still come, without their text."""
    roles = isinstance(span.input, list) and all(
        isinstance(m, dict) and "role" in m for m in span.input
    )
    return roles and not any(message.text for message in read_messages(span.input))


def _last_reply(calls: list[Span], tree: Tree) -> Message | None:
    last = max(reversed(calls), key=lambda call: call.end_ns, default=None)
    if last is None:
        return None
    # A call that handed off may stay open until the other agent has answered.
    if last.reply and last.reply.tool_calls and tree.nearest(calls[-1], lambda s: s is last):
        last = calls[-1]
    reply = last.reply
    if not reply or not all(call.hosted and reply.text for call in reply.tool_calls):
        return None
    return reply
