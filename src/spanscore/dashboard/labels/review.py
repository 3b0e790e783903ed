"""Working through a queue. A verdict is not even read until the reviewer has given theirs."""

from typing import NamedTuple
from urllib.parse import quote

from duckdb import DuckDBPyConnection as Cursor
from starlette.responses import Response

from spanscore.api.labels import queues as operations
from spanscore.collector.http_replies import Refusal
from spanscore.dashboard.formats import url
from spanscore.dashboard.handlers import PageRequest, redirect
from spanscore.dashboard.labels import reviewer_cookie
from spanscore.labels.items import Item
from spanscore.labels.names import evaluator_names, notes_on
from spanscore.labels.queues import answers, following, question_for
from spanscore.scoring.stored_traces import load_traces
from spanscore.storage.labels import queues, verdicts
from spanscore.storage.labels.verdicts import Label
from spanscore.traces.history import given_messages
from spanscore.traces.jsontext import as_text


class Answered(NamedTuple):
    label: Label
    item: Item
    question: str | None


def show(visit: PageRequest) -> Response:
    """`trace` names a trace, and `after` the one that was just answered or skipped.

    The reviewer's name comes only from the cookie, since a link may be passed to a colleague.
    """
    reviewer, after = reviewer_cookie.remembered(visit.request), visit.query.get("after")
    with visit.collector.database.cursor() as cursor:
        if not (found := queues.read(cursor, visit.path["name"])):
            raise Refusal(404, "There is no such queue.")
        [queue] = found
        notes = []
        if "new" in visit.query:
            notes = notes_on(queue, evaluator_names(cursor, visit.collector.settings.score))
        if not reviewer or "rename" in visit.query:
            return visit.render("labels/reviewer.html", queue=queue, notes=notes)
        everyones = answers(queue, verdicts.reviewers_labels(cursor, queue.score))
        own = everyones.get(operations.as_stored(visit.collector, reviewer), {})
        trace_id = visit.query.get("trace") or following(queue, own, after)
        if trace_id and trace_id not in queue.trace_ids:
            raise Refusal(404, "That trace is not in this queue. It may have been deleted.")
        index = queue.trace_ids.index(trace_id) if trace_id else len(queue.trace_ids)
        return visit.render(
            "labels/review.html" if trace_id else "labels/queue_done.html",
            queue=queue,
            notes=notes,
            question=question_for(queue),
            reviewer=reviewer,
            done=len(own),
            position=index + 1,
            trace_id=trace_id,
            step_id=queue.steps.get(trace_id or ""),
            trace=next(
                (
                    it.trace(visit.collector.settings.tools)
                    for it in load_traces(cursor, [trace_id] if trace_id else [])
                ),
                None,
            ),
            back=after if after in queue.trace_ids else index and queue.trace_ids[index - 1],
            next=next(iter(queue.trace_ids[index + 1 :]), None),
            skipped=following(queue, own, None),
            this=_answered(cursor, own.get(trace_id or "")),
            previous=_answered(cursor, own.get(after or "")),
            as_text=as_text,
            given_messages=given_messages,
        )


def answer(visit: PageRequest) -> Response:
    """The form names the reviewer, and may give or remove their answer."""
    said = {key: visit.form.get(key) for key in ("reviewer", "trace_id", "label", "note")}
    name, trace_id = visit.path["name"], said["trace_id"]
    is_removal = "remove" in visit.form
    if trace_id:
        operations.answer(visit.collector, said | {"name": name, "remove": is_removal})
    place = {"trace" if is_removal else "after": trace_id}
    reply = redirect(url(f"/queues/{quote(name)}", **place))
    reviewer_cookie.remember(reply, reviewer_cookie.tidied(said["reviewer"] or ""))
    return reply


def _answered(cursor: Cursor, label: Label | None) -> Answered | None:
    if label is None:
        return None
    results = verdicts.results(cursor, [(label.trace_id, label.name)])
    results = [result for result in results if result.span_id == label.span_id] or results
    question, _ = verdicts.excerpts(cursor, [label.trace_id]).get(label.trace_id, (None, None))
    return Answered(label, Item(label.trace_id, label.span_id, results), question)
