"""The calls that were made beside those that were expected, paired as the evaluators pair them."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any, Literal, NamedTuple

from spanscore.dashboard.failures import Failure
from spanscore.evaluators.calls.matchers import compare
from spanscore.evaluators.calls.pairing import pair
from spanscore.evaluators.calls.reference import Wanted, read_reference
from spanscore.traces.model import Tool, ToolCall, Trace

Fault = Literal["wrong tool", "wrong arguments", "not expected", "never called"]


class Compared(NamedTuple):
    expected: Wanted | None
    made: ToolCall | None
    fault: Fault | None = None
    # The arguments that differ, and a sentence for each difference.
    differing: frozenset[str] = frozenset()
    differences: tuple[str, ...] = ()


def compared_calls(trace: Trace, failures: Sequence[Failure] = ()) -> tuple[list[Compared], bool]:
    """In the order of the calls; and whether there was ground truth to compare them with."""
    expected = read_reference(trace.expected.tool_calls, trace)
    if not isinstance(expected, list):
        return [_blamed(call, failures) for call in trace.tool_calls], False
    tools = [run.definition for run in trace.tool_runs if run.definition]
    offered = {tool.name: tool for tool in tools + [t for s in trace.routers for t in s.tools]}
    partners = dict(pair(trace.tool_calls, expected, list(offered.values())))
    strays = [place for place in range(len(trace.tool_calls)) if place not in partners]
    missed = sorted(set(range(len(expected))) - set(partners.values()))
    instead = dict(zip_longest(strays, missed[: len(strays)]))
    rows = []
    for place, call in enumerate(trace.tool_calls):
        if place in partners:
            rows.append(_same_tool(expected[partners[place]], call, offered.get(call.name)))
        elif (wanted := instead[place]) is None:
            rows.append(Compared(None, call, "not expected"))
        else:
            rows.append(Compared(expected[wanted], call, "wrong tool"))
    return rows + [Compared(expected[i], None, "never called") for i in missed[len(strays) :]], True


def _blamed(call: ToolCall, failures: Sequence[Failure]) -> Compared:
    """Without ground truth, the arguments that a failure on the call's span has as its subject."""
    prefix = f"{call.name}."
    subjects = (it.subject or "" for it in failures if it.span_id == call.span_id)
    paths = {subject.removeprefix(prefix) for subject in subjects if subject.startswith(prefix)}
    return Compared(None, call, "wrong arguments" if paths else None, _with_holders(paths))


def _with_holders(paths: set[str]) -> frozenset[str]:
    """A path such as `address.city` or `items[0]` marks the argument that holds it."""
    holders = {path[:at] for path in paths for at, sign in enumerate(path) if sign in ".["}
    return frozenset(paths | holders)


def _same_tool(expected: Wanted, call: ToolCall, tool: Tool | None) -> Compared:
    wanted: Any = expected.get("arguments")
    if wanted is None or call.arguments is None:
        return Compared(expected, call)
    try:
        mismatches = compare(call.arguments, wanted, tool and tool.parameters).mismatches
    except TimeoutError:
        return Compared(expected, call, differences=("A $regex took too long to be checked.",))
    given = call.arguments if isinstance(call.arguments, Mapping) else {}
    paths = {mismatch.path for mismatch in mismatches}
    differing = _with_holders(paths) & {*wanted, *given}
    fault: Fault | None = "wrong arguments" if mismatches else None
    return Compared(expected, call, fault, differing, tuple(map(str, mismatches[:10])))
