"""Working through a queue. A verdict is not even read until the reviewer has given theirs."""

from typing import NamedTuple
from urllib.parse import quote

from duckdb import DuckDBPyConnection as Cursor
from starlette.responses import Response

from spanscore.collector.operations import queues as operations
from spanscore.collector.rereading import reread
from spanscore.labels.pairing import Item
from spanscore.labels.queues import answers, following, question_for
from spanscore.storage import labels, queues
from spanscore.storage.labels import Label
from spanscore.traces.jsontext import as_text
from spanscore.web import reviewers
from spanscore.web.formatting import url
from spanscore.web.replies import Refusal
from spanscore.web.visits import Visit, see


class Answered(NamedTuple):
    label: Label
    item: Item
    question: str | None


def show(visit: Visit) -> Response:
    """`trace` names a trace, and `after` the one that was just answered or skipped."""
    named = visit.query.get("reviewer", reviewers.remembered(visit.request))
    reviewer, after = reviewers.tidied(named), visit.query.get("after")
    with visit.collector.database.cursor() as cursor:
        if not (found := queues.read(cursor, visit.path["name"])):
            raise Refusal(404, "There is no such queue.")
        [queue] = found
        if not reviewer:
            return visit.render("reviewer.html", queue=queue)
        everyones = answers(queue, labels.reviewers_labels(cursor, queue.score))
        own = everyones.get(operations.as_stored(visit.collector, reviewer), {})
        trace_id = visit.query.get("trace") or following(queue, own, after)
        if trace_id and trace_id not in queue.trace_ids:
            raise Refusal(404, "That trace is not in this queue. It may have been deleted.")
        index = queue.trace_ids.index(trace_id) if trace_id else len(queue.trace_ids)
        reply = visit.render(
            "review.html" if trace_id else "reviewed.html",
            queue=queue,
            question=question_for(queue),
            reviewer=reviewer,
            done=len(own),
            position=index + 1,
            trace_id=trace_id,
            trace=next((it.trace() for it in reread(cursor, [trace_id] if trace_id else [])), None),
            back=after if after in queue.trace_ids else index and queue.trace_ids[index - 1],
            next=next(iter(queue.trace_ids[index + 1 :]), None),
            skipped=following(queue, own, None),
            this=_answered(cursor, own.get(trace_id or "")),
            previous=_answered(cursor, own.get(after or "")),
            as_text=as_text,
        )
    reviewers.remember(reply, reviewer)
    return reply


def answer(visit: Visit) -> Response:
    said = {key: visit.form.get(key) for key in ("reviewer", "trace_id", "label", "note")}
    name = visit.path["name"]
    operations.answer(visit.collector, said | {"name": name})
    return see(url(f"/queues/{quote(name)}", after=said["trace_id"], reviewer=said["reviewer"]))


def _answered(cursor: Cursor, label: Label | None) -> Answered | None:
    if label is None:
        return None
    results = labels.results(cursor, [(label.trace_id, label.name)])
    question, _ = labels.excerpts(cursor, [label.trace_id]).get(label.trace_id, (None, None))
    return Answered(label, Item(label.trace_id, None, results), question)
