"""What went wrong in one trace: its errors, and the scores that did not pass."""

from collections.abc import Iterator

from spanscore.dashboard.failures import ENDED_IN_ERROR, Failure
from spanscore.dashboard.formats import clip, number
from spanscore.storage.dashboard.trace_detail import ShownResult
from spanscore.storage.trace_filter import SENDER
from spanscore.traces.jsontext import as_text
from spanscore.traces.model import Span, Trace
from spanscore.traces.span_reader import error_of
from spanscore.traces.tool_errors import is_pause
from spanscore.traces.tree import Tree


def failures_in(trace: Trace, scores: list[ShownResult]) -> list[Failure]:
    """The gravest first. `scores` come worst first."""
    root, tools = trace.root, list(_tool_errors(trace))
    ended = []
    if root.status == "error":
        error = error_of(root)
        stack = next(filter(None, (_stack(s) for s in trace.spans if error_of(s) == error)), None)
        ended = [Failure("span", ENDED_IN_ERROR, error, trace.trace_id, root.span_id, stack=stack)]
    found = [
        *ended,
        *_of_scores(trace, scores, "not_passed"),
        *tools,
        *_span_errors(trace, tools),
        *_of_scores(trace, scores, "failed"),
    ]
    return [it._replace(is_live=not trace.experiment_id) for it in found]


def notes_on(score: ShownResult) -> tuple[str, ...]:
    notes = (
        score.score is not None and f"score {number(score.score, 2)}",
        score.label not in (None, "pass", "fail") and f"label {clip(score.label, 60)}",
        score.with_reference and "against ground truth",
        score.source == "llm" and "by a judge",
        *(f"{clip(name, 30)} {number(it, 2)}" for name, it in list(score.metrics.items())[:10]),
        "from the sender" if score.version == SENDER else f"version {clip(score.version, 16)}",
    )
    return tuple(note for note in notes if isinstance(note, str))


def _of_scores(trace: Trace, scores: list[ShownResult], verdict: str) -> Iterator[Failure]:
    places = {span.span_id: place for place, span in enumerate(trace.spans)}
    chosen = (it for it in scores if it.verdict == verdict)
    for it in sorted(chosen, key=lambda it: (it.uncertain, places.get(it.span_id or "", 0))):
        yield Failure(
            "failed" if verdict == "failed" else "not_passed",
            it.name,
            it.explanation,
            trace.trace_id,
            it.span_id if it.span_id in places else trace.root.span_id,
            it.uncertain,
            it.fault,
            it.subject,
            notes_on(it),
        )


def _tool_errors(trace: Trace) -> Iterator[Failure]:
    runs = {id(run.call): run for run in trace.tool_runs}
    for call in trace.tool_calls:
        if call.error:
            run = runs.get(id(call))
            span_id, stack = (run.span_id, _stack(run)) if run else (call.span_id, None)
            yield Failure("tool", call.name, call.error, trace.trace_id, span_id, stack=stack)


def _span_errors(trace: Trace, tools: list[Failure]) -> Iterator[Failure]:
    """An error is listed where it was raised, and not again at each span that it passed through."""
    tree = Tree(trace.spans)
    errors = [(span, text) for span in trace.spans if (text := error_of(span))]
    listed = {trace.root.span_id, *(it.span_id for it in tools)}
    listed |= {outer.span_id for span, _ in errors if (outer := tree.nearest(span, error_of))}
    of_tools = {it.text for it in tools}
    for span, text in errors:
        if span.span_id not in listed and text not in of_tools and not is_pause(text):
            yield Failure("span", span.name, text, trace.trace_id, span.span_id, stack=_stack(span))


def _stack(span: Span) -> str | None:
    stacks = (event.attributes.get("exception.stacktrace") for event in reversed(span.events))
    return next(map(as_text, filter(None, stacks)), None)
