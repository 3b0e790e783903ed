"""Did the router call the right tools?"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from spanscore.evaluators.calls.conversation import Conversation, read_conversation
from spanscore.evaluators.calls.fitness import gather
from spanscore.evaluators.calls.options import check_choice
from spanscore.evaluators.calls.profiles import profile, with_synonyms
from spanscore.evaluators.calls.reference import Wanted, read_reference
from spanscore.evaluators.calls.request import Request
from spanscore.evaluators.calls.talk import only_chats
from spanscore.evaluators.calls.terms import terms
from spanscore.evaluators.explanations import listing, show
from spanscore.evaluators.runner import Evaluator
from spanscore.traces.model import Message, Span, Tool, ToolCall, Trace
from spanscore.traces.outcomes import Failed, Outcome, Score, Skipped

# Scores this near to one half are close calls.
_DOUBT = 0.25


def function_choice(
    *, extras: Literal["forbid", "allow"] = "forbid", fit: bool = True
) -> Evaluator:
    """`extras` says whether calls beyond the expected ones fail.

    With `fit` off, a call without ground truth only has to be to a tool that was offered.
    """
    check_choice("extras", extras, "forbid", "allow")
    if not isinstance(fit, bool):
        raise ValueError(f"fit must be true or false, not {fit!r}")

    def evaluate(
        tool_calls: list[ToolCall],
        target: Any = None,
        tools: Sequence[Tool] = (),
        messages: list[Message] | None = None,
        input: Any = None,
        output: Any = None,
        span: Span | None = None,
        trace: Trace | None = None,
    ) -> Outcome:
        reference = read_reference(target, trace)
        if isinstance(reference, Failed):
            return reference
        if reference is not None:
            return _against(tool_calls, reference, extras == "allow", trace)
        conversation = read_conversation(messages, input, span, trace) if fit else Conversation()
        if not tools and tool_calls and span and span.kind == "tool":
            return _by_name(tool_calls, conversation, span, trace)
        if not tools:
            return Skipped(
                "The span does not record which tools were offered, and there is no ground truth; "
                "have the tracer record tool definitions, or set spanscore.expected.tool_calls."
            )
        if outcome := _not_offered(tool_calls, tools, span, trace):
            return outcome
        reply = output if isinstance(output, str) else ""
        return _fit(tool_calls, tools, conversation, reply, span, trace)

    return evaluate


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
    return Score(score, right == total, " ".join(notes), with_reference=True)


def _not_offered(
    calls: list[ToolCall], tools: Sequence[Tool], span: Span | None, trace: Trace | None
) -> Outcome | None:
    offered = dict.fromkeys(tool.name for tool in tools)
    unknown = [call.name for call in calls if call.name not in offered]
    if not unknown:
        return None
    names = _counted(Counter(unknown))
    if span and span.dropped_attributes:
        return Skipped(
            f"{names} is not among the tools recorded, but the span was truncated; "
            "raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT."
        )
    # Some frameworks offer sub-agents as tools, and their tracers list only the other tools.
    agents = (s.name for s in trace.spans if s.kind == "agent") if trace else ()
    if set(unknown) <= {part for name in agents for part in re.split(r"[. ]", name)}:
        return Skipped(f"{names} ran as an agent, and the span does not say if it was offered.")
    explanation = f"Called {names}, which was not offered; the tools were {listing(offered, 8)}."
    return Score(1 - len(unknown) / len(calls), False, explanation)


def _by_name(
    calls: list[ToolCall], conversation: Conversation, span: Span, trace: Trace | None
) -> Outcome:
    """A bare name can show that a classifier's choice was wrong, but not that it was right."""
    outcome = _fit(calls, [Tool(call.name) for call in calls], conversation, "", span, trace)
    if isinstance(outcome, Score) and not outcome.passed:
        return replace(outcome, uncertain=True)
    return Skipped(
        f"Only the name of {listing(call.name for call in calls)} is recorded, and it shows no "
        "mistake; set tool.description on the tool's span, or spanscore.expected.tool_calls."
    )


def _fit(
    calls: list[ToolCall],
    tools: Sequence[Tool],
    conversation: Conversation,
    reply: str,
    span: Span | None,
    trace: Trace | None,
) -> Outcome:
    names = _counted(Counter(call.name for call in calls))
    offered = span is None or bool(span.tools)
    did = (
        f"Called {names}, which {'was offered' if offered else 'exists'}"
        if calls
        else "Called nothing"
    )
    if not conversation.request or not conversation.whole:
        if not calls:
            return Skipped("Nothing was called, and the request is not there to say if that fits.")
        return Score(1.0, True, f"{did}; its fit to the request was not checked.", uncertain=True)
    if needless := _needless(conversation, tools, calls):
        said = show(conversation.request)
        explanation = f"Called {needless} for {said}, which asks for nothing; no call was needed."
        return Score(0.25, False, explanation, uncertain=True)
    later = _later_calls(span, trace)
    if not conversation.opening:
        if mistake := _plain_mistake(conversation, tools, calls, later):
            return Score(0.25, False, mistake, uncertain=True)
        explanation = f"{did}, at a later step; nothing in the conversation speaks against that."
        return Score(1.0, True, explanation, uncertain=True)

    request = Request(conversation, tools, offered=offered)
    evidence = gather(request, calls, later, reply, (trace.output or "") if trace else "")
    if not evidence:
        why = "its fit is checked only in English" if calls else "nothing shows that a tool was due"
        return Score(1.0, True, f"{did}; {why}.", uncertain=True)
    worst = min(evidence, key=lambda found: found.score)
    score = round(worst.score, 3)
    if passed := worst.score >= 0.5:
        explanation = (
            f"{did} and fits the request." if calls else f"{did}, and no tool clearly fits."
        )
    else:
        what = worst.call.name if worst.call else "nothing"
        explanation = f"Called {what} for {show(request.text)}, but {'; '.join(worst.reasons)}."
    return Score(score, passed, explanation, uncertain=abs(score - 0.5) < _DOUBT)


def _needless(conversation: Conversation, tools: Sequence[Tool], calls: list[ToolCall]) -> str:
    """The calls that small talk gave no cause for. An agent may load what its prompt points to."""
    if not calls or not only_chats(conversation):
        return ""
    prompt = " ".join(p.text for p in conversation.passages if p.role == "system")
    profiles = {tool.name: profile(tool) for tool in tools if tool.name not in prompt}

    def is_needless(call: ToolCall) -> bool:
        about = profiles.get(call.name)
        if not about or about.housekeeping:
            return False
        values = call.arguments.values() if isinstance(call.arguments, dict) else ()
        prompted = any(len(str(value)) > 2 and str(value) in prompt for value in values)
        return bool(about.action or (call.arguments and not prompted))

    return listing(dict.fromkeys(call.name for call in calls if is_needless(call)))


def _plain_mistake(
    conversation: Conversation, tools: Sequence[Tool], calls: list[ToolCall], later: list[ToolCall]
) -> str | None:
    """A new request names one tool in full, and the router calls one that nobody spoke of."""
    if not calls or conversation.passages[-1].role != "user" or not conversation.english:
        return None
    request = Request(conversation, tools)
    rival = request.rival([*calls, *later])
    if not rival or request.named(rival) < 1:
        return None
    spoken = [p.text[-1000:] for p in conversation.passages if p.role in ("user", "assistant")]
    recent = with_synonyms(terms(" ".join(spoken[-6:])))
    for call in calls:
        about = request.profiles[call.name]
        own = about.subject
        if about.action:
            own = (own | about.asked_by) - request.profiles[rival].subject
        if about.name and not about.open_ended and own.isdisjoint(recent):
            return (
                f"Called {call.name} for {show(request.text)}, but {rival} fits it better "
                f"({listing(request.shared_words(rival))})."
            )
    return None


def _later_calls(span: Span | None, trace: Trace | None) -> list[ToolCall]:
    if span is None or trace is None:
        return []
    ids = [router.span_id for router in trace.routers]
    after = set(ids[ids.index(span.span_id) + 1 :]) if span.span_id in ids else set()
    return [call for call in trace.tool_calls if call.span_id in after]


def _counted(names: Counter[str]) -> str:
    return listing(name if count == 1 else f"{name} ×{count}" for name, count in names.items())
