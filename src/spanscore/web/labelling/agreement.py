"""Can I trust this score?"""

from starlette.responses import Response

from spanscore.collector.operations import agreement as operations
from spanscore.web.visits import Visit

_LISTED = 50


def show(visit: Visit) -> Response:
    """Every evaluator in a row, or with `score` all about one."""
    asked = _asked(visit)
    report = operations.agreement(visit.collector, asked | {"limit": _LISTED * ("score" in asked)})
    template = "agreement_of_one.html" if "score" in asked else "agreement.html"
    return visit.render(template, asked=asked, **report)


def examples(visit: Visit) -> Response:
    file = operations.examples(visit.collector, _asked(visit))
    headers = {
        "Content-Disposition": f'attachment; filename="{file["name"]}-examples.toml"',
        "X-Content-Type-Options": "nosniff",
    }
    return Response(file["toml"], headers=headers, media_type="application/toml")


def _asked(visit: Visit) -> dict[str, str]:
    keys = ("score", "label", "queue", "assume_random")
    return {key: visit.query[key] for key in keys if visit.query.get(key)}
