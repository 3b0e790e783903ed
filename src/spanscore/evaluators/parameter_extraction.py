"""Did the router give its calls the right arguments?"""

import time
from collections.abc import Sequence
from typing import Any

from spanscore.evaluators.calls.conversation import Conversation, read_conversation
from spanscore.evaluators.calls.findings import Finding
from spanscore.evaluators.calls.matchers import compare
from spanscore.evaluators.calls.pairing import pair
from spanscore.evaluators.calls.provenance import schema_findings, value_findings
from spanscore.evaluators.calls.reference import Wanted, read_reference
from spanscore.evaluators.explanations import listing, show
from spanscore.evaluators.runner import Evaluator
from spanscore.traces.model import Message, Span, Tool, ToolCall, Trace
from spanscore.traces.outcomes import Failed, Outcome, Score, Skipped

_SECONDS = 5.0
_UNRECORDED = (
    "The calls' arguments were not recorded by name; turn on the tracer's content capture."
)


def parameter_extraction(*, sources: bool = True) -> Evaluator:
    """With `sources` off, arguments without ground truth are checked against the schema alone."""
    if not isinstance(sources, bool):
        raise ValueError(f"sources must be true or false, not {sources!r}")

    def evaluate(
        tool_calls: list[ToolCall],
        target: Any = None,
        tools: Sequence[Tool] = (),
        messages: list[Message] | None = None,
        input: Any = None,
        span: Span | None = None,
        trace: Trace | None = None,
    ) -> Outcome:
        if not tool_calls:
            return Skipped("No tool was called, so there are no arguments to check.")
        reference = read_reference(target, trace)
        if isinstance(reference, Failed):
            return reference
        if reference is not None:
            return _against(tool_calls, reference, tools, span)
        conversation = read_conversation(messages, input, span, trace)
        return _unaided(tool_calls, tools, conversation if sources else Conversation(), span)

    return evaluate


def _readable(call: ToolCall, span: Span | None) -> bool:
    """A tool span may hold a bare or positional value, which is the tracer's doing."""
    if span is not None and span.kind == "tool":
        return isinstance(call.arguments, dict)
    return call.arguments is not None


def _not_an_object(call: ToolCall) -> str:
    return f"the arguments are not a JSON object: {show(call.arguments)}"


def _against(
    calls: list[ToolCall], reference: list[Wanted], tools: Sequence[Tool], span: Span | None
) -> Outcome:
    pairs = [(calls[i], reference[j].get("arguments")) for i, j in pair(calls, reference, tools)]
    if not pairs:
        names = listing(dict.fromkeys(call.name for call in calls))
        return Skipped(f"No call made ({names}) has an expected name; see function_choice.")
    if all(expected is None for _, expected in pairs):
        return Skipped("The expected calls name their tools but give no arguments.")
    pairs = [(call, want) for call, want in pairs if want is not None and _readable(call, span)]
    if not pairs:
        return Skipped(_UNRECORDED)

    deadline = time.monotonic() + _SECONDS
    schemas = {tool.name: tool.parameters for tool in tools}
    credit, faults = 0.0, []
    for call, expected in pairs:
        if time.monotonic() > deadline:
            return Failed(f"Matching {len(pairs)} calls took over {_SECONDS:g} s.")
        if not isinstance(call.arguments, dict):
            faults.append(f"In {call.name}, {_not_an_object(call)}.")
            continue
        comparison = compare(call.arguments, expected, schemas.get(call.name))
        credit += comparison.credit
        if comparison.mismatches:
            faults.append(f"In {call.name}, {listing(map(str, comparison.mismatches), 4, '; ')}.")
    names = listing(dict.fromkeys(call.name for call, _ in pairs))
    explanation = listing(faults, 4, " ") or f"The arguments of {names} are as expected."
    return Score(credit / len(pairs), not faults, explanation, with_reference=True)


def _unaided(
    calls: list[ToolCall], tools: Sequence[Tool], conversation: Conversation, span: Span | None
) -> Outcome:
    readable = [call for call in calls if _readable(call, span)]
    if not readable:
        return Skipped(_UNRECORDED)
    deadline = time.monotonic() + _SECONDS
    too_slow = Failed(f"Checking the arguments against the conversation took over {_SECONDS:g} s.")
    offered = {tool.name: tool for tool in tools}
    # A tool span shows the function's own arguments, which may include a context object.
    injected = span is not None and span.kind == "tool"
    checked: list[tuple[ToolCall, list[Finding]]] = []
    with_schema = False
    for call in readable:
        if time.monotonic() > deadline:
            return too_slow
        tool = offered.get(call.name)
        if not isinstance(call.arguments, dict):
            # A custom tool takes free text, and so declares no parameters.
            if tool is None or tool.parameters is not None:
                checked.append((call, [Finding(_not_an_object(call))]))
            continue
        findings: list[Finding] = []
        if tool and tool.parameters is not None:
            with_schema = True
            findings += schema_findings(call, tool, strays=not injected)
        elif not conversation.passages:
            continue
        if conversation.passages:
            for finding in value_findings(call, tool, tools, calls, conversation):
                if time.monotonic() > deadline:
                    return too_slow
                findings += [finding] if finding else []
        checked.append((call, findings))
    if not checked:
        return Skipped(
            "There is no schema, no conversation and no ground truth to check the arguments "
            "against; record the tools offered and the messages, or set "
            "spanscore.expected.tool_calls."
        )
    return _verdict(checked, with_schema, conversation)


def _verdict(
    checked: list[tuple[ToolCall, list[Finding]]], with_schema: bool, conversation: Conversation
) -> Score:
    if found := [finding for _, findings in checked for finding in findings]:
        faults = [
            f"In {call.name}, {listing((finding.fault for finding in findings), 4, '; ')}."
            for call, findings in checked
            if findings
        ]
        score = sum(_credit(call, findings) for call, findings in checked) / len(checked)
        doubtful = all(finding.uncertain for finding in found)
        return Score(score, False, listing(faults, 4, " "), uncertain=doubtful)
    held = ["fit the schema"] if with_schema else []
    if conversation.passages and conversation.whole:
        held.append("hold no identifier, number or date that is at odds with the conversation")
    elif conversation.passages:
        held.append("hold no identifier of the wrong kind, as far as the conversation was recorded")
    names = listing(dict.fromkeys(call.name for call, _ in checked))
    explanation = f"The arguments of {names} {' and '.join(held)}."
    return Score(1.0, True, explanation, uncertain=not (with_schema and conversation.whole))


def _credit(call: ToolCall, findings: list[Finding]) -> float:
    count = len(call.arguments) if isinstance(call.arguments, dict) else 0
    return max(0.0, 1 - len(findings) / max(count, 1))
