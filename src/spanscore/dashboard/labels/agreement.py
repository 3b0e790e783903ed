"""Can I trust this score?"""

from starlette.responses import Response

from spanscore.api.labels import agreement as operations
from spanscore.dashboard.handlers import PageRequest

_LISTED = 50


def show(visit: PageRequest) -> Response:
    """Every evaluator in a row, or with `score` all about one."""
    asked = _asked(visit)
    report = operations.agreement(visit.collector, asked | {"limit": _LISTED * ("score" in asked)})
    template = "labels/score_agreement.html" if "score" in asked else "labels/agreement.html"
    return visit.render(template, asked=asked, **report)


def examples(visit: PageRequest) -> Response:
    file = operations.examples(visit.collector, _asked(visit))
    headers = {
        "Content-Disposition": f'attachment; filename="{file["name"]}-examples.toml"',
        "X-Content-Type-Options": "nosniff",
    }
    return Response(file["toml"], headers=headers, media_type="application/toml")


def _asked(visit: PageRequest) -> dict[str, str]:
    keys = ("score", "label", "queue", "assume_random")
    return {key: visit.query[key] for key in keys if visit.query.get(key)}
