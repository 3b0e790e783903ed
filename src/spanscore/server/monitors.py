"""Figures for Prometheus."""

from prometheus_client.exposition import choose_encoder
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from spanscore.service.collector import Collector


def metrics_routes(collector: Collector) -> list[BaseRoute]:
    def metrics(request: Request) -> Response:
        encode, content_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(collector.metrics), headers={"Content-Type": content_type})

    return [Route("/metrics", metrics)]
