"""One trace, from the moment that its first span is stored."""

import logging
import re
from collections.abc import Mapping
from time import time_ns
from typing import Any, NamedTuple, TypeVar

from duckdb import DuckDBPyConnection as Cursor
from starlette.responses import Response

from spanscore.collector.http_replies import Refusal
from spanscore.dashboard.failures import Failure, alike
from spanscore.dashboard.filters import OF_LISTS, Filters
from spanscore.dashboard.handlers import PageRequest
from spanscore.dashboard.labels import reviewer_cookie
from spanscore.dashboard.render import HEADERS
from spanscore.dashboard.traces import images
from spanscore.dashboard.traces.calls import compared_calls
from spanscore.dashboard.traces.findings import failures_in, notes_on
from spanscore.dashboard.traces.ground_truth import calls_as_truth, fields_of
from spanscore.dashboard.traces.timeline import timeline
from spanscore.scoring.stored_traces import PortableTrace, origin_in, spans_of
from spanscore.storage.dashboard import trace_detail, trace_lists
from spanscore.storage.dashboard.trace_detail import ShownResult, TraceState
from spanscore.storage.ground_truth import merged
from spanscore.storage.read_back import QuestionContext, StoredTrace
from spanscore.storage.scoring import work
from spanscore.storage.trace_filter import TraceFilter, time_at
from spanscore.traces.history import history, key_of
from spanscore.traces.jsontext import loads
from spanscore.traces.model import Trace
from spanscore.traces.times import extent
from spanscore.traces.tool_kinds import ToolKinds
from spanscore.traces.tree import Tree

log = logging.getLogger(__name__)

OfSpan = TypeVar("OfSpan", ShownResult, Failure)

_TURNS_SHOWN = 12


class Opened(NamedTuple):
    stored: StoredTrace
    trace: Trace
    # None until the trace has been assembled.
    standing: TraceState | None
    # The ground truth that was posted for the trace's question.
    shared_truth: dict[str, Any]


class Refused(NamedTuple):
    """A form that comes back as it was filled in."""

    form: str
    error: str
    values: Mapping[str, str]


def show(visit: PageRequest, refused: Refused | None = None) -> Response:
    asked = Filters.read(visit.query, ("span", "saved")).given
    with visit.collector.database.cursor() as cursor:
        found = _, trace, standing, shared_truth = opened(visit, cursor)
        results = trace_detail.results(cursor, trace.trace_id)
        turns, turn_count = _turns(cursor, trace)
        is_shareable = has_whole_question(cursor, trace)
    shared = _shared(visit, found, results, asked.get("span"))
    return visit.render(
        "traces/detail.html",
        400 if refused else 200,
        **shared,
        standing=standing,
        origin=origin_in(found.stored, trace, trace.root),
        rows=timeline(trace.spans, {asked.get("span"), *shared["failures_at"]}),
        causes=alike(shared["failures"]),
        gallery=images.gallery(found.stored, None),
        labels=[result for result in results if result.role],
        missing_documents=_never_retrieved(trace),
        calls_made=calls_as_truth(trace.tool_calls),
        turns=turns,
        turn_count=turn_count,
        truth=fields_of(trace.expected),
        is_shareable=is_shareable,
        is_shared=bool(shared_truth) and not merged(found.stored.expectations),
        has_history=bool(history(trace)),
        reviewer=reviewer_cookie.remembered(visit.request),
        saved=asked.get("saved"),
        refused=refused,
    )


def show_span(visit: PageRequest) -> Response:
    """Only the span's details, which the page's script puts beside the tree."""
    with visit.collector.database.cursor() as cursor:
        found = opened(visit, cursor)
        results = trace_detail.results(cursor, found.trace.trace_id)
    shared = _shared(visit, found, results, visit.path["span_id"])
    if not shared["chosen"]:
        raise Refusal(404, "The trace has no such span.")
    return visit.render("traces/span.html", **shared)


def show_image(visit: PageRequest) -> Response:
    with visit.collector.database.cursor() as cursor:
        stored, _ = _stored(visit, cursor)
    if not (image := images.find(stored, visit.path["digest"])):
        raise Refusal(404, "The trace has no such image.")
    return Response(image.content, headers=HEADERS, media_type=image.media_type)


def opened(visit: PageRequest, cursor: Cursor) -> Opened:
    stored, standing = _stored(visit, cursor)
    trace, context = _read(cursor, stored, visit.collector.settings.tools)
    return Opened(stored, trace, standing, merged(context.expectations if context else ()))


def has_whole_question(cursor: Cursor, trace: Trace) -> bool:
    """A later turn that records no earlier ones cannot be told from others with its words."""
    return bool(trace.input and (history(trace) or not _earlier_turns(cursor, trace)))


def _shared(
    visit: PageRequest, found: Opened, results: list[ShownResult], span_id: str | None
) -> dict[str, Any]:
    """What both the page and a span's details show."""
    stored, trace, *_ = found
    scores = [result for result in results if not result.role]
    failures = failures_in(trace, scores)
    calls, has_expected_calls = compared_calls(trace, failures)
    start_ns, end_ns, _ = extent(trace.spans, time_ns())
    spans = {span.span_id: span for span in trace.spans}
    resources = (loads(it.resource) for it in stored.spans if it.span_id == span_id)
    return {
        "trace": trace,
        "stored": stored,
        "here": f"/traces/{trace.trace_id}",
        # The filters of the list that led here, for the way back.
        "listed": Filters.read(visit.query, OF_LISTS).given,
        "start_ns": start_ns,
        "start_time": time_at(start_ns // 1000),
        "duration_ms": (end_ns - start_ns) / 1e6,
        "spans": spans,
        "chosen": spans.get(span_id or ""),
        "resource": next(resources, {}),
        "span_gallery": images.gallery(stored, span_id or ""),
        "scores": scores,
        "scores_at": _by_span(scores, trace),
        "notes_on": notes_on,
        "failures": failures,
        "failures_at": _by_span(failures, trace),
        "relevance": _relevance(scores),
        "calls": calls,
        "has_expected_calls": has_expected_calls,
    }


def _by_span(results: list[OfSpan], trace: Trace) -> dict[str, list[OfSpan]]:
    found: dict[str, list[OfSpan]] = {}
    for result in results:
        found.setdefault(result.span_id or trace.root.span_id, []).append(result)
    return found


def _stored(visit: PageRequest, cursor: Cursor) -> tuple[StoredTrace, TraceState | None]:
    trace_id = visit.path["trace_id"].lower()
    if not re.fullmatch("[0-9a-f]{32}", trace_id):
        raise Refusal(404, "There is no such trace. A trace's id is 32 hex digits.")
    standing = trace_detail.standing(
        cursor, trace_id, [rule.name for rule in visit.collector.rules]
    )
    [stored] = work.load(cursor, [StoredTrace(trace_id, standing.first_seq if standing else 0, 0)])
    if not stored.spans:
        raise Refusal(404, "No span of this trace is stored. It may be on its way, or deleted.")
    return stored, standing


def _read(
    cursor: Cursor, stored: StoredTrace, tools: ToolKinds
) -> tuple[Trace, QuestionContext | None]:
    try:
        trace = PortableTrace(stored).trace(tools)
        questions = {trace.trace_id: key} if (key := key_of(trace)) else {}
        context = work.question_contexts(cursor, questions, with_runs=False).get(trace.trace_id)
        return PortableTrace(stored, context).trace(tools) if context else trace, context
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        # Its raw spans are what someone needs, to see why it could not be read.
        log.debug("Trace %s cannot be assembled.", stored.trace_id, exc_info=True)
        spans = spans_of(stored)
        return Trace(stored.trace_id, spans, Tree(spans).root), None


def _turns(cursor: Cursor, trace: Trace) -> tuple[list[trace_lists.ListedTrace], int]:
    """The conversation up to this trace and a little beyond, and its whole length."""
    session = TraceFilter(session=trace.session_id)
    if not trace.session_id or trace_lists.count(cursor, session) < 2:
        return [], 0
    first = max(0, _earlier_turns(cursor, trace) - _TURNS_SHOWN // 2)
    return trace_lists.traces(cursor, session, "oldest", first, _TURNS_SHOWN)


def _earlier_turns(cursor: Cursor, trace: Trace) -> int:
    if not trace.session_id:
        return 0
    start = time_at(extent(trace.spans, time_ns()).start_ns // 1000)
    return trace_lists.count(cursor, TraceFilter(session=trace.session_id, until=start))


def _never_retrieved(trace: Trace) -> list[str]:
    found = {document.id for span in trace.retrievers for document in span.documents or ()}
    return [wanted for wanted in trace.expected.documents or () if wanted not in found]


def _relevance(scores: list[ShownResult]) -> dict[str | None, ShownResult]:
    """For each span, the result whose verdicts the view `documents` shows."""
    judged = (score for score in scores if score.documents)
    by_choice = sorted(judged, key=lambda score: (score.name != "retrieval_relevance", score.name))
    return {score.span_id: score for score in reversed(by_choice)}
