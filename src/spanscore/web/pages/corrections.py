"""The forms of a trace's page: its ground truth, and a person's label."""

from collections.abc import Callable

from starlette.responses import Response

from spanscore.collector.operations.ground_truth import expectations
from spanscore.collector.operations.labels import annotations
from spanscore.collector.otlp.signals import BadRequest
from spanscore.errors import InputError
from spanscore.traces.model import Trace
from spanscore.web import reviewers
from spanscore.web.pages import trace as trace_page
from spanscore.web.pages.truth import fields_of, truth_in
from spanscore.web.visits import Visit, see


def set_truth(visit: Visit) -> Response:
    return _posted(visit, "truth", _save_truth)


def add_label(visit: Visit) -> Response:
    reply = _posted(visit, "label", _save_label)
    if author := _author(visit):
        reviewers.remember(reply, author)
    return reply


def _posted(visit: Visit, form: str, save: Callable[[Visit, Trace], None]) -> Response:
    with visit.collector.database.cursor() as cursor:
        trace = trace_page.opened(visit, cursor).trace
    try:
        save(visit, trace)
    except (InputError, BadRequest) as error:
        # The API numbers the items of its list, and a form has none.
        message = str(error).removeprefix("Item 1: ")
        return trace_page.show(visit, trace_page.Refused(form, message, visit.form))
    return see(f"/traces/{trace.trace_id}?saved={form}")


def _save_truth(visit: Visit, trace: Trace) -> None:
    if not (given := truth_in(visit.form)):
        raise InputError("Fill in an answer, tool calls or documents.")
    items = []
    before = truth_in(fields_of(trace.expected))
    if changed := {name: value for name, value in given.items() if before.get(name) != value}:
        items.append({"trace_id": trace.trace_id, **changed})
    if visit.form.get("scope") == "question" and trace.input:
        items.append({"input": trace.input, **given})
    if items:
        expectations(visit.collector, items)


def _save_label(visit: Visit, trace: Trace) -> None:
    label = {
        key: visit.form.get(key, "").strip() or None for key in ("name", "label", "explanation")
    }
    about = {"trace_id": trace.trace_id, "author": _author(visit) or None, "role": "reviewer"}
    annotations(visit.collector, [label | about])


def _author(visit: Visit) -> str:
    return reviewers.tidied(visit.form.get("author", ""))
