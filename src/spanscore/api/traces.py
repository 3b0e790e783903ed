"""Traces and conversations, as evidence of what went wrong."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field

from spanscore.api import operation
from spanscore.api.slices import Listed, plain
from spanscore.labels.queues import TraceId
from spanscore.scoring.stored_traces import load_traces, origin_in
from spanscore.service.reader import Reader
from spanscore.service.store import Store
from spanscore.storage.dashboard import conversations, trace_detail, trace_lists
from spanscore.storage.issues import listing
from spanscore.storage.issues.dismissals import unknown_issue
from spanscore.storage.labels.verdicts import score_names
from spanscore.storage.rows import trace_key
from spanscore.storage.trace_filter import time_at
from spanscore.traces.history import history
from spanscore.traces.jsontext import as_text
from spanscore.traces.model import Message, Span, ToolCall, Trace
from spanscore.traces.tool_kinds import ToolKinds
from spanscore.util.config_types import StrictModel, suggestion
from spanscore.util.errors import InputError
from spanscore.util.validation import validated

Json = dict[str, Any]
Verdict = Literal["not_passed", "passed", "uncertain", "failed", "skipped"]
Order = Literal["newest", "oldest", "slowest", "costliest"]

_Text = Annotated[str, Field(min_length=1, max_length=1000)]
_Offset = Annotated[int, Field(ge=0, lt=2**53)]
_WRONG = ("not_passed", "failed")
_OF_A_RESULT = ("name", "verdict", "fault", "subject", "explanation", "span_id")


class _Search(Listed):
    search: _Text | None = None
    score: _Text | None = None
    verdict: Verdict | None = None
    issue: _Text | None = None
    feedback: Literal["up", "down"] | None = None
    order: Order = "newest"
    offset: _Offset = 0


class _OneTrace(StrictModel):
    trace_id: TraceId
    span_id: TraceId | None = None


class _OneConversation(StrictModel):
    session_id: _Text
    limit: int = Field(default=50, ge=1, le=200)
    offset: _Offset = 0


@operation("traces")
def search_traces(reader: Reader, given: Any) -> Any:
    asked = validated(_Search, given)
    own = {name: getattr(asked, name) for name in ("score", "verdict", "issue", "feedback")}
    selection = replace(asked.selection(reader), q=_as_stored(reader, asked.search), **own)
    with reader.database.cursor() as cursor:
        cursor.begin()
        found, total = trace_lists.traces(cursor, selection, asked.order, asked.offset, asked.limit)
        # A slip of typing must not read as "nothing is wrong".
        if not total and asked.score and asked.score not in (names := score_names(cursor)):
            raise InputError(f"There is no score {asked.score!r}. {suggestion(asked.score, names)}")
        if not total and asked.issue and not listing.one(cursor, asked.issue):
            raise unknown_issue(asked.issue)
    return plain({"total": total, "traces": list(map(_listed, found))})


@operation("traces/get")
def get_trace(reader: Reader, given: Any) -> Any:
    asked = validated(_OneTrace, given)
    with reader.database.cursor() as cursor:
        if not (stored := next(load_traces(cursor, [asked.trace_id]), None)):
            raise InputError(
                f"There is no trace {asked.trace_id[:100]!r} that can be read. If it is new, "
                "try again shortly. Otherwise look for it in the views spans and traces."
            )
        results = trace_detail.results(cursor, asked.trace_id)
    trace = stored.trace(reader.settings.tools if isinstance(reader, Store) else ToolKinds())
    if asked.span_id:
        return plain(_span(trace, asked.span_id))
    prompt = trace.model_calls[0].messages if trace.model_calls else []
    return plain(
        {
            "trace_id": trace.trace_id,
            "start_time": time_at(trace.root.start_ns // 1000),
            "service": trace.root.service,
            "session_id": trace.session_id,
            **origin_in(stored.stored, trace, trace.root)._asdict(),
            "input": trace.input,
            "output": trace.output,
            **_verdicts([it for it in results if not it.role], [it for it in results if it.role]),
            "errors": [_outline(span) for span in trace.spans if span.status == "error"],
            "expected": trace.expected,
            "system_prompt": "\n".join(m.text for m in prompt if m.role == "system"),
            "messages": list(map(_message, history(trace))),
            "tools_offered": list({tool.name: 0 for it in trace.routers for tool in it.tools}),
            "tool_calls": list(map(_call, trace.tool_calls)),
            "documents": [d for span in trace.retrievers for d in span.documents or ()],
            "spans": list(map(_outline, trace.spans)),
        }
    )


@operation("conversations/get")
def get_conversation(reader: Reader, given: Any) -> Any:
    asked = validated(_OneConversation, given)
    session = str(_as_stored(reader, asked.session_id))
    with reader.database.cursor() as cursor:
        cursor.begin()
        if not (whole := conversations.summaries(cursor, [session]).get(session)):
            raise InputError(f"No trace has the session id {session[:100]!r}.")
        chosen = whole.turns[asked.offset : asked.offset + asked.limit]
        turns = conversations.transcript(cursor, [trace_key(it.trace_id) for it in chosen])
    said = [
        _listed(turn)
        | {"tool_calls": [_fields(call, "name", "arguments", "result", "error") for call in calls]}
        for turn, calls in turns
    ]
    return plain({"session_id": session, "total": len(whole.turns), "turns": said})


def _as_stored(reader: Reader, text: str | None) -> str | None:
    """An e-mail address may be stored as its mark."""
    return reader.intake.redact(text) if isinstance(reader, Store) else text


def _listed(trace: trace_lists.ListedTrace) -> Json:
    about = ("trace_id", "start_time", "service", "session_id", "user_id", "release")
    return {
        **_fields(trace, *about, "input", "output"),
        "error": trace.status_message,
        "tool_errors": [_fields(it, "name", "error") for it in trace.tool_errors],
        **{k: v for k, v in _verdicts(trace.scores, trace.labels).items() if k != "passed"},
    }


def _verdicts(scores: list[Any], labels: list[Any]) -> Json:
    failures = [score for score in scores if score.verdict in _WRONG]
    passed = {score.name: 0 for score in scores if score.verdict == "passed"}
    return {
        "failures": [_fields(it, *_OF_A_RESULT, "uncertain") for it in failures],
        "passed": [name for name in passed if all(it.name != name for it in failures)],
        "labels": [_fields(it, "name", "verdict", "label", "explanation", "role") for it in labels],
    }


def _span(trace: Trace, span_id: str) -> Json:
    if not (span := next((it for it in trace.spans if it.span_id == span_id), None)):
        raise InputError(f"The trace has no span {span_id[:100]!r}.")
    if span.messages:
        said = {"messages": list(map(_message, span.messages)), "tools": span.tools}
        return _outline(span) | said | {"reply": span.reply and _message(span.reply)}
    raw = {"attributes": span.attributes, "events": span.events}
    return _outline(span) | raw


def _outline(span: Span) -> Json:
    took = {"ms": round(max(0, span.end_ns - span.start_ns) / 1e6)}
    error = {"error": span.status_message or "error"} if span.status == "error" else {}
    return _fields(span, "span_id", "parent_span_id", "name", "kind", "model") | took | error


def _message(message: Message) -> Json:
    return _fields(message, "role", "text") | {"tool_calls": list(map(_call, message.tool_calls))}


def _call(call: ToolCall) -> Json:
    values = {"arguments": call.arguments, "result": call.result}
    texts = {name: as_text(value) for name, value in values.items() if value is not None}
    return {"name": call.name, **texts, "error": call.error, "span_id": call.span_id}


def _fields(record: object, *names: str) -> Json:
    return {name: getattr(record, name) for name in names}
