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
from spanscore.labels.queues import answers, following, question_for
from spanscore.scoring.stored_traces import load_traces
from spanscore.storage.labels import queues, verdicts
from spanscore.storage.labels.verdicts import Label
from spanscore.traces.jsontext import as_text


class Answered(NamedTuple):
    label: Label
    item: Item
    question: str | None


def show(visit: PageRequest) -> Response:
    """`trace` names a trace, and `after` the one that was just answered or skipped."""
    named = visit.query.get("reviewer", reviewer_cookie.remembered(visit.request))
    reviewer, after = reviewer_cookie.tidied(named), visit.query.get("after")
    with visit.collector.database.cursor() as cursor:
        if not (found := queues.read(cursor, visit.path["name"])):
            raise Refusal(404, "There is no such queue.")
        [queue] = found
        if not reviewer:
            return visit.render("labels/reviewer.html", queue=queue)
        everyones = answers(queue, verdicts.reviewers_labels(cursor, queue.score))
        own = everyones.get(operations.as_stored(visit.collector, reviewer), {})
        trace_id = visit.query.get("trace") or following(queue, own, after)
        if trace_id and trace_id not in queue.trace_ids:
            raise Refusal(404, "That trace is not in this queue. It may have been deleted.")
        index = queue.trace_ids.index(trace_id) if trace_id else len(queue.trace_ids)
        reply = visit.render(
            "labels/review.html" if trace_id else "labels/queue_done.html",
            queue=queue,
            question=question_for(queue),
            reviewer=reviewer,
            done=len(own),
            position=index + 1,
            trace_id=trace_id,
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
        )
    reviewer_cookie.remember(reply, reviewer)
    return reply


def answer(visit: PageRequest) -> Response:
    said = {key: visit.form.get(key) for key in ("reviewer", "trace_id", "label", "note")}
    name = visit.path["name"]
    operations.answer(visit.collector, said | {"name": name})
    return redirect(
        url(f"/queues/{quote(name)}", after=said["trace_id"], reviewer=said["reviewer"])
    )


def _answered(cursor: Cursor, label: Label | None) -> Answered | None:
    if label is None:
        return None
    results = verdicts.results(cursor, [(label.trace_id, label.name)])
    question, _ = verdicts.excerpts(cursor, [label.trace_id]).get(label.trace_id, (None, None))
    return Answered(label, Item(label.trace_id, None, results), question)
