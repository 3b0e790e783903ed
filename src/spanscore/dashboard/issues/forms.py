"""Dismisses a failure, or changes an issue. `static/actions.js` shows the reply as a toast."""

from urllib.parse import quote

from starlette.responses import Response

from spanscore.api import issues
from spanscore.collector.otlp.signals import BadRequest
from spanscore.dashboard.handlers import PageRequest, redirect
from spanscore.storage.issues import listing
from spanscore.util.errors import InputError


def dismiss(visit: PageRequest) -> Response:
    """The button's name says what to do, and its value is the trace, the score and the span."""
    is_dismissed = "undo" not in visit.form
    failure = visit.form.get("dismiss" if is_dismissed else "undo", "")
    trace_id, name, span_id, *_ = *failure.split(), "", "", ""
    item = {"trace_id": trace_id, "name": name, "span_id": span_id or None}
    try:
        issues.dismiss(visit.collector, [item | {"dismissed": is_dismissed}])
    except (InputError, BadRequest) as error:
        raise InputError(str(error).removeprefix("Item 1: ")) from None
    if not _wants_toast(visit):
        return redirect(f"/traces/{trace_id}")
    with visit.collector.database.cursor() as cursor:
        issue_id = listing.issue_id_of(cursor, trace_id, name, span_id)
        issue = listing.one(cursor, issue_id) if issue_id else None
    done = "dismissed" if is_dismissed else "undone"
    return visit.render("issues/toast.html", done=done, failure=failure, issue=issue)


def change(visit: PageRequest) -> Response:
    issue_id = visit.path["issue_id"]
    if "queue" in visit.form:
        queue = issues.send_to_queue(visit.collector, {"issue_id": issue_id})
        return redirect(f"/queues/{quote(queue['name'])}")
    changed = issues.set_state(
        visit.collector, {"issue_id": issue_id, "state": visit.form.get("state")}
    )
    if not _wants_toast(visit):
        return redirect(f"/issues/{issue_id}")
    return visit.render("issues/toast.html", done=changed["state"], changed=changed)


def _wants_toast(visit: PageRequest) -> bool:
    return "toast" in visit.form
