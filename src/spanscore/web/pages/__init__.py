"""The dashboard."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from spanscore.collector.core import Collector
from spanscore.web.pages import corrections, experiments, overview, sql, trace, traces
from spanscore.web.rendering import STATIC, assets
from spanscore.web.replies import Refusal
from spanscore.web.visits import form, page


def page_routes(collector: Collector) -> list[BaseRoute]:
    return [
        page(collector, "/", overview.show),
        page(collector, "/traces", traces.show),
        page(collector, "/conversations", traces.conversations),
        page(collector, "/traces/{trace_id}", trace.show),
        form(collector, "/traces/{trace_id}/truth", corrections.set_truth),
        form(collector, "/traces/{trace_id}/label", corrections.add_label),
        page(collector, "/experiments", experiments.show_all),
        page(collector, "/experiments/compare", experiments.compare),
        page(collector, "/experiments/{run}", experiments.show_one),
        page(collector, "/sql", sql.show),
        form(collector, "/sql", sql.run),
        form(collector, "/sql.csv", sql.download),
        Route(STATIC + "{name}", _asset),
    ]


async def _asset(request: Request) -> Response:
    if not (asset := assets().get(request.path_params["name"])):
        raise Refusal(404, "There is no such file.")
    # Pages name a file with its digest, so a new version has a new address.
    headers = {"Cache-Control": "max-age=31536000", "X-Content-Type-Options": "nosniff"}
    return Response(asset.content, headers=headers, media_type=asset.media_type)
