"""The logical calls of a trace: what models asked for, joined with the spans that ran it."""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import pairwise

from spanscore.traces.answer_tools import is_answer_tool
from spanscore.traces.jsontext import as_text
from spanscore.traces.model import Message, Span, ToolCall
from spanscore.traces.shapes.messages import take_result
from spanscore.traces.span_reader import error_of
from spanscore.traces.tree import Tree

# How many model calls may lie between a request and its run or result, as a sub-agent's do.
_REACH = 50


def distinct_runs(spans: list[Span], tree: Tree) -> list[Span]:
    """Tool spans, less those that repeat the tool span around them."""
    runs = []
    for span in spans:
        if span.call and not is_answer_tool(span.call.name):
            outer = tree.nearest(span, lambda above: above.kind in ("tool", "llm", "agent"))
            if outer and outer.call and outer.call.name == span.call.name:
                _complete(outer.call, span.call)
            else:
                runs.append(span)
    return runs


def logical_calls(
    model_calls: list[Span], runs: list[Span], spans: list[Span], tree: Tree
) -> list[ToolCall]:
    """In order of choice. A run that no model asked for is its own router."""
    asked = []
    for position, span in enumerate(model_calls):
        if span.reply and span.reply.tool_calls:
            for call in span.reply.tool_calls:
                call.span_id = span.span_id
            asked += span.reply.tool_calls
            _results_from_history(span.reply, model_calls[position + 1 : position + 1 + _REACH])
    unclaimed = _join(asked, runs, model_calls)
    _errors_from_plain_spans(asked, spans)
    calls = list(asked)
    for span in unclaimed:
        if span.call and not _is_incidental(span, asked, tree):
            span.call.span_id = span.span_id
            calls.append(span.call)
    starts = {span.span_id: index for index, span in enumerate(spans)}
    return sorted(calls, key=lambda call: starts[call.span_id or ""])


def restore_exchanges(model_calls: list[Span], runs: list[Span]) -> None:
    """Some tracers record a request's text but not its calls, so an answer seems to need none."""
    ran = {id(run.call) for run in runs}
    for before, span in pairwise(model_calls):
        asked = before.reply.tool_calls if before.reply else []
        answers = span.reply and not span.reply.tool_calls
        repeats = answers and span.messages and span.messages == before.messages
        if repeats and any(id(call) in ran for call in asked):
            results = [
                Message("tool", as_text(call.result), [], call.id)
                for call in asked
                if call.result is not None
            ]
            span.messages = [*span.messages, Message("assistant", "", list(asked)), *results]
            span.saw_more = True


def _join(asked: list[ToolCall], runs: list[Span], model_calls: list[Span]) -> list[Span]:
    """Give each request its run, by the surest sign first. Returns the runs that are left."""
    waiting: dict[str, list[ToolCall]] = {}
    for call in asked:
        waiting.setdefault(call.name, []).append(call)
    ids = {call.id for call in asked if call.id is not None}
    steps = {span.span_id: step for step, span in enumerate(model_calls)}
    for sign in ("id", "arguments", "order"):
        left = []
        for span in runs:
            run = span.call
            assert run is not None
            requests = waiting.get(run.name, [])
            places: Iterable[int] = range(len(requests))
            if sign == "id":
                places = (i for i in places if requests[i].id == run.id) if run.id in ids else ()
            elif sign == "arguments":
                near = _near(requests, span, model_calls, steps)
                places = (i for i in near if _same_arguments(requests[i], run))
            index = next(iter(places), None)
            if index is None:
                left.append(span)
                continue
            request = requests.pop(index)
            if run.result is not None and not (run.cut and request.result):
                request.result, request.cut = run.result, run.cut
            _complete(request, run)
            span.call = request
        runs = left
    return runs


def _near(requests: list[ToolCall], run: Span, calls: list[Span], steps: dict[str, int]) -> range:
    """The places of the requests that were made about when the run began."""
    if len(requests) <= _REACH:
        return range(len(requests))
    step = bisect_left(calls, run.start_ns, key=lambda call: call.start_ns)
    first, end = (
        bisect_left(requests, edge, key=lambda request: steps[request.span_id or ""])
        for edge in (step - _REACH, step + _REACH)
    )
    return range(first, end)


def _same_arguments(request: ToolCall, run: ToolCall) -> bool:
    """A tool span may have lost the names, and may have gained the defaults."""
    asked, ran = request.arguments, run.arguments
    if not isinstance(asked, dict) or isinstance(ran, dict):
        both = isinstance(asked, dict) and isinstance(ran, dict)
        return all(ran.get(k) == v for k, v in asked.items()) if both else bool(asked == ran)
    values = ran if isinstance(ran, list) else [ran]
    return sorted(map(str, asked.values())) == sorted(map(str, values))


def _complete(call: ToolCall, other: ToolCall) -> None:
    if call.arguments is None and isinstance(other.arguments, dict):
        call.arguments = other.arguments
    if call.result is None:
        call.result, call.cut = other.result, other.cut
    call.error = other.error or call.error


def _is_incidental(span: Span, asked: list[ToolCall], tree: Tree) -> bool:
    """A tool's own helper, a second report of a call, or a framework's note such as a hand-off."""
    run = span.call
    assert run is not None
    outer = tree.nearest(span, lambda above: above.kind in ("tool", "agent"))
    if outer and outer.kind == "tool":
        return True
    if asked and " " in run.name:
        return True
    return any(
        call.name == run.name and run.id in (None, call.id) and _same_arguments(call, run)
        for call in asked
    )


def _results_from_history(reply: Message, later: list[Span]) -> None:
    """Where no span ran a tool, its result still shows in what the model is sent next."""
    calls = [call for call in reply.tool_calls if not call.hosted]
    names = [call.name for call in calls]
    for span in later if calls else ():
        asked, results = _last_exchange(span.messages)
        by_id = {message.tool_call_id: message for message in results}
        # Where the provider keeps the history, the results come without their calls.
        alone = not asked and any(call.id and call.id in by_id for call in calls)
        if alone or (results and [c.name for c in asked if not c.hosted] == names):
            unique = len(by_id) == len(results)
            for position, call in enumerate(calls):
                in_order = results[position] if len(results) == len(names) else None
                if message := (by_id.get(call.id) if unique and call.id else None) or in_order:
                    take_result(call, message)
            return


def _last_exchange(messages: list[Message]) -> tuple[list[ToolCall], list[Message]]:
    """The calls and results with which a conversation ends."""
    asked: list[ToolCall] = []
    results: list[Message] = []
    for message in reversed(messages):
        if message.role == "tool" and not asked:
            results.insert(0, message)
        elif message.tool_calls:
            asked[:0] = message.tool_calls
        elif results:
            break
    return asked, results


def _errors_from_plain_spans(asked: list[ToolCall], spans: list[Span]) -> None:
    """A function traced without being marked as a tool still ends in its name."""
    for span in spans:
        if span.status == "error" and span.kind in ("other", "chain"):
            name = span.name.replace(".", " ").rpartition(" ")[2]
            calls = [call for call in asked if call.name == name]
            if len(calls) == 1 and not calls[0].error:
                calls[0].error = error_of(span)
