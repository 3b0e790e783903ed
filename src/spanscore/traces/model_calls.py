"""One span for each call to a model, though several tracers or layers may report it."""

from itertools import pairwise

from spanscore.traces.model import Span
from spanscore.traces.prices import price
from spanscore.traces.tree import Tree

_FILLED = ("model", "input_tokens", "output_tokens", "cached_tokens", "messages", "reply", "tools")


def distinct_calls(spans: list[Span], tree: Tree) -> list[Span]:
    """`spans` are all of one kind, in order of start."""
    if len(spans) < 2:
        return spans
    calls = _without_twins(_without_wrappers(spans, tree))
    if any(call.reply for call in calls):
        calls = [call for call in calls if not _is_hollow(call)]
    return calls


def usage(
    calls: list[Span], spans: list[Span], tree: Tree
) -> tuple[int | None, int | None, float | None]:
    """Tokens in and out, and their cost. A run's own total counts only if its calls give none."""
    counted = [call for call in calls if _has_tokens(call)] or [
        span for span in spans if _has_tokens(span) and not tree.nearest(span, _has_tokens)
    ]
    inputs = [span.input_tokens for span in counted if span.input_tokens is not None]
    outputs = [span.output_tokens for span in counted if span.output_tokens is not None]
    costs = [_cost(span) for span in counted if span.input_tokens or span.output_tokens]
    known = [cost for cost in costs if cost is not None]
    return (
        sum(inputs) if inputs else None,
        sum(outputs) if outputs else None,
        sum(known) if known and len(known) == len(costs) else None,
    )


def _without_wrappers(spans: list[Span], tree: Tree) -> list[Span]:
    kind = spans[0].kind
    # What each span's nested calls came to, by span id. Inner spans are settled first.
    inside: dict[str | None, list[Span]] = {}
    for span in sorted(spans, key=lambda span: -sum(1 for _ in tree.ancestors(span))):
        inner = inside.pop(span.span_id, [])
        if sum(bool(call.reply) for call in inner) > 1 or (len(inner) > 1 and not span.reply):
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
        totals = [(a.input_tokens or 0, a.output_tokens or 0) for a in attempts]
        call.input_tokens, call.output_tokens = map(sum, zip(*totals, strict=True))


def _without_twins(calls: list[Span]) -> list[Span]:
    """Two tracers on one client report each call side by side."""
    dropped = set()
    for earlier, later in pairwise(calls):
        if earlier.span_id not in dropped and _are_twins(earlier, later):
            kept = _merged(earlier, later)
            dropped.add((later if kept is earlier else earlier).span_id)
    return [call for call in calls if call.span_id not in dropped]


def _are_twins(earlier: Span, later: Span) -> bool:
    if earlier.scope == later.scope or later.start_ns > earlier.end_ns:
        return False
    if earlier.reply and later.reply:
        return earlier.reply == later.reply
    tokens = (earlier.input_tokens, earlier.output_tokens)
    return _has_tokens(earlier) and tokens == (later.input_tokens, later.output_tokens)


def _merged(outer: Span, inner: Span) -> Span:
    """The span that says more, completed from the other."""
    kept, other = (inner, outer) if _detail(inner) > _detail(outer) else (outer, inner)
    for name in _FILLED:
        if getattr(kept, name) in (None, []):
            setattr(kept, name, getattr(other, name))
    kept.saw_more |= other.saw_more
    return kept


def _detail(span: Span) -> tuple[bool, ...]:
    return bool(span.reply and span.reply.tool_calls), bool(span.reply), len(span.messages) > 1


def _is_hollow(call: Span) -> bool:
    """A step that only prepares a call, or opens a stream that another span completes."""
    return not (
        call.reply or _has_tokens(call) or call.status == "error" or call.dropped_attributes
    )


def _has_tokens(span: Span) -> bool:
    return span.input_tokens is not None or span.output_tokens is not None


def _cost(span: Span) -> float | None:
    if not span.model:
        return None
    tokens = span.input_tokens or 0
    return price(span.model, tokens, span.output_tokens or 0, min(span.cached_tokens or 0, tokens))
