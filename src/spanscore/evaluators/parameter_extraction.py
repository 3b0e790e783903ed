"""Did the router give its calls the right arguments?"""

import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from spanscore.evaluators.arguments import (
    amounts,
    dates,
    formats,
    identifiers,
    names,
    omissions,
    records,
)
from spanscore.evaluators.arguments.step import Step
from spanscore.evaluators.calls.matchers import compare
from spanscore.evaluators.calls.pairing import pair
from spanscore.evaluators.calls.reference import Wanted, read_reference
from spanscore.evaluators.calls.schema import properties_of, schema_errors
from spanscore.evaluators.case import Case
from spanscore.evaluators.explanations import listing, show
from spanscore.evaluators.findings import Finding, are_heeded, failure
from spanscore.evaluators.models import Models
from spanscore.evaluators.runner import Evaluator
from spanscore.evaluators.turn import NEARBY_CALLS, Call, Turn, later_calls, turn_before_step
from spanscore.traces.model import Span, Tool, ToolCall
from spanscore.traces.outcomes import Failed, Outcome, Score, Skipped

_SECONDS = 5.0
_UNRECORDED = (
    "The calls' arguments were not recorded by name; turn on the tracer's content capture."
)


_OPEN_ENDED = ("additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref")
RULES = [
    formats.wrong_format,
    identifiers.wrong_kind_of_identifier,
    identifiers.unsourced_identifier,
    records.wrong_record,
    amounts.wrong_amount,
    amounts.transposed_amount,
    amounts.invented_amount,
    dates.wrong_date,
    dates.invented_date,
    dates.wrong_time,
    names.wrong_option,
    names.wrong_row,
    omissions.left_out,
]
MODEL_RULES = [names.wrong_name]


def parameter_extraction(*, models: Models, sources: bool = True) -> Evaluator:
    """With `sources` off, arguments without ground truth are checked against the schema alone."""

    async def evaluate(case: Case, tool_calls: list[ToolCall], target: Any = None) -> Outcome:
        if not tool_calls:
            return Skipped("No tool was called, so there are no arguments to check.")
        reference = read_reference(target, case.trace)
        if isinstance(reference, Failed):
            return reference
        if reference is not None:
            return _against(tool_calls, reference, case.tools or (), case.span)
        if not (readable := [c for c in tool_calls if _readable(c, case.span) and not c.hosted]):
            return Skipped(_UNRECORDED)
        turn = turn_before_step(case)
        calls = list(map(turn.call, readable))
        has_sources = sources and bool(turn.requests)
        has_schema = any(call.tool.parameters is not None for call in calls)
        findings = [found for call in calls for found in _against_schema(call, turn, case)]
        if has_sources:
            later = map(turn.call, later_calls(case))
            peers = [*turn.calls[-NEARBY_CALLS:], *calls, *later]
            for step in (Step(turn, c, peers) for c in calls if isinstance(c.arguments, dict)):
                findings += (found for rule in RULES for found in rule(step))
                for rule in MODEL_RULES if not are_heeded(findings, case) else ():
                    findings += [found async for found in rule(step, models)]
        count = sum(len(c.arguments) if isinstance(c.arguments, dict) else 1 for c in calls)
        credit = max(0.0, 1 - len({found.subject for found in findings}) / max(count, 1))
        return failure(findings, case, credit) or _passed(calls, turn, has_schema, has_sources)

    return evaluate


def _readable(call: ToolCall, span: Span | None) -> bool:
    """A tool span may hold a bare or positional value, which is the tracer's doing."""
    if span is not None and span.kind == "tool":
        return isinstance(call.arguments, dict)
    return call.arguments is not None


def _not_an_object(arguments: Any) -> str:
    return f"the arguments are not a JSON object: {show(arguments)}"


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

    deadline = time.thread_time() + _SECONDS
    schemas = {tool.name: tool.parameters for tool in tools}
    credit, faults, subject = 0.0, [], None
    for call, expected in pairs:
        if time.thread_time() > deadline:
            return Failed(f"Matching {len(pairs)} calls took over {_SECONDS:g} s.")
        if not isinstance(call.arguments, dict):
            faults.append(f"In {call.name}, {_not_an_object(call.arguments)}.")
            subject = subject or call.name
            continue
        comparison = compare(call.arguments, expected, schemas.get(call.name))
        credit += comparison.credit
        if comparison.mismatches:
            key = re.split(r"[.\[]", comparison.mismatches[0].path)[0]
            subject = subject or f"{call.name}.{key}"
            faults.append(f"In {call.name}, {listing(map(str, comparison.mismatches), 4, '; ')}.")
    names = listing(dict.fromkeys(call.name for call, _ in pairs))
    explanation = listing(faults, 4, " ") or f"The arguments of {names} are as expected."
    score = Score(credit / len(pairs), not faults, explanation, with_reference=True)
    return replace(score, fault="unexpected_arguments", subject=subject) if faults else score


def _against_schema(call: Call, turn: Turn, case: Case) -> Iterator[Finding]:
    schema, name = call.tool.parameters, call.name
    if not isinstance(call.arguments, dict):
        # A custom tool takes free text, and so declares no parameters.
        if schema is not None or name not in turn.tools:
            yield Finding("schema_violation", f"In {name}, {_not_an_object(call.arguments)}.", name)
        return
    errors = schema_errors(call.arguments, schema) if schema else []
    # JSON Schema lets a stray property through, but the function behind it will not. A tool's
    # span shows the function's own arguments, which may include a context object.
    declared, is_tools_span = properties_of(schema), case.span and case.span.kind == "tool"
    if schema and declared and not is_tools_span and schema.keys().isdisjoint(_OPEN_ENDED):
        errors += [
            f"{k}: the tool has no such parameter" for k in call.arguments if k not in declared
        ]
    for error in errors:
        key = re.split(r"\W", error)[0]
        subject = f"{name}.{key}" if key in declared else name
        yield Finding("schema_violation", f"In {name}, {error}.", subject)


def _passed(calls: list[Call], turn: Turn, has_schema: bool, has_sources: bool) -> Outcome:
    held = ["fit the schema"] * has_schema + ["agree with the conversation"] * has_sources
    if not held:
        return Skipped(
            "There is no schema, no conversation and no ground truth to check the arguments "
            "against; record the tools offered and the messages, or set "
            "spanscore.expected.tool_calls."
        )
    called = listing(dict.fromkeys(call.name for call in calls))
    partly = " as far as it was recorded" * (has_sources and not turn.whole)
    explanation = f"The arguments of {called} {' and '.join(held)}{partly}."
    return Score(1.0, True, explanation, uncertain=not (has_schema and has_sources and turn.whole))
