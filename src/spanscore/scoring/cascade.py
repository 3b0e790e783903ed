"""The second step of a cascade: the judge goes over the verdicts that are stored for a trace.

They were reached in another lane, so this one needs no local model of its own.
"""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from spanscore.evaluators.case import Case
from spanscore.evaluators.cases import Cases
from spanscore.evaluators.judge.cascades import decided, is_doubtful
from spanscore.evaluators.lanes import Deferred, Lane
from spanscore.evaluators.rules import Cascade, Rule
from spanscore.evaluators.runner import is_excused, run
from spanscore.scoring.jobs import Job
from spanscore.scoring.turn_review import FAULTS, Review
from spanscore.storage.rows import CONFIRM, REVIEW, ScoreRow
from spanscore.traces.jsontext import loads
from spanscore.traces.model import Trace
from spanscore.traces.outcomes import DocumentVerdict, Failed, Outcome, Score, Skipped, Source

_PASS = "The judge reviewed the turn, and found no mistake:"


@dataclass
class _Verdict:
    rule: Rule
    cascade: Cascade
    case: Case
    outcome: Outcome
    # Its rule was queued for the judge, or a review has overruled it.
    is_due: bool

    @property
    def is_reviewed(self) -> bool:
        return _is_reviewed(self.rule, self.outcome)


def stage_for(rule: Rule, outcomes: Sequence[Outcome], *, is_open: bool) -> str | None:
    """What the judge has to do, if anything. A turn that is still running is reviewed later."""
    doubtful = list(filter(is_doubtful, outcomes)) if rule.cascade else []
    if any(not (isinstance(outcome, Score) and outcome.passed) for outcome in doubtful):
        return CONFIRM
    # Sure passes wait too, or a monitor would count those that a review then overrules.
    verdicts = [outcome for outcome in outcomes if isinstance(outcome, Score)]
    may_fail = all(it.passed for it in verdicts) and any(_is_reviewed(rule, it) for it in verdicts)
    return REVIEW if (doubtful or may_fail) and not is_open else None


def _is_reviewed(rule: Rule, outcome: Outcome) -> bool:
    """With ground truth, a whole session or the user's own rubric, only the rubric will do."""
    if not rule.cascade or rule.cascade.evaluator not in FAULTS or rule.scope == "conversation":
        return False
    return isinstance(outcome, Score) and outcome.passed and not outcome.with_reference


class SecondOpinion:
    def __init__(
        self, job: Job, due: list[str], rules: Mapping[str, Rule], trace: Trace, cases: Cases
    ) -> None:
        self._due, self._cases = [rules[name] for name in due], cases
        self._review = Review(trace, cases.on("response")[0])
        rows = {
            (row.name, row.span_id, row.version): row
            for row in job.scores
            if row.next_turn in (None, job.trace.next_turn)
        }
        self._verdicts: list[_Verdict] = []
        for rule in rules.values():
            own = cases.on(rule.scope) if rule.cascade else []
            keys = [(rule.name, c.span.span_id if c.span else "", rule.version) for c in own]
            if rule.cascade and all(key in rows for key in keys):
                self._verdicts += [
                    _Verdict(rule, rule.cascade, case, _outcome_of(rows[key]), rule.name in due)
                    for case, key in zip(own, keys, strict=True)
                ]

    async def outcomes(self) -> list[tuple[Rule, list[Case], list[Outcome | Deferred]]]:
        """A rule whose stored verdicts are out of date starts again in the model lane."""
        doubtful = [it for it in self._verdicts if it.is_due and is_doubtful(it.outcome)]
        unsure = [it for it in doubtful if it.is_reviewed]
        passes = [it for it in self._verdicts if it.is_reviewed]
        await asyncio.gather(*(_confirm(it) for it in doubtful if not it.is_reviewed))
        # A turn that already shows a fault gains little, and one fault should fail one score.
        if unsure and not unsure[0].case.is_open and not any(map(_shows_fault, self._verdicts)):
            await self._review_passes(passes, unsure)
        changed = {r.name: r for r in (*self._due, *(it.rule for it in passes if it.is_due))}
        found = []
        for rule in changed.values():
            own: list[Outcome | Deferred] = [it.outcome for it in self._verdicts if it.rule is rule]
            found.append((rule, self._cases.on(rule.scope), own or [Deferred(Lane.MODEL)]))
        return found

    async def _review_passes(self, passes: list[_Verdict], unsure: list[_Verdict]) -> None:
        """The judge may fail any pass, since the fault is seldom where the doubt was."""
        labels = [self._review.label(it.rule.name, it.case) for it in passes]
        offered = zip(labels, (it.cascade.evaluator or "" for it in passes), strict=True)
        second = await self._review.verdict(unsure[0].cascade.judge, list(offered))
        if isinstance(second, Score) and not second.passed:
            named = passes[labels.index(second.label or "")]
            calls = named.case.tool_calls if named.rule.scope == "router" else None
            named.outcome = replace(second, label="fail", subject=calls[0].name if calls else None)
            named.is_due = True
            return
        for it in unsure:
            it.outcome = _upheld(it.outcome, second)
            # The call is billed once.
            second = replace(second, usage=None)


async def _confirm(it: _Verdict) -> None:
    it.outcome = decided(it.outcome, await run(it.cascade.rubric, it.rule.applied_to(it.case)))


def _outcome_of(row: ScoreRow) -> Outcome:
    """What it cost is left out, since storage carries that over."""
    source: Source = "llm" if row.source == "llm" else "code"
    if row.status == "failed":
        return Failed(row.explanation, source)
    if row.status == "skipped":
        return Skipped(row.explanation, source, row.uncertain)
    documents = [each and DocumentVerdict(**each) for each in loads(row.documents or "[]")]
    return Score(
        row.score or 0.0,
        bool(row.passed),
        row.explanation,
        row.label,
        row.with_reference,
        source,
        loads(row.metrics or "{}"),
        documents,
        uncertain=row.uncertain,
        fault=row.fault,
        subject=row.subject,
    )


def _upheld(first: Outcome, second: Score | Failed) -> Outcome:
    if isinstance(first, Score) and isinstance(second, Score):
        second = replace(second, label="pass", explanation=f"{_PASS} {second.explanation}")
        # A search keeps its precision, and the verdicts on its documents.
        if first.documents:
            return replace(
                second, score=first.score, metrics=first.metrics, documents=first.documents
            )
    return decided(first, second)


def _shows_fault(it: _Verdict) -> bool:
    outcome = it.outcome
    is_faulty = isinstance(outcome, Score) and (not outcome.passed or is_excused(outcome))
    return is_faulty and it.cascade.evaluator in FAULTS
