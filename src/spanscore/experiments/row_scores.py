"""Scores one row: its output, and the spans of its trace."""

import asyncio
from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple

from spanscore.comparisons.runs import NO_OUTPUT
from spanscore.evaluators.case import Case
from spanscore.evaluators.cases import Cases
from spanscore.evaluators.explanations import listing
from spanscore.evaluators.runner import run
from spanscore.experiments.answers import for_builtin
from spanscore.experiments.invoke import Caller, cause
from spanscore.experiments.plan import Task
from spanscore.experiments.scorers import Scorer
from spanscore.experiments.spans.row_trace import RowTrace
from spanscore.traces.model import Trace
from spanscore.traces.outcomes import Failed, Outcome, Score, Skipped
from spanscore.traces.tool_kinds import ToolKinds

_UNTRACED = "The agent emitted no spans. If it calls tools or searches, trace it."
_GAPS = {
    "input": "The row's data is None.",
    "output": NO_OUTPUT,
    "target": "The row has no target.",
    "next_messages": "The row has no next_messages, and no column next_message.",
}
_NO_SPAN = {"tool": "No tool ran.", "retriever": "The trace has no retriever span."}


class RowScores(NamedTuple):
    """An outcome on one span."""

    name: str
    span_id: str
    version: str
    outcome: Outcome


class RowScorer:
    def __init__(
        self, scorers: list[Scorer], tools: ToolKinds, caller: Caller, seconds: float | None
    ) -> None:
        self._scorers, self._caller, self._seconds = scorers, caller, seconds
        self._tools = tools
        # The names of each evaluator's scores, as they come to be known.
        self.names: dict[str, list[str]] = {scorer.name: [] for scorer in scorers}

    def failure(self, trace: RowTrace, error: str) -> list[RowScores]:
        return [RowScores(s.name, trace.root_id, s.version, Failed(error)) for s in self._scorers]

    async def score(self, task: Task, output: Any, trace: RowTrace) -> list[RowScores]:
        try:
            cases = _RowCases(task, output, trace.assembled(self._tools))
            wanted = [(scorer, case) for scorer in self._scorers for case in cases.of(scorer)]
        except Exception as error:
            return self.failure(trace, f"The trace could not be read: {cause(error)}")
        with trace.evaluating():
            results = await asyncio.gather(*(self._run(*item) for item in wanted))
        verdicts = []
        for (scorer, case), result in zip(wanted, results, strict=True):
            span_id = case.span.span_id if isinstance(case, Case) and case.span else trace.root_id
            for name, outcome in self._named(scorer.name, result).items():
                if scorer.scope == "router" and not cases.is_traced:
                    outcome = _with_hint(outcome)
                verdicts.append(RowScores(name, span_id, scorer.version, outcome))
        return verdicts

    async def _run(self, scorer: Scorer, case: Case | Outcome) -> Outcome | dict[str, Outcome]:
        if not isinstance(case, Case):
            return case
        case = replace(case, ignored_faults=scorer.ignored_faults)
        if scorer.own:
            return await scorer.own(case, self._caller, self._seconds)
        return await run(scorer.evaluator, case)

    def _named(self, owner: str, result: Outcome | dict[str, Outcome]) -> dict[str, Outcome]:
        if isinstance(result, Skipped | Failed):
            return {owner: result}
        named = {}
        for name, outcome in (result if isinstance(result, dict) else {owner: result}).items():
            others = (other for other in self.names.items() if other[0] != owner)
            if any(name == other or name in its for other, its in others):
                name = f"{owner}.{name}"
            if name not in self.names[owner]:
                self.names[owner].append(name)
            named[name] = outcome
        return named


def row_outcomes(verdicts: list[RowScores]) -> dict[str, Outcome]:
    """A row is as good as its worst span: a sure failure is worst, and a sure pass best."""
    by_name = defaultdict(list)
    for verdict in verdicts:
        by_name[verdict.name].append(verdict.outcome)
    return {name: min(outcomes, key=_rank) for name, outcomes in by_name.items()}


def _rank(outcome: Outcome) -> tuple[float, ...]:
    if isinstance(outcome, Score):
        return 1, outcome.passed, outcome.passed != outcome.uncertain, outcome.score
    return (0,) if isinstance(outcome, Failed) else (2,)


def _with_hint(outcome: Outcome) -> Outcome:
    if isinstance(outcome, Score) and not outcome.passed:
        return replace(outcome, explanation=f"{outcome.explanation} {_UNTRACED}")
    return outcome


class _RowCases:
    def __init__(self, task: Task, output: Any, trace: Trace) -> None:
        self._task, self._output, self._trace = task, output, trace
        self._trace.next_messages = task.next_messages
        self._cases = Cases(self._trace)
        self.is_traced = len(self._trace.spans) > 1
        # Without spans, it is only against expected calls that silence can mean "no call".
        self._shows_calls = self.is_traced or self._trace.expected.tool_calls is not None

    def of(self, scorer: Scorer) -> list[Case | Outcome]:
        if scorer.scope in ("response", "conversation"):
            return [self._response(scorer)]
        unsearched = self.is_traced and not self._trace.retrievers
        if scorer.scope == "retriever" and unsearched and (ids := self._trace.expected.documents):
            said = f"Expected the documents {listing(ids)}, but the trace has no retriever span."
            return [Score(0.0, False, said, "fail", with_reference=True)]
        if self._shows_calls and (cases := self._cases.on(scorer.scope)):
            return list(cases)
        return [Skipped(_NO_SPAN[scorer.scope] if self.is_traced else _UNTRACED)]

    def _response(self, scorer: Scorer) -> Case:
        """The row's own values stand in for the text that a trace would have."""
        [case] = self._cases.on(scorer.scope)
        target = case.target if self._task.target is None else self._task.target
        output = self._output
        if not scorer.own:
            output, target = for_builtin(output, target, weighs_answer=scorer.weighs_answer)
        case = replace(
            case, input=self._task.data, output=output, target=target, gaps=case.gaps | _GAPS
        )
        if not self._shows_calls:
            case.tool_calls, case.gaps["tool_calls"] = None, _UNTRACED
        return case
