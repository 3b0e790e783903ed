"""Figures for Prometheus."""

from starlette.routing import BaseRoute

from spanscore.collector.core import Collector


def metrics_routes(collector: Collector) -> list[BaseRoute]:
    return []
