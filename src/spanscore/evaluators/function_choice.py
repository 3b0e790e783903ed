"""Did the router call the right tools?"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from spanscore.evaluators.calls.options import check_choice
from spanscore.evaluators.calls.reference import Wanted, read_reference
from spanscore.evaluators.case import Case
from spanscore.evaluators.choice import changes, opening
from spanscore.evaluators.explanations import listing, show
from spanscore.evaluators.findings import Finding, are_heeded, failure
from spanscore.evaluators.models import Models
from spanscore.evaluators.odds import chance_right
from spanscore.evaluators.runner import Evaluator
from spanscore.evaluators.text.stems import stems
from spanscore.evaluators.turn import NEARBY_CALLS, Call, Turn, later_calls, turn_before_step
from spanscore.traces.model import ToolCall, Trace
from spanscore.traces.outcomes import Failed, Outcome, Score, Skipped

# Scores this near to one half are close calls.
_CLOSE_CALL = 0.25
_NO_CALL = "The step called nothing, and there is no ground truth to say if it should have."
_NOTHING_TO_GO_BY = (
    "The span does not record the request and the tools offered, and there is no ground truth; "
    "have the tracer record them, or set spanscore.expected.tool_calls."
)


def function_choice(
    *, models: Models, extras: Literal["forbid", "allow"] = "forbid", fit: bool = True
) -> Evaluator:
    """`extras` says whether calls beyond the expected ones fail.

    With `fit` off, a call without ground truth only has to be to a tool that was offered.
    """
    check_choice("extras", extras, "forbid", "allow")

    async def evaluate(case: Case, tool_calls: list[ToolCall], target: Any = None) -> Outcome:
        reference = read_reference(target, case.trace)
        if isinstance(reference, Failed):
            return reference
        if reference is not None:
            return _against(tool_calls, reference, extras == "allow", case.trace)
        chosen = [call for call in tool_calls if not call.hosted]
        is_offer_known = bool(case.tools) and (case.span is None or bool(case.span.tools))
        if is_offer_known and (outcome := _not_offered(chosen, case)):
            return outcome
        turn = turn_before_step(case)
        if not fit and is_offer_known and chosen:
            return Score(1.0, True, f"Called {_names(chosen)}, which was offered.")
        if not fit or not turn.request.text or not (case.tools or chosen):
            return Skipped(_NOTHING_TO_GO_BY)
        return await _judged(turn, list(map(turn.call, chosen)), case, models)

    return evaluate


async def _judged(turn: Turn, calls: list[Call], case: Case, models: Models) -> Outcome:
    later = list(map(turn.call, later_calls(case)))
    reply = case.output if isinstance(case.output, str) else ""
    findings = [each for rule in changes.RULES for each in rule(turn, calls)]
    # Some frameworks show a model its earlier calls as plain text.
    is_first = not (case.trace and case.trace.routers) or case.span is case.trace.routers[0]
    if is_first and turn.tools and opening.is_readable(turn):
        findings += (each for rule in opening.RULES for each in rule(turn, calls, later, reply))
        if not are_heeded(findings, case):
            findings += [each async for each in opening.unfitting_call(turn, calls, later, models)]
    called = [call.name for call in (*turn.calls[-NEARBY_CALLS:], *calls, *later)]
    writes = {
        call.name: call for call in calls if call.effect.writes and not are_heeded(findings, case)
    }
    verdicts = [await _change_verdict(turn, call, called, models) for call in writes.values()]
    weakest = min(verdicts, key=lambda verdict: verdict.score, default=None)
    if weakest and not (weakest.passed and findings):
        return weakest
    if found := failure(findings, case):
        return found
    return _look_up_verdict(turn, calls) if calls else Skipped(_NO_CALL)


async def _change_verdict(turn: Turn, call: Call, called: list[str], models: Models) -> Score:
    if changes.is_plainly_asked(turn, call):
        return Score(1.0, True, f"Called {call.name}, as the user asked.")
    if not (signals := await changes.change_signals(turn, call.tool, called, models)):
        explanation = f"Called {call.name}; whether the user wanted that change is not clear."
        return Score(0.5, True, explanation, uncertain=True)
    chance = round(chance_right(signals, changes.WEIGHTS), 3)
    is_close = abs(chance - 0.5) < _CLOSE_CALL
    if chance >= 0.5:
        return Score(
            chance, True, f"Called {call.name}, which fits the request.", uncertain=is_close
        )
    reason = f"Called {call.name}, a change that {show(turn.request.text, 60)} does not ask for."
    return Score(
        chance, False, reason, uncertain=is_close, fault="unrequested_change", subject=call.name
    )


def _look_up_verdict(turn: Turn, calls: list[Call]) -> Outcome:
    """A look-up does no harm. It is a sure pass if the conversation speaks of its subject."""
    recent = [*turn.requests[-3:], turn.offer]
    subjects = [stems(f"{call.name} {call.effect.summary}") for call in calls]
    if all(any(subject & each.stems for each in recent) for subject in subjects):
        return Score(
            1.0, True, f"Called {_names(calls)}, which fits the request.", uncertain=not turn.tools
        )
    if not turn.tools:
        return Skipped(_NOTHING_TO_GO_BY)
    explanation = f"Called {_names(calls)}, which was offered; its fit to the request is not clear."
    return Score(0.5, True, explanation, uncertain=True)


def _against(
    calls: list[ToolCall], reference: list[Wanted], allow_extras: bool, trace: Trace | None
) -> Score:
    made = Counter(call.name for call in calls)
    expected = Counter(wanted["name"] for wanted in reference)
    missing, extra = expected - made, made - expected
    of_run = Counter(w["name"] for w in trace.expected.tool_calls or ()) if trace else Counter()
    # "No call is right" forbids every call, whatever the mode.
    allow_extras = allow_extras and bool(expected or of_run)
    total = expected.total() if allow_extras else max(made.total(), expected.total())
    right = (made & expected).total()
    if not missing and not extra:
        explanation = f"Called {_counted(made)}, as expected."
        if not made:
            explanation = f"Called nothing, and no call was expected{' here' if of_run else ''}."
        return Score(1.0, True, explanation, with_reference=True)

    notes = [f"Expected {_counted(expected) or 'no call'}; called {_counted(made) or 'nothing'}."]
    if trace and of_run != expected and of_run:
        notes = [
            f"The run expected {_counted(of_run)}; this step called {_counted(made) or 'nothing'}."
        ]
    if missing:
        notes.append(f"Missing: {_counted(missing)}.")
    if extra:
        notes.append(f"Extra{', which is allowed' if allow_extras else ''}: {_counted(extra)}.")
    if (
        trace
        and missing
        and (earlier := Counter(c.name for c in trace.tool_calls) - of_run - extra)
    ):
        notes.append(f"An earlier step called {_counted(earlier)} instead.")
    score = right / total if total else 1.0
    verdict = Score(score, right == total, " ".join(notes), with_reference=True)
    if verdict.passed:
        return verdict
    fault = "unexpected_call" if extra and not allow_extras else "expected_call_missing"
    return replace(
        verdict, fault=fault, subject=next(iter(missing if allow_extras else extra or missing))
    )


def _not_offered(calls: list[ToolCall], case: Case) -> Outcome | None:
    offered = dict.fromkeys(tool.name for tool in case.tools or ())
    if not (unknown := [call for call in calls if call.name not in offered]):
        return None
    names = _names(unknown)
    if case.span and case.span.dropped_attributes:
        return Skipped(
            f"{names} is not among the tools recorded, but the span was truncated; "
            "raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT."
        )
    # Some frameworks offer sub-agents as tools, and their tracers list only the other tools.
    agents = (s.name for s in case.trace.spans if s.kind == "agent") if case.trace else ()
    if {call.name for call in unknown} <= {
        part for name in agents for part in re.split(r"[. ]", name)
    }:
        return Skipped(f"{names} ran as an agent, and the span does not say if it was offered.")
    reason = f"Called {names}, which was not offered; the tools were {listing(offered, 8)}."
    return failure(
        [Finding("not_offered", reason, unknown[0].name)], case, 1 - len(unknown) / len(calls)
    )


def _names(calls: Sequence[ToolCall | Call]) -> str:
    return _counted(Counter(call.name for call in calls))


def _counted(names: Counter[str]) -> str:
    return listing(name if count == 1 else f"{name} ×{count}" for name, count in names.items())
