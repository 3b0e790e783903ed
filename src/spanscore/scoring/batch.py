"""A worker's handling of one batch: read the traces, then score them together."""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from spanscore.evaluators.case import Case
from spanscore.evaluators.cases import Cases
from spanscore.evaluators.lanes import Deferred, Lane
from spanscore.evaluators.rules import Rule
from spanscore.evaluators.runner import run
from spanscore.learning.evaluator import with_model
from spanscore.scoring import derive
from spanscore.scoring.cascade import SecondOpinion, stage_for
from spanscore.scoring.fair_queue import in_turns
from spanscore.scoring.jobs import READING, Job
from spanscore.scoring.stored_traces import add_context, read_trace, resources_of
from spanscore.scoring.time_limit import TimeLimit
from spanscore.storage.read_back import QuestionContext, StoredTrace
from spanscore.storage.rows import NotedTurnRow, PendingRow, Results, ScoreRow, trace_key
from spanscore.storage.trace_sizes import TOO_LARGE, TooLarge
from spanscore.traces.assembly import is_judges_own
from spanscore.traces.gaps import is_agent_trace
from spanscore.traces.history import key_of
from spanscore.traces.jsontext import dumps, loads, well_formed
from spanscore.traces.model import Trace
from spanscore.traces.outcomes import Failed, Outcome, Skipped
from spanscore.traces.tool_kinds import ToolKinds
from spanscore.traces.transcripts import NO_CONVERSATION, SESSION_TURNS

# What one evaluator may spend on one trace in the quick lane, before it is moved to the last.
_QUICK_SECONDS = 1.0


@dataclass(slots=True)
class _Evaluation:
    """One evaluator's work on one trace, which is kept or deferred as a whole."""

    job: int
    rule: Rule
    cases: list[Case]
    outcomes: list[Outcome | Deferred]
    seconds: float = 0
    deferred: Deferred | None = None
    # The judge has been over its outcomes.
    is_final: bool = False


class JobBatch:
    def __init__(
        self,
        jobs: list[Job],
        rules: dict[str, Rule],
        tools: ToolKinds,
        lane: Lane,
        time_limit: TimeLimit,
    ) -> None:
        self._jobs = {job.number: job for job in jobs}
        self._rules, self._lane, self._time_limit = rules, lane, time_limit
        self._tools = tools
        self._versions = {name: rule.version for name, rule in rules.items()}
        self._traces: dict[int, Trace] = {}
        self._second_opinions: dict[int, SecondOpinion] = {}
        self._results = Results()

    def read(self) -> dict[str, str]:
        """Returns each trace's question key, so that the collector can look up its context."""
        for number, job in self._jobs.items():
            self._begin_reading(job)
            if job.trace.oversized:
                self._give_up(job, Skipped(TOO_LARGE))
            elif READING in job.blamed:
                self._give_up(job, _unread(job.blamed[READING]))
            else:
                try:
                    self._traces[number] = read_trace(job.trace, self._tools)
                except TooLarge:
                    job.trace.oversized = True
                    self._give_up(job, Skipped(TOO_LARGE))
                except Exception as error:
                    self._give_up(job, _unread(f"{type(error).__name__}: {error}"))
        return {t.trace_id: key for t in self._traces.values() if (key := key_of(t))}

    async def score(self, contexts: dict[str, QuestionContext]) -> Results:
        evaluations = []
        for number, trace in self._traces.items():
            self._begin_reading(self._jobs[number])
            try:
                evaluations += self._prepare(number, trace, contexts.get(trace.trace_id))
            except Exception as error:
                self._give_up(self._jobs[number], _unread(f"{type(error).__name__}: {error}"))
        work = [(evaluation, case) for evaluation in evaluations for case in evaluation.cases]
        # Nothing waits in the quick lane, and a task for each case would double its cost.
        if self._lane is Lane.QUICK or any(job.stepwise for job in self._jobs.values()):
            outcomes = [await self._run(*item) for item in work]
        else:
            outcomes = await in_turns(partial(self._run, *item) for item in work)
        for (evaluation, _), outcome in zip(work, outcomes, strict=True):
            evaluation.outcomes.append(outcome)
        for number, opinion in self._second_opinions.items():
            self._time_limit.begin(number, READING)
            found = await opinion.outcomes()
            evaluations += [_Evaluation(number, *each, is_final=True) for each in found]
        for evaluation in evaluations:
            self._time_limit.begin(evaluation.job, evaluation.rule.name)
            self._record(evaluation)
        return self._results

    def _begin_reading(self, job: Job) -> None:
        """The time limit is meant for an evaluator, and a large trace takes longer to read."""
        self._time_limit.begin(job.number, READING, max(1, job.trace.scale / 4))

    def _prepare(
        self, number: int, trace: Trace, known: QuestionContext | None
    ) -> list[_Evaluation]:
        job = self._jobs[number]
        if known:
            add_context(trace, job.trace, known)
        cases = Cases(trace, job.trace.next_turn, is_open=job.trace.is_open)
        is_live = is_agent_trace(trace) and not is_judges_own(trace) and not trace.experiment_id
        resources = partial(resources_of, job.trace)
        named = (
            with_model(self._rules[name], job.learned.get(name)) for name in job.names if is_live
        )
        rules = [r for r in named if r.selection.takes(trace, resources, by_session=_is_whole(r))]
        if self._lane is not Lane.QUICK and not job.trace.is_latest_turn:
            rules = [rule for rule in rules if not _is_whole(rule)]
        if self._lane is Lane.QUICK:
            self._results.extend(rows := derive.trace_rows(job.trace, trace, cases, self._versions))
            imported = {result.name for result in rows.restored if result.computed}
            rules = [rule for rule in rules if rule.name not in imported]
            if session_id := trace.session_id:
                # An export holds a session's score on its last turn alone.
                self._note_turn(job, session_id, [] if imported else filter(_is_whole, rules))
                rules = [rule for rule in rules if not _is_whole(rule)]
        staged = {row.name for row in job.pending if row.stage}
        if due := [rule.name for rule in rules if rule.name in staged]:
            self._second_opinions[number] = SecondOpinion(job, due, self._rules, trace, cases)
        return [_Evaluation(number, r, cases.on(r.scope), []) for r in rules if r.name not in due]

    def _note_turn(self, job: Job, session_id: str, rules: Iterable[Rule]) -> None:
        trace_id, revision = job.trace.trace_id, job.trace.revision
        self._results.noted_turns += [
            NotedTurnRow(trace_key(trace_id), trace_id, r.name, session_id, revision, time.time())
            for r in rules
        ]

    async def _run(self, evaluation: _Evaluation, case: Case) -> Outcome | Deferred:
        rule = evaluation.rule
        if _is_whole(rule) and not self._traces[evaluation.job].session_id:
            return Skipped(NO_CONVERSATION)
        if rule.lane > self._lane:
            return Deferred(rule.lane)
        if evaluation.deferred:
            return evaluation.deferred
        job = self._jobs[evaluation.job]
        if error := job.blamed.get(rule.name):
            return Failed(f"The evaluator {error}.")
        if self._lane is Lane.QUICK and evaluation.seconds > _QUICK_SECONDS * job.trace.scale:
            return Deferred(Lane.CUSTOM)
        step = self._step(evaluation, case)
        try:
            return await (self._time_limit.limited(step) if rule.lane is Lane.CUSTOM else step)
        except TimeoutError as error:
            return Failed(f"TimeoutError: {error}")

    async def _step(self, evaluation: _Evaluation, case: Case) -> Outcome | Deferred:
        self._time_limit.begin(evaluation.job, evaluation.rule.name)
        began = time.monotonic()
        try:
            return await run(evaluation.rule.evaluator, evaluation.rule.applied_to(case))
        except Deferred as deferred:
            # Its traceback would keep the evaluator's frames until the batch ends.
            evaluation.deferred = Deferred(deferred.lane)
            return evaluation.deferred
        except asyncio.CancelledError:
            return Failed("The evaluator was cancelled.")
        finally:
            evaluation.seconds += time.monotonic() - began

    def _record(self, evaluation: _Evaluation) -> None:
        stored, rule = self._jobs[evaluation.job].trace, evaluation.rule
        pending = PendingRow(
            trace_key(stored.trace_id),
            stored.trace_id,
            rule.name,
            self._lane,
            stored.first_seq,
            stored.revision,
        )
        outcomes = [o for o in evaluation.outcomes if not isinstance(o, Deferred)]
        if lanes := [o.lane for o in evaluation.outcomes if isinstance(o, Deferred)]:
            self._results.pending.append(pending._replace(lane=max(lanes)))
            return
        stage = stage_for(rule, outcomes, is_open=stored.is_open)
        if self._lane is not Lane.QUICK and any(outcome.retry for outcome in outcomes):
            stage = stage if evaluation.is_final else None
            self._results.pending.append(pending._replace(parked_at=time.time(), stage=stage))
        elif stage and not evaluation.is_final:
            self._results.pending.append(pending._replace(lane=Lane.JUDGE, stage=stage))
        in_session = rule.reads_next_turn and self._traces[evaluation.job].session_id
        for case, outcome in zip(evaluation.cases, outcomes, strict=True):
            span_id = case.span.span_id if case.span else ""
            row = derive.score_row(stored.trace_id, span_id, rule, outcome)
            if _is_whole(rule) and self._traces[evaluation.job].session_id:
                row = _of_session(row, stored)
            self._results.scores.append(
                row._replace(next_turn=stored.next_turn) if in_session else row
            )

    def _give_up(self, job: Job, outcome: Skipped | Failed) -> None:
        """The trace is still listed, and each evaluator says why it has no score."""
        root = derive.top_span(job.trace)
        if self._lane is Lane.QUICK:
            reason = outcome.reason if isinstance(outcome, Skipped) else outcome.error
            self._results.traces.append(derive.bare_row(job.trace, root)._replace(error=reason))
        self._results.scores += [
            derive.score_row(job.trace.trace_id, root.span_id, self._rules[name], outcome)
            for name in job.names
        ]


def _is_whole(rule: Rule) -> bool:
    return rule.scope == "conversation"


def _of_session(row: ScoreRow, stored: StoredTrace) -> ScoreRow:
    turns = stored.turns_left_out + len(stored.earlier_turns) + 1
    return row._replace(
        metrics=dumps(loads(row.metrics or "{}") | {SESSION_TURNS: turns}),
        # What was not read might have changed the verdict.
        uncertain=row.uncertain or (row.status == "scored" and stored.is_session_cut),
    )


def _unread(error: str) -> Failed:
    return Failed(well_formed(f"The trace could not be read: {error[:500]}"))
