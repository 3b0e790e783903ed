"""One span for each call to a model, though several tracers or layers may report it."""

import math
from collections.abc import Sequence
from copy import deepcopy
from itertools import takewhile, zip_longest

from spanscore.traces.model import Counts, Endpoint, Message, Span
from spanscore.traces.shapes.usage import merged, tokens
from spanscore.traces.tree import Tree

_FILLED = ("model", "response_id", "messages", "reply", "blank_reply", "tools")
# How many other calls may start between two that belong together.
_REACH = 16


def distinct_calls(spans: list[Span], tree: Tree, runs: Sequence[Span] = ()) -> list[Span]:
    """`spans` are all of one kind, and `runs` are the tool spans; both in order of start."""
    if len(spans) < 2:
        return spans
    calls = _without_twins(_without_wrappers(spans, tree, runs))
    if any(call.reply for call in calls):
        calls = [call for call in calls if not _is_hollow(call)]
    return calls


def replies_from_history(calls: list[Span]) -> None:
    """Some tracers lose a streamed reply or its calls, which the next request then repeats."""
    for position, call in enumerate(calls, 1):
        has_calls = call.reply and call.reply.tool_calls
        if has_calls or not call.messages or call.dropped_attributes or call.status == "error":
            continue
        said = _said_next(call.messages, calls[position : position + _REACH])
        text = "\n".join(message.text for message in said if message.text)
        asked = [deepcopy(request) for message in said for request in message.tool_calls]
        if (text or asked) and (call.reply is None or call.reply.text == text):
            call.reply = Message("assistant", text, asked)


def settle_blank_replies(calls: list[Span], runs: list[Span]) -> None:
    """A reply that shows nothing is blank, unless a tool then ran: its call was lost."""
    for call, following in zip_longest(calls, calls[1:]):
        if call.blank_reply and not call.reply:
            until = following.start_ns if following else math.inf
            if not any(call.start_ns <= run.start_ns < until for run in runs):
                call.reply = call.blank_reply


def _said_next(messages: list[Message], later: list[Span]) -> list[Message]:
    sent = len(messages)
    longer = next((call.messages for call in later if call.messages[:sent] == messages), [])
    return list(takewhile(lambda message: message.role == "assistant", longer[sent:]))


def _without_wrappers(spans: list[Span], tree: Tree, runs: Sequence[Span]) -> list[Span]:
    kind = spans[0].kind
    first_run = {run.parent_span_id: run.start_ns for run in reversed(runs)}
    # What each span's nested calls came to, by span id. Inner spans are settled first.
    inside: dict[str | None, list[Span]] = {}
    for span in sorted(spans, key=lambda span: -sum(1 for _ in tree.ancestors(span))):
        inner = inside.pop(span.span_id, [])
        ran = first_run.get(span.span_id)
        if inner and ran is not None and all(ran < call.start_ns for call in inner):
            # It chose a tool by itself, and stayed open over the agent that it handed off to.
            calls = [span, *inner]
        elif sum(bool(call.reply) for call in inner) > 1 or (len(inner) > 1 and not span.reply):
            calls = inner
        else:
            answered = [call for call in inner if call.reply] or inner
            calls = [_merged(span, answered[-1]) if answered else span]
            _add_up_tokens(calls[0], [call for call in inner if _has_tokens(call)])
        outer = tree.nearest(span, lambda above: above.kind in (kind, "tool", "agent"))
        key = outer.span_id if outer and outer.kind == kind else None
        inside.setdefault(key, []).extend(calls)
    kept = {call.span_id for calls in inside.values() for call in calls}
    return [span for span in spans if span.span_id in kept]


def _add_up_tokens(call: Span, attempts: list[Span]) -> None:
    if len(attempts) > 1:
        fields = {field for attempt in attempts for field in attempt.usage}
        _set_usage(call, {f: sum(attempt.usage.get(f, 0) for attempt in attempts) for f in fields})


def _set_usage(call: Span, usage: Counts) -> None:
    call.usage = usage
    call.input_tokens, call.output_tokens = tokens(usage, call.model)


def _without_twins(calls: list[Span]) -> list[Span]:
    """Two tracers on one client report each call side by side."""
    dropped = set()
    single: list[Span] = []
    for later in calls:
        recent = range(len(single))[: -_REACH - 1 : -1]
        index = next((i for i in recent if _are_twins(single[i], later)), None)
        if index is None:
            single.append(later)
        else:
            earlier = single.pop(index)
            dropped.add((later if _merged(earlier, later) is earlier else earlier).span_id)
    return [call for call in calls if call.span_id not in dropped]


def _are_twins(earlier: Span, later: Span) -> bool:
    if earlier.response_id and earlier.response_id == later.response_id:
        # Mocks and caches repeat ids, so the reports must also be of different sorts.
        unlike = earlier.scope != later.scope or bool(earlier.reply) != bool(later.reply)
        if unlike and earlier.input_tokens == later.input_tokens:
            return True
    if earlier.scope == later.scope or later.start_ns > earlier.end_ns:
        return False
    if earlier.reply and later.reply:
        return _gist(earlier.reply) == _gist(later.reply)
    used = (earlier.input_tokens, earlier.output_tokens)
    return _has_tokens(earlier) and used == (later.input_tokens, later.output_tokens)


def _gist(reply: Message) -> object:
    """Tracers disagree on a call's id, and on the text around it."""
    return [(call.name, call.arguments) for call in reply.tool_calls] or reply.text


def _merged(outer: Span, inner: Span) -> Span:
    """The span that says more, completed from the other."""
    kept, other = (inner, outer) if _detail(inner) > _detail(outer) else (outer, inner)
    for name in _FILLED:
        if not getattr(kept, name) and getattr(other, name) is not None:
            setattr(kept, name, getattr(other, name))
    _set_usage(kept, merged(kept.usage, other.usage))
    if kept.endpoint and other.endpoint:
        pairs = zip(kept.endpoint, other.endpoint, strict=True)
        kept.endpoint = Endpoint(*(own or others for own, others in pairs))
    kept.saw_more |= other.saw_more
    if kept.reply and other.reply:
        kept.reply.cut |= other.reply.cut
    return kept


def _detail(span: Span) -> tuple[bool, ...]:
    return bool(span.reply and span.reply.tool_calls), bool(span.reply), len(span.messages) > 1


def _is_hollow(call: Span) -> bool:
    """A step that only prepares a call, or opens a stream that another span completes."""
    said = call.reply or call.blank_reply
    return not (said or call.usage or call.status == "error" or call.dropped_attributes)


def _has_tokens(span: Span) -> bool:
    return span.input_tokens is not None or span.output_tokens is not None
