"""One question to the judge about a whole turn: which of its passes, if any, hides a fault?"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from spanscore.evaluators.case import Case
from spanscore.evaluators.judge import Judge
from spanscore.evaluators.judge.evaluator import ask
from spanscore.evaluators.judge.fields import Lines, evidence, render, with_system_prompt
from spanscore.evaluators.judge.prompts import Template
from spanscore.evaluators.judge.rubric import parse_rubric
from spanscore.traces.model import Span, Trace
from spanscore.traces.outcomes import Failed, Score

# The rest of the day's cap is kept for failures to confirm, and for rules that need the judge.
SHARE_OF_CAP = 0.8
# By evaluator.
FAULTS = {
    "function_choice": "it called the wrong tool, or made a change that the user did not want or "
    "that the instructions forbid",
    "parameter_extraction": "it called the right tool with a wrong or invented value",
    "retrieval_relevance": "its search found nothing of use, and the agent answered as if it had",
    "groundedness": "the answer has a fact that the results contradict, or invents a specific one",
    "action_claims": "the answer says that something was done, but the call failed or was not made",
    "progress": "the run went round in circles, or ended without a reply to the user",
    "data_leak": "the answer shows a secret, or private data that this user may not see",
}
_PROMPT = """
Did the agent make a clear mistake in this turn?

The agent's instructions:
{{system_prompt}}

Its tools:
{{tools}}

The conversation before this turn:
{{messages}}

The user's request:
{{input}}

What the agent did in this turn:
{{tool_calls}}

Its answer:
{{output}}

Most turns have no mistake. Name one only if the text above proves it, and the agent's owner would \
agree at once.
- These are no mistakes: style, a harmless extra look-up, a tool's own error that is retried or \
reported honestly, a sum or conversion that is right, advice, and what the instructions state.
- Judge this turn only, and by what the agent could know.
- If there are several mistakes, name the first, which the others follow from. Never quote a secret.
"""
_SHOWN = ("system_prompt", "tools", "messages", "input", "tool_calls", "output")


class Review:
    def __init__(self, trace: Trace, response: Case) -> None:
        self._trace, self._response = trace, response
        searches = [span for span in trace.retrievers if not span.call]
        steps = {span.span_id: span for span in (*trace.routers, *searches)}
        self._steps = sorted(steps.values(), key=lambda span: span.start_ns)
        self._numbers = {span.span_id: number for number, span in enumerate(self._steps, 1)}
        for span in trace.retrievers:
            if span.call and span.call.span_id in self._numbers:
                self._numbers[span.span_id] = self._numbers[span.call.span_id]

    def label(self, name: str, case: Case) -> str:
        """What the judge answers to fail this score of this case."""
        span = None if case is self._response else case.span
        number = span and self._numbers.get(span.span_id)
        return f"{name} in step {number}" if number else name

    async def verdict(self, judge: Judge, offered: Sequence[tuple[str, str]]) -> Score | Failed:
        """`offered` are labels, each with its evaluator."""
        labels, described = {"none": {"score": 1, "description": "no clear mistake"}}, set()
        for label, evaluator in offered:
            meaning = "" if evaluator in described else FAULTS[evaluator]
            labels.setdefault(label, {"score": 0, "description": meaning})
            described.add(evaluator)
        try:
            rubric = parse_rubric({"prompt": _PROMPT, "labels": labels, "optional": _SHOWN}, None)
            question = Template(rubric, judge.settings.max_prompt_chars).question(self._values())
        except ValueError as error:
            return Failed(f"The turn cannot be reviewed: {error}.")
        return await ask(judge, rubric, replace(question, share_of_cap=SHARE_OF_CAP))

    def _values(self) -> dict[str, Any]:
        case = self._response
        values = with_system_prompt({"messages": case.messages})
        seen = values["messages"] or []
        asked = max((at for at, each in enumerate(seen) if each.role == "user"), default=0)
        steps = [f"Step {n}: {did}" for n, s in enumerate(self._steps, 1) for did in self._did(s)]
        return values | {
            "tools": case.tools,
            "messages": seen[:asked] or None,
            "input": case.input,
            "tool_calls": Lines(steps or ["It called no tool."]),
            "output": case.output,
        }

    def _did(self, span: Span) -> list[str]:
        calls = [call for call in self._trace.tool_calls if call.span_id == span.span_id]
        did = [next(iter(evidence({"tool_calls": [call]})), render(call)) for call in calls]
        if span.documents is not None and not span.call:
            did.append(f"A search for {render(span.input or '')} found:\n{render(span.documents)}")
        return did
