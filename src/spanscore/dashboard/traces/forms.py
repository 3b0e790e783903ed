"""The forms of a trace's page: its ground truth, and a person's label."""

import re
from collections.abc import Callable
from typing import Any

from starlette.responses import Response

from spanscore.api.ground_truth import expectations
from spanscore.api.labels.annotations import annotations, earlier_note
from spanscore.collector.otlp.signals import BadRequest
from spanscore.dashboard.filters import OF_LISTS, Filters
from spanscore.dashboard.formats import url
from spanscore.dashboard.handlers import PageRequest, redirect
from spanscore.dashboard.labels import reviewer_cookie
from spanscore.dashboard.traces import detail as trace_page
from spanscore.dashboard.traces.detail import Opened
from spanscore.dashboard.traces.ground_truth import fields_of, truth_in
from spanscore.storage.ground_truth import merged
from spanscore.traces.history import as_openai, history
from spanscore.util.errors import InputError


def set_truth(visit: PageRequest) -> Response:
    return _posted(visit, "truth", _save_truth)


def add_label(visit: PageRequest) -> Response:
    reply = _posted(visit, "label", _save_label)
    if author := _author(visit):
        reviewer_cookie.remember(reply, author)
    return reply


def _posted(visit: PageRequest, form: str, save: Callable[[PageRequest, Opened], str]) -> Response:
    """`save` returns which notice the page is to show."""
    with visit.collector.database.cursor() as cursor:
        found = trace_page.opened(visit, cursor)
    try:
        saved = save(visit, found)
    except (InputError, BadRequest) as error:
        # The API numbers the items of its list, and a form has none.
        message = re.sub(r"^Item \d+: ", "", str(error))
        return trace_page.show(visit, trace_page.Refused(form, message, visit.form))
    listed = Filters.read(visit.query, OF_LISTS).given
    return redirect(url(f"/traces/{found.trace.trace_id}", **listed, saved=saved))


def _save_truth(visit: PageRequest, found: Opened) -> str:
    """Each value is posted in one place: for the trace, or for its question."""
    trace, own = found.trace, merged(found.stored.expectations)
    given, shown = truth_in(visit.form), truth_in(fields_of(trace.expected))
    if not given and not shown:
        raise InputError("Fill in an answer, tool calls or documents.")
    cleared = (shown.keys() - given.keys()) & visit.form.keys()
    this = {"trace_id": trace.trace_id}
    if visit.form.get("scope") == "question":
        with visit.collector.database.cursor() as cursor:
            if not trace_page.has_whole_question(cursor, trace):
                raise InputError("The trace does not record the turns before its question.")
        question = {"input": trace.input, "messages": as_openai(history(trace))}
        items = _replacing(this, own, {}, cleared)
        items += _replacing(question, found.shared_truth, found.shared_truth | own | given, cleared)
    else:
        changed = {name: value for name, value in given.items() if shown.get(name) != value}
        items = _replacing(this, own, own | changed, cleared)
    if not items:
        return "uncleared" if cleared else "nothing"
    expectations(visit.collector, items)
    return "truth" if given else "no-truth"


def _replacing(
    place: dict[str, Any], old: dict[str, Any], new: dict[str, Any], cleared: set[str]
) -> list[dict[str, Any]]:
    """The items that turn one posting into another."""
    if (new := {name: value for name, value in new.items() if name not in cleared}) == old:
        return []
    return [place | {"remove": True}] * bool(old) + [place | new] * bool(new)


def _save_label(visit: PageRequest, found: Opened) -> str:
    def field(key: str) -> str | None:
        return visit.form.get(key, "").strip() or None

    about = {"trace_id": found.trace.trace_id, "name": field("name"), "role": "reviewer"}
    if "remove" in visit.form:
        whose = {"author": visit.form["remove"] or None, "span_id": field("span_id")}
        annotations(visit.collector, [about | whose | {"remove": True}])
        return "no-label"
    author = _author(visit) or None
    note = field("explanation") or earlier_note(
        visit.collector, found.trace.trace_id, field("name") or "", author
    )
    said = {"label": field("label"), "explanation": note, "author": author}
    annotations(visit.collector, [about | said])
    return "label"


def _author(visit: PageRequest) -> str:
    return reviewer_cookie.tidied(visit.form.get("author", ""))
