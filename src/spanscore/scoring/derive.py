"""From a trace and its outcomes to the rows that are stored."""

from collections import Counter
from collections.abc import Mapping
from time import time
from typing import Any, get_args

import orjson

from spanscore.evaluators.cases import Cases
from spanscore.evaluators.rules import Rule
from spanscore.scoring.carried_results import carried_rows
from spanscore.scoring.imported_results import restored_rows
from spanscore.scoring.stored_traces import origin_in
from spanscore.storage.read_back import StoredSpan, StoredTrace
from spanscore.storage.rows import (
    DocumentRow,
    ModelCallRow,
    Results,
    ScoreRow,
    ToolCallRow,
    TraceRow,
    trace_key,
)
from spanscore.traces.assembly import is_judges_own
from spanscore.traces.gaps import NO_ROOT, is_agent_trace, notes_on
from spanscore.traces.history import key_of
from spanscore.traces.jsontext import as_text, dumps, well_formed
from spanscore.traces.model import Span, Trace
from spanscore.traces.outcomes import Failed, Outcome, Skipped, Source
from spanscore.traces.times import listed_extent
from spanscore.traces.turns import answer_key, question_keys
from spanscore.util.secret_patterns import without_keys

_MAX_EXPLANATION = 4000


def top_span(stored: StoredTrace) -> StoredSpan:
    return min(stored.spans, key=lambda span: (bool(span.parent_span_id), span.start_ns))


def bare_row(stored: StoredTrace, root: Span | StoredSpan, trace: Trace | None = None) -> TraceRow:
    """What can be said even of a trace that cannot be read."""
    start_ns, end_ns, notes = listed_extent(stored.spans, int((stored.arrived_at or time()) * 1e9))
    return TraceRow(
        trace_key(stored.trace_id),
        stored.trace_id,
        stored.first_seq,
        stored.revision,
        root.span_id,
        complete=stored.has_root,
        name=root.name,
        service=root.service,
        start_ns=start_ns,
        end_ns=end_ns,
        span_count=stored.span_count,
        status=root.status,
        notes=orjson.dumps(notes),
        arrived_at=stored.arrived_at,
        **origin_in(stored, trace, root)._asdict(),
    )


def trace_rows(
    stored: StoredTrace, trace: Trace, cases: Cases, versions: Mapping[str, str]
) -> Results:
    """`versions` are those of our own rules, by name."""
    bare = bare_row(stored, trace.root, trace)
    ids = bare.trace_key, bare.trace_id
    partners = cases.expected_names()
    notes = orjson.loads(bare.notes) + ([] if bare.complete else [NO_ROOT])
    expected, billed = trace.expected, _model_calls(trace, *ids)
    row = bare._replace(
        listed=not is_judges_own(trace),
        conventions=orjson.dumps(sorted({s.convention for s in trace.spans if s.convention})),
        notes=orjson.dumps(notes_on(trace) + notes),
        is_open=stored.is_open and is_agent_trace(trace),
        session_id=trace.session_id,
        question_key=key_of(trace),
        input=trace.input,
        output=trace.output,
        input_tokens=trace.input_tokens,
        output_tokens=trace.output_tokens,
        cost=trace.cost,
        call_count=len(trace.tool_calls),
        experiment_id=trace.experiment_id,
        tool_choices=orjson.dumps([] if stored.is_open else _tool_choices(trace, partners)),
        models=orjson.dumps(_models(trace)),
        tool_errors=sum(call.error is not None for call in trace.tool_calls),
        expected_answer=None if expected.answer is None else as_text(expected.answer),
        expected_tool_calls=_text(expected.tool_calls),
        expected_documents=_text(expected.documents),
    )
    if row.listed and (asked := question_keys(trace)) is not None:
        row = row._replace(question_keys=asked, answer_key=answer_key(trace.output))
    results = Results(traces=[row], model_calls=billed)
    offered = {span.span_id: [tool.name for tool in span.tools] for span in trace.routers}
    took = {id(run.call): max(0, run.end_ns - run.start_ns) / 1e6 for run in trace.tool_runs}
    calls = zip(trace.tool_calls, partners, strict=True)
    results.tool_calls = [
        ToolCallRow(
            *ids,
            call.span_id or "",
            position,
            call.name,
            call.id,
            _text(call.arguments),
            orjson.dumps(offered[call.span_id or ""]),
            _text(call.result),
            call.error,
            expected_name,
            took.get(id(call)),
        )
        for position, (call, expected_name) in enumerate(calls, 1)
    ]
    results.documents = [
        DocumentRow(*ids, span.span_id, rank, document.id, document.content, document.score)
        for span in trace.retrievers
        for rank, document in enumerate(span.documents or (), 1)
    ]
    results.reports = carried_rows(stored, trace, versions)
    results.restored = restored_rows(stored, trace, versions)
    return results


def _models(trace: Trace) -> list[str]:
    """In order of first use. Some tracers name the model only on the agent's span."""
    calls = trace.model_calls or [span for span in trace.spans if span.kind == "agent"]
    return list(dict.fromkeys(call.model for call in calls if call.model))


def _model_calls(trace: Trace, key: int, trace_id: str) -> list[ModelCallRow]:
    """A span that gives a run's total has its tokens only if no call has any."""

    def tokens(span: Span) -> int | None:
        counts = [n for n in (span.input_tokens, span.output_tokens) if n is not None]
        return min(sum(counts), 2**63 - 1) if counts else None

    called = {call.span_id for call in trace.model_calls}
    by_call = any(map(tokens, trace.model_calls))
    models = _models(trace)
    sole_model = models[0] if len(models) == 1 else None
    return [
        ModelCallRow(
            key,
            trace_id,
            span.span_id,
            span.model or (None if span.kind == "embedding" else sole_model),
            None if by_call and span.kind not in ("llm", "embedding") else tokens(span),
            span.cost,
        )
        for span in trace.spans
        if span.span_id in called or span.cost is not None
    ]


def _tool_choices(trace: Trace, partners: list[str | None]) -> list[tuple[str | None, str]]:
    """Distinct pairs of tool expected and tool chosen. "" is no call, and None is unknown."""
    chosen, expected = [call.name for call in trace.tool_calls], trace.expected.tool_calls
    if expected is None:
        return [(None, name) for name in dict.fromkeys(chosen)]
    missed = Counter(call["name"] for call in expected) - Counter(filter(None, partners))
    pairs = [(partner or "", name) for partner, name in zip(partners, chosen, strict=True)]
    return list(dict.fromkeys([*pairs, *((name, "") for name in missed)])) or [("", "")]


def score_row(trace_id: str, span_id: str, rule: Rule, outcome: Outcome) -> ScoreRow:
    """Users' outcomes may hold anything, and one row that cannot be written would stop a lane."""
    try:
        return _score_row(trace_id, span_id, rule, outcome)
    except Exception as error:
        malformed = Failed(f"The evaluator's result is malformed: {type(error).__name__}: {error}")
        return _score_row(trace_id, span_id, rule, malformed)


def _score_row(trace_id: str, span_id: str, rule: Rule, outcome: Outcome) -> ScoreRow:
    if outcome.source not in get_args(Source):
        raise ValueError(f"the source {outcome.source!r} is not one of {get_args(Source)}")
    ids = trace_key(trace_id), trace_id, span_id, rule.name, rule.version
    if isinstance(outcome, Skipped):
        row = ScoreRow(*ids, "skipped", outcome.source, _sentence(outcome.reason))
        return row._replace(uncertain=bool(outcome.uncertain))
    if isinstance(outcome, Failed):
        row = ScoreRow(*ids, "failed", outcome.source, _sentence(without_keys(outcome.error)))
    else:
        metrics = {str(k): float(v) for k, v in outcome.metrics.items() if str(k).isidentifier()}
        verdicts = [
            verdict and {"relevance": float(verdict.relevance), "relevant": bool(verdict.relevant)}
            for verdict in outcome.documents
        ]
        row = ScoreRow(
            *ids,
            "scored",
            outcome.source,
            _sentence(outcome.explanation),
            outcome.score,
            outcome.passed,
            _sentence(outcome.label),
            bool(outcome.with_reference),
            _text(metrics or None),
            _text(verdicts or None),
            fault=outcome.fault,
            subject=outcome.subject and _sentence(outcome.subject),
            uncertain=outcome.uncertain,
        )
    if not outcome.usage:
        return row
    tokens_in, tokens_out, cost = outcome.usage
    return row._replace(
        input_tokens=_tokens(tokens_in),
        output_tokens=_tokens(tokens_out),
        cost=None if cost is None else float(cost),
    )


def _tokens(count: int) -> int:
    if not 0 <= count < 2**63:
        raise ValueError(f"{count} is no count of tokens")
    return int(count)


def _text(value: Any) -> str | None:
    return None if value is None else dumps(value)


def _sentence(text: object) -> str:
    return well_formed(str(text)[:_MAX_EXPLANATION])
