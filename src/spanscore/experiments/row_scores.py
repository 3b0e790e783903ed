"""Scores one row: its output, and the spans of its trace."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from spanscore.comparisons.runs import NO_OUTPUT
from spanscore.evaluators.case import Case
from spanscore.evaluators.cases import Cases
from spanscore.evaluators.explanations import listing
from spanscore.evaluators.runner import run
from spanscore.experiments.answers import for_builtin
from spanscore.experiments.attempts import Attempt
from spanscore.experiments.invoke import Caller, cause
from spanscore.experiments.plan import Task
from spanscore.experiments.scorers import Scorer
from spanscore.experiments.sessions import Session
from spanscore.experiments.spans.row_trace import RowTrace
from spanscore.traces.history import history
from spanscore.traces.model import EarlierTurn, Message, Trace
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

    trace_id: str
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
        return [
            RowScores(trace.trace_id, scorer.name, trace.root_id, scorer.version, Failed(error))
            for scorer in self._scorers
        ]

    async def score(self, session: Session) -> tuple[list[RowScores], list[Trace]]:
        """With the traces that were scored: none if a turn failed."""
        attempts, last = session.attempts, session.attempts[-1]
        if last.error:
            return self.failure(last.trace, last.error), []
        try:
            traces = [attempt.trace.assembled(self._tools) for attempt in attempts]
            _link(traces, session.task)
            turns = [_TurnCases(*each) for each in zip(attempts, traces, strict=True)]
            wanted = [
                [
                    (scorer, case)
                    for scorer in self._scorers
                    if scorer.scope != "conversation" or turn is turns[-1]
                    for case in turn.of(scorer)
                ]
                for turn in turns
            ]
        except Exception as error:
            return self.failure(last.trace, f"The trace could not be read: {cause(error)}"), []
        verdicts = []
        for attempt, turn, work in zip(attempts, turns, wanted, strict=True):
            verdicts += await self._score_turn(attempt.trace, work, is_traced=turn.is_traced)
        return verdicts, traces

    async def _score_turn(
        self, trace: RowTrace, wanted: list[tuple[Scorer, Case | Outcome]], *, is_traced: bool
    ) -> list[RowScores]:
        with trace.evaluating():
            results = await asyncio.gather(*(self._run(*item) for item in wanted))
        verdicts = []
        for (scorer, case), result in zip(wanted, results, strict=True):
            span_id = case.span.span_id if isinstance(case, Case) and case.span else trace.root_id
            for name, outcome in self._named(scorer.name, result).items():
                if scorer.scope == "router" and not is_traced:
                    outcome = _with_hint(outcome)
                verdicts.append(RowScores(trace.trace_id, name, span_id, scorer.version, outcome))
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


def row_outcomes(verdicts: list[RowScores], turns: Mapping[str, int]) -> dict[str, Outcome]:
    """A row is as good as its worst span: a sure failure is worst, and a sure pass best.

    `turns` numbers the traces of a script.
    """
    by_name = defaultdict(list)
    for verdict in verdicts:
        by_name[verdict.name].append(verdict)
    worst = (min(its, key=lambda verdict: _rank(verdict.outcome)) for its in by_name.values())
    return {it.name: _in_turn(it.outcome, turns.get(it.trace_id)) for it in worst}


def _rank(outcome: Outcome) -> tuple[float, ...]:
    if isinstance(outcome, Score):
        return 1, outcome.passed, outcome.passed != outcome.uncertain, outcome.score
    if isinstance(outcome, Failed):
        return (0,)
    # Another turn's pass must not hide a turn that had no answer, or lacked its model.
    return (1, 0.5) if outcome.retry or outcome.reason == NO_OUTPUT else (2,)


def _in_turn(outcome: Outcome, number: int | None) -> Outcome:
    if number and isinstance(outcome, Failed):
        return replace(outcome, error=f"Turn {number}: {outcome.error}")
    if number and isinstance(outcome, Score) and not outcome.passed:
        return replace(outcome, explanation=f"Turn {number}: {outcome.explanation}")
    return outcome


def _link(traces: list[Trace], task: Task) -> None:
    """Gives each turn its next one, and the last turn all the earlier ones."""
    for trace, later in pairwise(traces):
        said = (("user", later.input), ("assistant", later.output))
        trace.next_messages = [Message(role, text) for role, text in said if text is not None]
    traces[-1].next_messages = task.next_messages
    traces[-1].earlier_turns = [EarlierTurn(t.input, t.output, t.tool_calls) for t in traces[:-1]]


def _with_hint(outcome: Outcome) -> Outcome:
    if isinstance(outcome, Score) and not outcome.passed:
        return replace(outcome, explanation=f"{outcome.explanation} {_UNTRACED}")
    return outcome


class _TurnCases:
    def __init__(self, attempt: Attempt, trace: Trace) -> None:
        self._turn, self._output, self._trace = attempt.turn, attempt.output, trace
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
        target = case.target if self._turn.target is None else self._turn.target
        output = self._output
        if not scorer.own:
            output, target = for_builtin(output, target, weighs_answer=scorer.weighs_answer)
        # A conversation's input is its first question.
        is_later = self._trace.earlier_turns or history(self._trace)
        asked = case.input if is_later and scorer.scope == "conversation" else self._turn.data
        case = replace(case, input=asked, output=output, target=target, gaps=case.gaps | _GAPS)
        if not self._shows_calls:
            case.tool_calls, case.gaps["tool_calls"] = None, _UNTRACED
        return case
