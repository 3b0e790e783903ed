"""What each model call and the whole run used and cost. An unknown cost is None, never too low."""

from collections.abc import Iterable

from spanscore.traces.model import Span, Trace
from spanscore.traces.prices import price, stated_cost
from spanscore.traces.shapes.usage import counts_cache_apart
from spanscore.traces.tree import Tree

_HOSTED_COUNTS = {"web_search": "web_searches", "file_search": "file_searches"}
# Billed by the image or by the session, which a trace does not show.
_UNPRICED_TOOLS = {"image_generation", "code_interpreter"}


def add_up_usage(trace: Trace, calls: list[Span], spans: list[Span], tree: Tree) -> None:
    """`calls` are the distinct calls to models. A run's own total fills in for what they lack."""
    for call in calls:
        call.cost = _cost(call, call.model)
    called = {call.span_id for call in calls}
    runs = [span for span in spans if span.usage and span.kind not in ("llm", "embedding")]
    runs = [run for run in runs if not tree.nearest(run, lambda s: s.usage or s.span_id in called)]
    inside: dict[str | None, list[Span]] = {run.span_id: [] for run in runs}
    for call in calls:
        run = tree.nearest(call, lambda above: above.span_id in inside) if runs else None
        inside.setdefault(run.span_id if run else None, []).append(call)
    counted = inside.get(None, [])
    costs = [call.cost for call in counted if _is_billed(call)]
    for run in runs:
        own = inside[run.span_id]
        is_whole = any(map(_has_tokens, own)) and all(map(_has_tokens, filter(_is_billed, own)))
        counted += own if is_whole or not _has_tokens(run) else [run]
        costs.append(_run_cost(run, own, is_whole))
    trace.input_tokens = _sum(span.input_tokens for span in counted)
    trace.output_tokens = _sum(span.output_tokens for span in counted)
    trace.cost = _total(costs)


def _run_cost(run: Span, calls: list[Span], is_whole: bool) -> float | None:
    """The run's span is given what its calls leave over, so that spans add up to their trace."""
    of_calls = _total([call.cost for call in calls if _is_billed(call)])
    models = {call.model for call in calls if call.kind == "llm"} or {run.model}
    stated = stated_cost(run.usage)
    if stated is None and not is_whole and len(models) == 1:
        stated = _cost(run, models.pop() or run.model)
    if stated is None or (of_calls is not None and of_calls >= stated):
        return of_calls
    run.cost = max(round(stated - sum(call.cost or 0 for call in calls), 12), 0)
    return stated


def _cost(span: Span, model: str | None) -> float | None:
    if (stated := stated_cost(span.usage)) is not None:
        return stated
    sent, made = span.input_tokens, span.output_tokens
    if span.kind == "embedding":
        sent, made = sent or int(span.usage.get("total", 0)) or None, 0
    if not model or span.counts_partial or sent is None or made is None or not (sent or made):
        return None
    if counts_cache_apart(model) and sent > span.usage.get("input", sent):
        # Only the total shows these tokens, and not whether they were read or written.
        return None
    counts = span.usage | {"input": sent, "output": made}
    hosted = [call.name for call in span.reply.tool_calls if call.hosted] if span.reply else ()
    for name in hosted:
        if name in _UNPRICED_TOOLS:
            return None
        if field := _HOSTED_COUNTS.get(name):
            counts[field] = span.usage.get(field) or hosted.count(name)
    return price(model, counts, span.endpoint, span.start_ns / 1e9)


def _is_billed(call: Span) -> bool:
    """A call that failed costs nothing, and an embedding without a count is mostly a local one."""
    used = call.cost is not None or call.input_tokens or call.output_tokens
    return bool(used) or (call.kind == "llm" and call.status != "error" and not _has_tokens(call))


def _has_tokens(span: Span) -> bool:
    return span.input_tokens is not None or span.output_tokens is not None


def _sum(counts: Iterable[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def _total(costs: list[float | None]) -> float | None:
    return round(sum(filter(None, costs)), 12) if costs and None not in costs else None
