"""The buttons that fit a learned score, and apply it to stored traces."""

from starlette.responses import Response

from spanscore.api import learning, scoring
from spanscore.collector.http_replies import Refusal
from spanscore.collector.intake import Unavailable
from spanscore.dashboard.formats import url
from spanscore.dashboard.handlers import PageRequest, redirect
from spanscore.learning.evaluator import UNITS, rule_text
from spanscore.util.errors import InputError


def show(visit: PageRequest) -> Response:
    found = learning.models(visit.collector, {"name": visit.path["name"]})
    if not found["models"]:
        try:
            learning.lesson_of(visit.collector, found["name"])
        except InputError as error:
            raise Refusal(404, str(error)) from None
    return _page(visit, found)


def change(visit: PageRequest) -> Response:
    named, notice = {"name": visit.path["name"]}, {}
    if "use" in visit.form:
        learning.use(visit.collector, named | {"number": visit.form["use"]})
    elif "score" in visit.form:
        scoring.rescore(visit.collector, {"names": [named["name"]]})
        notice = {"queued": "1"}
    else:
        try:
            found = learning.learn(visit.collector, named)
        except Unavailable as error:
            raise Refusal(503, str(error)) from None
        if found["fit"]["refusal"]:
            return _page(visit, found)
    return redirect(url(visit.request.url.path, **notice))


def _page(visit: PageRequest, found: dict[str, object]) -> Response:
    context = {"fit": None, "units": UNITS, "rule_text": rule_text, **found}
    return visit.render("labels/learned.html", queued="queued" in visit.query, **context)
