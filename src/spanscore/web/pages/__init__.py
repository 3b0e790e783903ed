"""The dashboard."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from spanscore.collector.core import Collector
from spanscore.web.pages import overview
from spanscore.web.rendering import STATIC, assets
from spanscore.web.replies import Refusal
from spanscore.web.visits import page


def page_routes(collector: Collector) -> list[BaseRoute]:
    return [
        page(collector, "/", overview.show),
        Route(STATIC + "{name}", _asset),
    ]


async def _asset(request: Request) -> Response:
    if not (asset := assets().get(request.path_params["name"])):
        raise Refusal(404, "There is no such file.")
    # Pages name a file with its digest, so a new version has a new address.
    headers = {"Cache-Control": "max-age=31536000", "X-Content-Type-Options": "nosniff"}
    return Response(asset.content, headers=headers, media_type=asset.media_type)
