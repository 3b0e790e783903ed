"""The forms of a trace's page: its ground truth, and a person's label."""

from collections.abc import Callable

from starlette.responses import Response

from spanscore.api.ground_truth import expectations
from spanscore.api.labels.annotations import annotations
from spanscore.collector.otlp.signals import BadRequest
from spanscore.dashboard.filters import OF_LISTS, Filters
from spanscore.dashboard.formats import url
from spanscore.dashboard.handlers import PageRequest, redirect
from spanscore.dashboard.labels import reviewer_cookie
from spanscore.dashboard.traces import detail as trace_page
from spanscore.dashboard.traces.ground_truth import fields_of, truth_in
from spanscore.traces.model import Trace
from spanscore.util.errors import InputError


def set_truth(visit: PageRequest) -> Response:
    return _posted(visit, "truth", _save_truth)


def add_label(visit: PageRequest) -> Response:
    reply = _posted(visit, "label", _save_label)
    if author := _author(visit):
        reviewer_cookie.remember(reply, author)
    return reply


def _posted(visit: PageRequest, form: str, save: Callable[[PageRequest, Trace], None]) -> Response:
    with visit.collector.database.cursor() as cursor:
        trace = trace_page.opened(visit, cursor).trace
    try:
        save(visit, trace)
    except (InputError, BadRequest) as error:
        # The API numbers the items of its list, and a form has none.
        message = str(error).removeprefix("Item 1: ")
        return trace_page.show(visit, trace_page.Refused(form, message, visit.form))
    listed = Filters.read(visit.query, OF_LISTS).given
    return redirect(url(f"/traces/{trace.trace_id}", **listed, saved=form))


def _save_truth(visit: PageRequest, trace: Trace) -> None:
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


def _save_label(visit: PageRequest, trace: Trace) -> None:
    label = {
        key: visit.form.get(key, "").strip() or None for key in ("name", "label", "explanation")
    }
    about = {"trace_id": trace.trace_id, "author": _author(visit) or None, "role": "reviewer"}
    annotations(visit.collector, [label | about])


def _author(visit: PageRequest) -> str:
    return reviewer_cookie.tidied(visit.form.get("author", ""))
