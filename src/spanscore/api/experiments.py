"""Offline runs: stored in batches as they go, and read back."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Base64Bytes, Field, Json, model_validator

from spanscore.api import operation
from spanscore.collector.otlp.to_rows import Redact
from spanscore.comparisons.issues import IssueState, Unchecked
from spanscore.comparisons.records import Record
from spanscore.comparisons.runs import RowStatus
from spanscore.evaluators.lanes import Lane
from spanscore.evaluators.rules import Rule
from spanscore.scoring.derive import score_row
from spanscore.service.experiment_spans import take_spans
from spanscore.service.store import Store
from spanscore.storage import experiments
from spanscore.storage.experiments import ResultRow, RunRow
from spanscore.storage.rows import ScoreRow, trace_key
from spanscore.traces.jsontext import dumps, too_deep
from spanscore.traces.outcomes import Outcome, Source
from spanscore.util.config_types import StrictModel
from spanscore.util.errors import InputError
from spanscore.util.validation import validated

_Id = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
_Count = Annotated[int, Field(ge=0, lt=2**31)]
# The view `spans` splices these into JSON.
_Word = Annotated[str, Field(pattern=r'^[^"\\{,\x00-\x1f]+$')]
_Status = Literal["scored", "skipped", "failed"]


class _Run(StrictModel):
    experiment_id: _Id
    name: str
    group_name: str | None
    status: Literal["running", "interrupted", "finished"]
    started_at: datetime
    planned_rows: _Count
    repeats: _Count
    fingerprint: str
    evaluators: dict[str, list[str]]
    metadata: dict[str, Any]


class _Outcome(StrictModel):
    status: _Status
    explanation: str
    score: float | None = None
    passed: bool | None = None
    label: str | None = None
    fault: str | None = None
    subject: str | None = None
    uncertain: bool = False

    @model_validator(mode="after")
    def _has_its_score(self) -> Self:
        if (self.status == "scored") != (self.score is not None and self.passed is not None):
            raise ValueError("a score and `passed` go with the status scored, and with no other")
        return self


class _DocumentVerdict(StrictModel):
    relevance: float | None
    relevant: bool


class _SpanScore(_Outcome):
    # A script's turn. A client of an earlier release leaves it out.
    trace_id: _Id | None = None
    span_id: str
    name: _Word
    version: str
    source: Source
    with_reference: bool
    metrics: Json[dict[_Word, float]] | None
    documents: Json[list[_DocumentVerdict | None]] | None
    input_tokens: Annotated[int, Field(ge=0, lt=2**63)] | None
    output_tokens: Annotated[int, Field(ge=0, lt=2**63)] | None
    cost: float | None


class _Turn(StrictModel):
    input: Any
    output: Any
    trace_id: _Id


class _Issue(StrictModel):
    issue_id: str
    title: str
    state: IssueState
    reason: Unchecked | None = None


class _Row(StrictModel):
    row_index: _Count
    repeat: _Count
    row_key: str
    trace_id: _Id
    input: Any
    target: Any
    output: Any
    metadata: dict[str, Any]
    status: RowStatus
    error: str | None
    duration_ms: float
    scores: dict[str, _Outcome]
    span_scores: list[_SpanScore]
    truth_key: str | None = None
    messages: list[dict[str, Any]] | None = None
    turns: list[_Turn] | None = None
    issues: list[_Issue] | None = None


class _Batch(StrictModel):
    run: _Run
    rows: list[_Row]
    # An OTLP request, in protobuf.
    spans: Base64Bytes


class _Same(StrictModel):
    name: str
    fingerprint: str


class _Reference(StrictModel):
    run: str


def score_record(trace_id: str, name: str, span_id: str, version: str, outcome: Outcome) -> Any:
    """One of a row's `span_scores`. Its name is a plain word, as it becomes part of a key."""
    word = re.sub(r"\W", "_", name) or "_"
    row = score_row(trace_id, span_id, Rule(word, "response", bool, version, Lane.CUSTOM), outcome)
    return {field: getattr(row, field) for field in _SpanScore.model_fields}


@operation("experiment")
def experiment(store: Store, given: Any) -> object:
    if too_deep(given):
        raise InputError("The batch is nested too deeply.")
    batch = validated(_Batch, given)
    redact = store.intake.redact
    run = batch.run
    heading = RunRow(**dict(run))._replace(
        started_at=run.started_at.isoformat(),
        evaluators=dumps(run.evaluators),
        metadata=dumps(redact(run.metadata)),
    )
    rows = [_result_row(run.experiment_id, row, redact) for row in batch.rows]
    scores = {
        row.trace_id: [
            _score_row(it.trace_id or row.trace_id, it, redact) for it in row.span_scores
        ]
        for row in batch.rows
    }
    take_spans(store, batch.spans)
    store.writer.write(lambda cursor: experiments.save(heading, rows, scores, cursor))
    return {"stored": len(rows)}


@operation("unfinished_experiment")
def unfinished_experiment(store: Store, given: Any) -> Record | None:
    same = validated(_Same, given)
    with store.database.cursor() as cursor:
        found = experiments.find_same_run(cursor, same.name, same.fingerprint)
        run = experiments.read_run(cursor, found) if found else None
    return run if run and run["status"] != "finished" else None


@operation("stored_experiment")
def stored_experiment(store: Store, given: Any) -> Record:
    reference = validated(_Reference, given).run
    with store.database.cursor() as cursor:
        found = experiments.find_run(cursor, reference)
        if found and (run := experiments.read_run(cursor, found)):
            return run
        latest = ", ".join(map(repr, experiments.latest_names(cursor)))
    known = f"The latest are named {latest}." if latest else "None is stored."
    raise InputError(f"There is no run {reference[:200]!r}. {known}")


def _result_row(experiment_id: str, row: _Row, redact: Redact) -> ResultRow:
    scores = {name: _redacted(score, redact) for name, score in row.scores.items()}
    texts = (dumps(redact(value)) for value in (row.input, row.target, row.output, row.metadata))
    turns = [dict(t) | redact({"input": t.input, "output": t.output}) for t in row.turns or ()]
    issues = [dict(issue) | {"title": redact(issue.title)} for issue in row.issues or ()]
    return ResultRow._make(
        (
            *(experiment_id, row.row_index, row.repeat, row.row_key, row.trace_id, *texts),
            *(redact(row.error), row.duration_ms, row.status, dumps(scores), row.truth_key),
            *(dumps(items) if items else None for items in (redact(row.messages), turns, issues)),
        )
    )


def _score_row(trace_id: str, score: _SpanScore, redact: Redact) -> ScoreRow:
    fields = _redacted(score, redact)
    fields |= {key: fields[key] and dumps(fields[key]) for key in ("metrics", "documents")}
    fields["trace_id"] = trace_id
    return ScoreRow(trace_key(trace_id), **fields)


def _redacted(outcome: _Outcome, redact: Redact) -> dict[str, Any]:
    fields = outcome.model_dump()
    return fields | {key: redact(fields[key]) for key in ("explanation", "label", "subject")}
