"""One trace, from the moment that its first span is stored."""

import logging
import re
from collections.abc import Mapping
from dataclasses import replace
from time import time_ns
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Cursor
from starlette.responses import Response

from spanscore.collector.http_replies import Refusal
from spanscore.dashboard.filters import Filters
from spanscore.dashboard.handlers import PageRequest
from spanscore.dashboard.labels import reviewer_cookie
from spanscore.dashboard.traces.calls import compared_calls
from spanscore.dashboard.traces.ground_truth import calls_as_truth, fields_of
from spanscore.dashboard.traces.timeline import timeline
from spanscore.scoring.stored_traces import PortableTrace, spans_of
from spanscore.storage.dashboard import trace_detail, trace_lists
from spanscore.storage.dashboard.trace_detail import ShownResult, TraceState
from spanscore.storage.read_back import StoredTrace
from spanscore.storage.scoring import work
from spanscore.storage.trace_filter import TraceFilter, time_at
from spanscore.traces.expected import question_key
from spanscore.traces.jsontext import loads
from spanscore.traces.model import Trace
from spanscore.traces.times import extent
from spanscore.traces.tool_kinds import ToolKinds
from spanscore.traces.tree import Tree

log = logging.getLogger(__name__)

# Beyond these, a span's details are fetched when it is opened.
_DETAILED_SPANS = 40
_DETAILED_BYTES = 300_000
_TURNS_SHOWN = 12


class Opened(NamedTuple):
    stored: StoredTrace
    trace: Trace
    # None until the trace has been assembled.
    standing: TraceState | None


class Refused(NamedTuple):
    """A form that comes back as it was filled in."""

    form: str
    error: str
    values: Mapping[str, str]


def show(visit: PageRequest, refused: Refused | None = None) -> Response:
    asked = Filters.read(visit.query, ("span", "saved")).given
    with visit.collector.database.cursor() as cursor:
        stored, trace, standing = opened(visit, cursor)
        results = trace_detail.results(cursor, trace.trace_id)
        turns, turn_count = _turns(cursor, trace)
    rows = timeline(trace.spans)
    calls, has_expected_calls = compared_calls(trace)
    scores = [result for result in results if not result.role]
    by_span: dict[str | None, list[ShownResult]] = {}
    for result in scores:
        by_span.setdefault(result.span_id or trace.root.span_id, []).append(result)
    start_ns, end_ns, _ = extent(trace.spans, time_ns())
    return visit.render(
        "traces/detail.html",
        400 if refused else 200,
        trace=trace,
        stored=stored,
        standing=standing,
        start_ns=start_ns,
        start_time=time_at(start_ns // 1000),
        duration_ms=(end_ns - start_ns) / 1e6,
        rows=rows,
        names={span.span_id: span.name for span in trace.spans},
        detailed=_detailed(stored, scores, asked.get("span")),
        chosen_span=asked.get("span"),
        scores=scores,
        by_span=by_span,
        labels=[result for result in results if result.role],
        relevance=_relevance(scores),
        missing_documents=_never_retrieved(trace),
        calls=calls,
        calls_made=calls_as_truth(trace.tool_calls),
        has_expected_calls=has_expected_calls,
        turns=turns,
        turn_count=turn_count,
        truth=fields_of(trace.expected),
        reviewer=reviewer_cookie.remembered(visit.request),
        saved=asked.get("saved"),
        refused=refused,
    )


def opened(visit: PageRequest, cursor: Cursor) -> Opened:
    trace_id = visit.path["trace_id"].lower()
    if not re.fullmatch("[0-9a-f]{32}", trace_id):
        raise Refusal(404, "There is no such trace. A trace's id is 32 hex digits.")
    standing = trace_detail.standing(
        cursor, trace_id, [rule.name for rule in visit.collector.rules]
    )
    [stored] = work.load(cursor, [StoredTrace(trace_id, standing.first_seq if standing else 0, 0)])
    if not stored.spans:
        raise Refusal(404, "No span of this trace is stored. It may be on its way, or deleted.")
    return Opened(stored, _read(cursor, stored, visit.collector.settings.tools), standing)


def _read(cursor: Cursor, stored: StoredTrace, tools: ToolKinds) -> Trace:
    try:
        trace = PortableTrace(stored).trace(tools)
        questions = {trace.trace_id: question_key(trace.input)} if trace.input else {}
        context = work.question_contexts(cursor, questions, with_runs=False).get(trace.trace_id)
        return PortableTrace(stored, context).trace(tools) if context else trace
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        # Its raw spans are what someone needs, to see why it could not be read.
        log.debug("Trace %s cannot be assembled.", stored.trace_id, exc_info=True)
        spans = spans_of(stored)
        return Trace(stored.trace_id, spans, Tree(spans).root)


def _turns(cursor: Cursor, trace: Trace) -> tuple[list[trace_lists.ListedTrace], int]:
    """The conversation up to this trace and a little beyond, and its whole length."""
    session = TraceFilter(session=trace.session_id)
    if not trace.session_id or trace_lists.count(cursor, session) < 2:
        return [], 0
    start = time_at(extent(trace.spans, time_ns()).start_ns // 1000)
    earlier = trace_lists.count(cursor, replace(session, until=start))
    return trace_lists.traces(
        cursor, session, "oldest", max(0, earlier - _TURNS_SHOWN // 2), _TURNS_SHOWN
    )


def _detailed(
    stored: StoredTrace, scores: list[ShownResult], chosen: str | None
) -> dict[str, object]:
    """The resource of each span whose details are on the page. The faulty ones come first."""
    room = _DETAILED_BYTES
    found: dict[str, object] = {}
    faulty = {score.span_id for score in scores if score.verdict == "not_passed"}
    faulty |= {span.span_id for span in stored.spans if span.status == "error"}
    for span in sorted(stored.spans, key=lambda span: (span.span_id not in faulty, span.start_ns)):
        size = len(span.attributes) + len(span.events)
        if span.span_id == chosen or (size <= room and len(found) < _DETAILED_SPANS):
            found[span.span_id] = loads(span.resource)
            room -= size
    return found


def _never_retrieved(trace: Trace) -> list[str]:
    found = {document.id for span in trace.retrievers for document in span.documents or ()}
    return [wanted for wanted in trace.expected.documents or () if wanted not in found]


def _relevance(scores: list[ShownResult]) -> dict[str | None, ShownResult]:
    """For each span, the result whose verdicts the view `documents` shows."""
    judged = (score for score in scores if score.documents)
    by_choice = sorted(judged, key=lambda score: (score.name != "retrieval_relevance", score.name))
    return {score.span_id: score for score in reversed(by_choice)}
