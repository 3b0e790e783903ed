"""Spans in any order become a trace in which each call, document and token counts once."""

from bisect import bisect_right

from spanscore.traces.answer_tools import take_out_output_types
from spanscore.traces.conventions import CONVENTIONS
from spanscore.traces.costs import add_up_usage
from spanscore.traces.cuts import LengthLimit
from spanscore.traces.exchange import read_exchange
from spanscore.traces.model import JUDGE_MARK, Span, Tool, Trace
from spanscore.traces.model_calls import (
    distinct_calls,
    replies_from_history,
    settle_blank_replies,
)
from spanscore.traces.repeats import repeats_remembered
from spanscore.traces.search_tools import SearchTools, searches
from spanscore.traces.span_reader import read_span
from spanscore.traces.tool_calls import distinct_runs, logical_calls, restore_exchanges
from spanscore.traces.tool_errors import settle_error
from spanscore.traces.tree import Tree

# How many calls of other agents may come between a model call and the tool that it chose.
_OFFER_REACH = 16
_COMPLETIONS = {c.name: c.complete for c in CONVENTIONS if c.complete}


def assemble(spans: list[Span], search_tools: SearchTools | None = None) -> Trace:
    spans = sorted(spans, key=lambda span: (span.start_ns, -span.end_ns))
    limit = LengthLimit(spans)
    with repeats_remembered(len(spans)):
        for span in spans:
            read_span(span, limit)
    for name in _COMPLETIONS.keys() & {span.convention or "" for span in spans}:
        _COMPLETIONS[name]([span for span in spans if span.convention == name])
    tree = Tree(spans)
    trace = Trace(trace_id=spans[0].trace_id, spans=spans, root=tree.root)
    work = _without_evaluation(spans, tree)

    def of_kind(kind: str) -> list[Span]:
        return [span for span in work if span.kind == kind]

    trace.model_calls = distinct_calls(of_kind("llm"), tree, of_kind("tool"))
    replies_from_history(trace.model_calls)
    trace.tool_runs = distinct_runs(of_kind("tool"), tree)
    settle_blank_replies(trace.model_calls, trace.tool_runs)
    take_out_output_types(trace)
    trace.retrievers = _distinct_retrievals(of_kind("retriever"), tree)
    trace.tool_calls = logical_calls(trace.model_calls, trace.tool_runs, work, tree)
    for position, call in enumerate(trace.tool_calls):
        call.position = position
        settle_error(call)
    restore_exchanges(trace.model_calls, trace.tool_runs)
    _complete_offers(trace, tree)
    trace.routers = _routers(trace)
    read_exchange(trace, tree, limit)
    trace.retrievers += searches(trace, tree, search_tools or {})
    trace.session_id = next((s.session_id for s in (trace.root, *spans) if s.session_id), None)
    billed = trace.model_calls + distinct_calls(of_kind("embedding"), tree)
    add_up_usage(trace, billed, work, tree)
    return trace


def is_judges_own(trace: Trace) -> bool:
    """Whether the trace is nothing but spanscore's judge at work."""
    return not (trace.model_calls or trace.tool_runs or trace.retrievers) and any(
        map(_is_judge_call, trace.spans)
    )


def _is_judge_call(span: Span) -> bool:
    return bool(span.messages) and span.messages[0].text.startswith(JUDGE_MARK)


def _without_evaluation(spans: list[Span], tree: Tree) -> list[Span]:
    """What an evaluator did, ours or the sender's, is not the agent's work."""
    evaluators = {
        span.span_id
        for span in spans
        if span.attributes.get("openinference.span.kind") == "EVALUATOR" or _is_judge_call(span)
    }
    if not evaluators:
        return spans
    return [
        span
        for span in spans
        if evaluators.isdisjoint(above.span_id for above in (span, *tree.ancestors(span)))
    ]


def _distinct_retrievals(spans: list[Span], tree: Tree) -> list[Span]:
    """Of nested retrievers, the outermost that has documents stands for the search."""
    found = [
        span
        for span in spans
        if span.documents and not tree.nearest(span, lambda above: above.documents)
    ]
    covered = {above.span_id for span in found for above in (span, *tree.ancestors(span))}
    empty = [
        span
        for span in spans
        if span.span_id not in covered
        and not tree.nearest(span, lambda above: above.kind == "retriever")
    ]
    return sorted(found + empty, key=lambda span: span.start_ns)


def _complete_offers(trace: Trace, tree: Tree) -> None:
    """Some tracers list the tools on the agent's span, and their schemas on the tools' spans."""
    defined = {run.definition.name: run.definition for run in trace.tool_runs if run.definition}
    for span in trace.model_calls + trace.tool_runs:
        if not span.tools:
            owner = tree.nearest(span, lambda s: s.kind in ("agent", "tool") or s.tools)
            span.tools = owner.tools if owner and owner.kind != "tool" else []
        if not span.tools and span.call and span.call.span_id == span.span_id:
            span.tools = _last_offer(trace.model_calls, span, span.call.name)
        for tool in span.tools:
            if known := defined.get(tool.name):
                tool.description = tool.description or known.description
                tool.parameters = tool.parameters or known.parameters
        if span.tools and span.reply:
            # A provider runs only what it was offered, though a request may name just the server.
            ran = dict.fromkeys(call.name for call in span.reply.tool_calls if call.hosted)
            if unlisted := [name for name in ran if all(name != t.name for t in span.tools)]:
                span.tools = [*span.tools, *(Tool(name, hosted=True) for name in unlisted)]


def _last_offer(calls: list[Span], run: Span, name: str) -> list[Tool]:
    """With content capture off, a model span lists its tools but not which of them it called."""
    before = bisect_right(calls, run.start_ns, key=lambda call: call.start_ns)
    offers = (call.tools for call in reversed(calls[max(before - _OFFER_REACH, 0) : before]))
    return next((tools for tools in offers if any(tool.name == name for tool in tools)), [])


def _routers(trace: Trace) -> list[Span]:
    choosers = {call.span_id for call in trace.tool_calls}
    choosers |= {
        call.span_id
        for call in trace.model_calls
        if call.tools or (call.dropped_attributes and not call.reply)
    }
    routers = [span for span in trace.spans if span.span_id in choosers]
    return routers or trace.model_calls[-1:] or [trace.root]
