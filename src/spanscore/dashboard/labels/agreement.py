"""Can I trust this score?"""

from starlette.responses import Response

from spanscore.api.labels import agreement as operations
from spanscore.dashboard.filters import Filters
from spanscore.dashboard.handlers import PageRequest
from spanscore.dashboard.pagination import Pagination

_LISTED = 50
_KEYS = ("score", "label", "queue", "assume_random")


def show(visit: PageRequest) -> Response:
    """Every evaluator in a row, or with `score` all about one."""
    asked = _asked(visit)
    paging = Pagination(Filters.read(visit.query, (*_KEYS, "page")), _LISTED)
    listed = {"limit": paging.size * ("score" in asked), "offset": paging.offset}
    report = operations.agreement(visit.collector, asked | listed)
    template = "labels/score_agreement.html" if "score" in asked else "labels/agreement.html"
    return visit.render(template, asked=asked, paging=paging, **report)


def examples(visit: PageRequest) -> Response:
    file = operations.examples(visit.collector, _asked(visit))
    headers = {
        "Content-Disposition": f'attachment; filename="{file["name"]}-examples.toml"',
        "X-Content-Type-Options": "nosniff",
    }
    return Response(file["toml"], headers=headers, media_type="application/toml")


def _asked(visit: PageRequest) -> dict[str, str]:
    return {key: visit.query[key] for key in _KEYS if visit.query.get(key)}
