"""Can I trust this score?"""

from starlette.responses import Response

from spanscore.api.labels import agreement as operations
from spanscore.api.learning import lessons
from spanscore.dashboard.filters import Filters
from spanscore.dashboard.handlers import PageRequest
from spanscore.dashboard.pagination import Pagination
from spanscore.service.collector import Collector
from spanscore.storage.learning import in_use

_LISTED = 50
_KEYS = ("score", "label", "queue", "assume_random")


def show(visit: PageRequest) -> Response:
    """Every evaluator in a row, or with `score` all about one."""
    asked = _asked(visit)
    paging = Pagination(Filters.read(visit.query, (*_KEYS, "page")), _LISTED)
    listed = {"limit": paging.size * ("score" in asked), "offset": paging.offset}
    report = operations.agreement(visit.collector, asked | listed)
    template = "labels/score_agreement.html" if "score" in asked else "labels/agreement.html"
    learned = _learnable(visit.collector, [entry["name"] for entry in report["scores"]])
    return visit.render(template, asked=asked, paging=paging, learned=learned, **report)


def examples(visit: PageRequest) -> Response:
    file = operations.examples(visit.collector, _asked(visit))
    headers = {
        "Content-Disposition": f'attachment; filename="{file["name"]}-examples.toml"',
        "X-Content-Type-Options": "nosniff",
    }
    return Response(file["toml"], headers=headers, media_type="application/toml")


def _learnable(collector: Collector, names: list[str]) -> dict[str, bool]:
    """The learned rules, and the labels that have no rule: whether each has a model."""
    with collector.database.cursor() as cursor:
        fitted = in_use(cursor)
    free = (name for name in names if name not in collector.versions)
    return {name: name in fitted for name in (*lessons(collector), *free)}


def _asked(visit: PageRequest) -> dict[str, str]:
    return {key: visit.query[key] for key in _KEYS if visit.query.get(key)}
